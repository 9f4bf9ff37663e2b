"""Keeps a command's temporary files in one folder, so that the next command can remove a killed one's."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from skilltune.store import holding, is_held

_PREFIX = "skilltune-"
_LOCK = "owner.lock"
_LOCKED = "was-locked"  # written once the lock is held, so that a folder that is just being made is left alone
_LEAVES_TEMPDIR_ALONE = ContextVar("leaves_tempdir_alone", default=False)


@contextmanager
def leaving_tempdir_alone() -> Iterator[None]:
    """Keeps commands from redirecting `tempfile` in a caller's process, whose own files would be removed with ours."""
    token = _LEAVES_TEMPDIR_ALONE.set(True)
    try:
        yield
    finally:
        _LEAVES_TEMPDIR_ALONE.reset(token)


@contextmanager
def own_temporary_folder() -> Iterator[None]:
    if _LEAVES_TEMPDIR_ALONE.get():
        yield
        return
    usual = tempfile.tempdir
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name, holding(Path(name, _LOCK)):
        own = Path(name)
        (own / _LOCKED).touch()
        for other in own.parent.glob(f"{_PREFIX}*"):
            with suppress(OSError):
                is_ours = other.lstat().st_uid == own.stat().st_uid and not other.is_symlink()
                if is_ours and other != own and (other / _LOCKED).exists() and not is_held(other / _LOCK):
                    shutil.rmtree(other, ignore_errors=True)
        tempfile.tempdir = name
        try:
            yield
        finally:
            tempfile.tempdir = usual
