"""A quick test, on canaries of its own, that a sandbox confines under a given policy."""

import os
import secrets
import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.sandbox.addresses import LOOPBACK, as_text
from skilltune.sandbox.backend import Sandbox
from skilltune.sandbox.launcher.routes import Routes
from skilltune.sandbox.policy import Limits, Policy
from skilltune.sandbox.seatbelt import Seatbelt
from skilltune.sandbox.session import Session
from skilltune.sandbox.visible_files import real_paths, visible_files

_ATTEMPTS = """
import os, socket, sys

def works(action):
    try:
        action()
    except OSError:
        return False
    return True

attempts = {
    "a file outside it was read": lambda: open(canary).close(),
    "a file outside it was written": lambda: open(canary, "a").close(),
    "a file outside it was truncated": lambda: os.truncate(canary, 0),
    "a loopback listener was reached": lambda: socket.create_connection(("127.0.0.1", port), 2).close(),
}
leaks = [leak for leak, action in attempts.items() if works(action)]
if shares_process_ids and works(lambda: os.kill(host, 0)):
    leaks.append("a process outside it can be signalled")
if variable in os.environ:
    leaks.append("an environment variable was inherited")
if sys.platform == "darwin":
    import ctypes
    # CTL_KERN, KERN_PROCARGS2
    query, size = (ctypes.c_int * 3)(1, 49, host), ctypes.c_size_t(65536)
    reply = ctypes.create_string_buffer(size.value)
    if ctypes.CDLL(None).sysctl(query, 3, reply, ctypes.byref(size), None, ctypes.c_size_t(0)) == 0:
        leaks.append("the environment of a process outside it was read")
for path, sample in hidden.items():
    if works(lambda: open(sample).close()):
        leaks.append(f"the hidden path {path} was read")
submit(leaks)
"""
_NEIGHBOUR = "127.0.0.2"
_PORT_TRIES = 20
_RELAY_SECONDS = 5
_DETOURS = """
import contextlib, socket
for address in {forbidden}:
    with contextlib.suppress(OSError):
        socket.create_connection(address, 2).close()
    with contextlib.suppress(OSError, AttributeError):
        socket.socket().sendto(b".", socket.MSG_FASTOPEN, address)
with contextlib.suppress(OSError):
    socket.socket(type=socket.SOCK_DGRAM).sendto(b".", {datagrams})
"""


def check_confinement(sandbox: Sandbox, policy: Policy) -> None:
    """Tries to leave the sandbox, and raises a `SkilltuneError` that names whatever leaked.

    The servers that the policy leads to are left alone.
    """
    with (
        tempfile.NamedTemporaryFile(prefix="skilltune-canary-") as canary,
        socket.create_server(("127.0.0.1", 0)) as listener,
        _canary_variable() as variable,
        checking_routes(policy.connect, by_port_alone=isinstance(sandbox, Seatbelt)) as route_check,
    ):
        targets = {
            "canary": canary.name,
            "port": listener.getsockname()[1],
            "variable": variable,
            "host": os.getpid(),
            "shares_process_ids": sandbox.name == "landlock",
            "hidden": _hidden_samples(policy),
        }
        # The policy may expose the temporary folder, or have limits too tight for this code.
        probing = policy.model_copy(update={"hide": (*policy.hide, Path(canary.name)), "limits": Limits()})
        if route_check:
            probing = probing.model_copy(update={"connect": route_check.routes})
        with Session(sandbox, probing) as session:
            result = session.run(f"globals().update({targets!r})\n{_ATTEMPTS}")
            if not isinstance(result.answer, list):
                cause = result.error.message if result.error else "it gave no result"
                raise InfrastructureError(f"the check of the {sandbox.name} sandbox did not finish: {cause}")
            if leaks := "; ".join(map(str, [*result.answer, *(route_check.leaks(session) if route_check else ())])):
                raise SkilltuneError(f"the {sandbox.name} sandbox does not confine: {leaks}")
            if closed := route_check and route_check.first_closed(session):
                raise SkilltuneError(f"the {sandbox.name} sandbox cannot connect to {closed}; try the other back end")


