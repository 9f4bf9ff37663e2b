"""The launcher's command line, which has four modes.

    confine VERSION SCRATCH RULE... ROUTE... -- COMMAND...
    hide VERSION PATH... -- COMMAND...
    relay PID ROUTE... --
    service STATE -- COMMAND...

The version is Landlock's. A rule is a real path after `+` if it is readable, or after `-` if it is hidden.
What only some sessions need is imported late.
"""

import os
import signal
import sys
from contextlib import suppress

from . import files, kernel, versions
from .routes import Routes, from_arguments
from .syscalls import landlock_filter

_AWAITED = {signal.SIGCHLD, signal.SIGTERM}


def main(arguments: list[str]) -> None:
    divide = arguments.index("--")
    (mode, *paths), command = arguments[:divide], arguments[divide + 1 :]
    try:
        if mode == "hide":
            files.hide(paths[1:], int(paths[0]))
            _become(command)
        elif mode == "relay":
            from .relay import relay

            relay(int(paths[0]), from_arguments(paths))
        elif mode == "service":
            from .service import supervise_service

            status = supervise_service(command)
            _remove(paths[0])
            os._exit(status)
        else:
            rules = {rule[1:]: rule[0] == "+" for rule in paths[2:] if rule[0] in "+-"}
            _supervise(int(paths[0]), paths[1], rules, from_arguments(paths), command)
    except OSError as error:
        sys.exit(f"{command[0]}: {error}" if mode == "hide" else str(error))


def _supervise(version: int, scratch: str, rules: dict[str, bool], routes: Routes, command: list[str]) -> None:
    """Stays outside the sandbox, to clear it away when the command ends or the host does."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    kernel.signal_when_parent_ends(signal.SIGTERM)
    kernel.adopt_orphans()
    brokered = bool(routes) or version < versions.SCOPES
    if brokered:
        from .broker import DescriptorChannel

    to_broker = DescriptorChannel() if brokered else None
    child = os.fork()
    if child == 0:
        os.setsid()
        kernel.signal_when_parent_ends(signal.SIGKILL)
        os.chdir(scratch)
        files.confine(rules, scratch, version)
        kernel.drop_capabilities()
        requests = kernel.install_filter(landlock_filter(version, connects=bool(routes)), version, brokered=brokered)
        if to_broker:
            to_broker.give(requests)
        _become(command)
    if to_broker:
        to_broker.start_broker(routes, group=child)
    # The host takes the end of this pipe for the end of the command.
    os.close(sys.stdout.fileno())
    while not _has_ended(child) and signal.sigwait(_AWAITED) != signal.SIGTERM:
        pass
    # The child is not yet reaped, so its id cannot have passed to another process or group.
    os.kill(child, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with suppress(ChildProcessError):
        while True:
            os.wait()
    _remove(scratch)
    os._exit(status if status >= 0 else 128 - status)


def _has_ended(child: int) -> bool:
    """Whether the child has ended. It reaps ended orphans too, which would count against the process limit."""
    while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if ended.si_pid == child:
            return True
        os.waitpid(ended.si_pid, 0)
    return False


def _remove(scratch: str) -> None:
    # Unlike shutil.rmtree, these cope with any depth, and with folders made without permissions.
    for program, *options in (("rm", "-rf"), ("chmod", "-R", "u+rwx"), ("rm", "-rf")):
        if os.path.lexists(scratch):
            os.spawnvpe(os.P_WAIT, program, [program, *options, scratch], {"PATH": os.defpath})


def _become(command: list[str]) -> None:
    # Blocked and ignored signals would outlast the exec, and Python ignores these two.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _AWAITED)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], command)
