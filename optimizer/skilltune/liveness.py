"""Locks that tell whether a process is still at work. The kernel frees them however it ends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_SECONDS_OF_A_LOOK = 0.5


@contextmanager
def holding(path: Path) -> Iterator[bool]:
    """Holds a lock, and yields whether it has it. It goes on without one that another process keeps."""
    lock = FileLock(path)
    with suppress(Timeout):
        lock.acquire(timeout=_SECONDS_OF_A_LOOK)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only copy of a run
        return False
