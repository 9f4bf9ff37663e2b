"""Runs a command in a scratch folder, and clears both away when the command ends, when the host does, or on SIGTERM.

It is for macOS, which has no process namespaces, no signal at a parent's death and no way to adopt orphans.

Usage: seatbelt_supervisor.py FOLDER_WITH_PSUTIL HOST_PID SCRATCH COMMAND...
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

_POLL_SECONDS = 0.05
_DYING_SECONDS = 5


def supervise(host: int, scratch: str, command: list[str]) -> int:
    """Returns the command's status as a shell would."""
    told_to_end: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: told_to_end.append(number))
    child = subprocess.Popen(command, cwd=scratch, start_new_session=True)
    # The host takes the end of this pipe for the end of the command.
    os.close(sys.stdout.fileno())
    while child.returncode is None and not told_to_end and os.getppid() == host:
        with suppress(subprocess.TimeoutExpired):
            child.wait(_POLL_SECONDS)
    deadline = time.monotonic() + _DYING_SECONDS
    while (family := _family(child.pid, scratch)) and time.monotonic() < deadline:
        # The group first, since one signal ends it however fast it forks.
        for member in (-child.pid, *family):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(member, signal.SIGKILL)
    status = child.wait()
    shutil.rmtree(scratch, ignore_errors=True)
    return status if status >= 0 else 128 - status


def _family(leader: int, scratch: str) -> set[int]:
    """The processes in the command's session or with its home folder, which a daemon keeps, and their descendants."""
    import psutil

    born, family = psutil.Process().create_time(), set[int]()
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            is_recent = process.create_time() >= born and process.status() != psutil.STATUS_ZOMBIE
            if is_recent and (os.getsid(pid) == leader or process.environ().get("HOME") == scratch):
                family |= {pid, *(descendant.pid for descendant in process.children(recursive=True))}
    return family


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    try:
        os._exit(supervise(int(sys.argv[2]), sys.argv[3], sys.argv[4:]))
    except OSError as error:
        sys.exit(str(error))