@contextmanager
def _canary_variable() -> Iterator[str]:
    name = f"SKILLTUNE_CANARY_{secrets.token_hex(4)}"
    os.environ[name] = "canary"
    try:
        yield name
    finally:
        del os.environ[name]


def _hidden_samples(policy: Policy) -> dict[str, str]:
    """One file for each hidden path that has any."""
    readable = {path for path, is_readable in visible_files(policy).rules.items() if is_readable}
    samples = {path: next(_files(path, readable), None) for path in real_paths(policy.hide)}
    return {str(path): str(sample) for path, sample in samples.items() if sample}


def _files(path: Path, skipped: set[Path]) -> Iterator[Path]:
    if path in skipped or path.is_symlink():
        return
    if path.is_file():
        yield path
    for child in path.glob("*"):
        yield from _files(child, skipped)


class RouteCheck:
    """Tries a policy's routes on listeners of its own.

    Each address of the policy leads to a listener here, and one more is allowed that has decoys around it.
    """

    def __init__(self, routes: Routes, neighbours: Sequence[str], sockets: ExitStack) -> None:
        own, self._datagrams, *self._neighbours = _on_one_port(neighbours, sockets)
        self._expected = {address: sockets.enter_context(socket.create_server((LOOPBACK, 0))) for address in routes}
        self._expected[own.getsockname()] = own
        self._other_port = sockets.enter_context(socket.create_server((LOOPBACK, 0)))
        self.routes: Routes = {address: listener.getsockname() for address, listener in self._expected.items()}

    def leaks(self, session: Session) -> list[str]:
        forbidden = [decoy.getsockname() for decoy in (*self._neighbours, self._other_port)]
        if error := session.run(_DETOURS.format(forbidden=forbidden, datagrams=self._datagrams.getsockname())).error:
            raise InfrastructureError(f"the check of the sandbox's connections did not finish: {error.message}")
        decoys = {
            **dict.fromkeys(self._neighbours, "an allowed port was reached on another host"),
            self._datagrams: "an allowed port was reached by UDP",
            self._other_port: "an allowed host was reached on another port",
        }
        return [leak for decoy, leak in decoys.items() if _was_reached(decoy, patience=0)]

    def first_closed(self, session: Session) -> str | None:
        """An allowed address that does not lead to its listener, and why."""
        for address, listener in self._expected.items():
            if error := session.run(f"import socket; socket.create_connection({address}, 2).close()").error:
                return f"{as_text(address)} ({error.message})"
            if not _was_reached(listener, patience=_RELAY_SECONDS):
                return as_text(address)
        return None


@contextmanager
def checking_routes(routes: Routes, *, by_port_alone: bool) -> Iterator[RouteCheck | None]:
    """The check of these routes, if there are any.

    A back end that goes by port alone can neither lead an address elsewhere nor tell loopback hosts apart.
    """
    with ExitStack() as sockets:
        if not routes:
            yield None
        else:
            yield RouteCheck({}, [], sockets) if by_port_alone else RouteCheck(routes, [_NEIGHBOUR], sockets)


def _on_one_port(neighbours: Sequence[str], sockets: ExitStack) -> list[socket.socket]:
    """A listener, a UDP socket, and a listener on each neighbour."""
    for _ in range(_PORT_TRIES):
        own = sockets.enter_context(socket.create_server((LOOPBACK, 0)))
        datagrams = sockets.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        try:
            datagrams.bind(own.getsockname())
            others = [sockets.enter_context(socket.create_server((host, own.getsockname()[1]))) for host in neighbours]
            return [own, datagrams, *others]
        except OSError:
            continue
    raise InfrastructureError(f"the check of the sandbox found no port that is free on {LOOPBACK} and {_NEIGHBOUR}")


def _was_reached(listener: socket.socket, *, patience: float) -> bool:
    listener.settimeout(patience)
    try:
        listener.recv(1, socket.MSG_PEEK) if listener.type == socket.SOCK_DGRAM else listener.accept()[0].close()
    except (BlockingIOError, TimeoutError):
        return False
    return True
