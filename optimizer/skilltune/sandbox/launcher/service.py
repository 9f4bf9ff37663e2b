"""Runs a trusted program until it ends or standard input does, then ends all that it started.

The host holds the other end of standard input, so this also works when the host is killed.
"""

import os
import select
import signal
import sys
import time
from contextlib import suppress

from . import kernel

# For a polite end: `docker run` must pass the signal on to its container.
_GRACE_SECONDS = 3


def supervise_service(command: list[str]) -> int:
    """Returns the program's status as a shell would. Standard output is closed as soon as the program ends."""
    kernel.adopt_orphans()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # One signal to every process of a job must not end this one before its work is done.
    signal.signal(signal.SIGTERM, lambda *_: None)
    child = os.posix_spawn(
        command[0],
        command,
        os.environ,
        file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), (os.POSIX_SPAWN_DUP2, 2, 1)],
        setsid=True,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
    )
    select.select([sys.stdin, os.pidfd_open(child)], [], [])
    os.close(sys.stdout.fileno())
    _signal_descendants(signal.SIGTERM)
    deadline, statuses = time.monotonic() + _GRACE_SECONDS, {}
    with suppress(ChildProcessError):
        while True:
            ended, status = os.waitpid(-1, os.WNOHANG)
            statuses[ended] = os.waitstatus_to_exitcode(status)
            if not ended:
                if time.monotonic() > deadline:
                    _signal_descendants(signal.SIGKILL)
                time.sleep(0.002)
    return statuses[child] if statuses[child] >= 0 else 128 - statuses[child]


def _signal_descendants(number: int) -> None:
    """Signals all that we started, found by parentage, because a daemon leaves its process group."""
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as status:  # noqa: PTH123
            children.setdefault(int(status.read().rpartition(b")")[2].split()[1]), []).append(int(name))
    family = children.pop(os.getpid(), [])
    for member in family:
        family.extend(children.pop(member, []))
        with suppress(ProcessLookupError, PermissionError):
            os.kill(member, number)
