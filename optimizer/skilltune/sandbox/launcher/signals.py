"""Keeps signals inside the sandbox where Landlock is too old to. The filter hands the broker each call that sends one.

Every confined process is in one process group. A call may go ahead only if its target cannot pass to another process
meanwhile. Any other signal is sent from here, through a descriptor that stays with the process that was checked.
"""

import errno
import os

from .kernel import call

# Builds of Python that suit old systems lack the functions for these.
_PIDFD_OPEN, _PIDFD_SEND_SIGNAL = 434, 424


def may_go_ahead(target: int, caller: int, group: int) -> bool:
    """Whether the first argument of such a call is the calling thread, its process or the sandbox's group."""
    if target in (caller, -group):
        return True
    with open(f"/proc/{caller}/status", "rb") as status:  # noqa: PTH123
        return b"Tgid:\t%d\n" % target in status.readlines()


def send_inside(target: int, number: int, group: int) -> None:
    """Does what `kill` would, if the target is in the sandbox."""
    if target < 0:
        raise OSError(errno.ESRCH, "the sandbox has no other group")
    process = call("syscall", _PIDFD_OPEN, target, 0)
    try:
        if os.getpgid(target) != group:
            raise OSError(errno.EPERM, "the process is outside the sandbox")
        call("syscall", _PIDFD_SEND_SIGNAL, process, number, 0, 0)
    finally:
        os.close(process)
