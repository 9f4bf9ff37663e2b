"""Starts one confined worker, and talks to it through pipes. Nothing that comes out of them is trusted."""

import functools
import marshal
import math
import os
import secrets
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from importlib import resources
from pathlib import Path

import psutil

from skilltune.errors import InfrastructureError
from skilltune.sandbox.backend import Confined, Sandbox
from skilltune.sandbox.execution import CappedOutput, CodeError
from skilltune.sandbox.policy import MEGABYTE, Policy
from skilltune.sandbox.watchdog import PROCESS_TREE, Watchdog

_BUSY_CHECK_SECONDS = 0.05
_IDLE_CHECK_SECONDS = 0.25
_START_SECONDS = 60
_DYING_SECONDS = 5
_LONGEST_REPLY = 16 * MEGABYTE
GARBLED = CodeError(kind="Crash", message="the code wrote to the sandbox's control channel")
MARSHAL_VERSION = 4  # which every Python that the sandbox accepts can read
# The worker arrives on standard input, because its files may be hidden in the sandbox.
BOOTSTRAP = """
import gc, marshal, sys
gc.disable()
start = marshal.load(sys.stdin.buffer)
sys.modules["_worker"] = type(sys)("_worker")
for name, bytecode in start.pop("modules").items():
    module = sys.modules["_worker." + name] = type(sys)("_worker." + name)
    module.__package__ = "_worker"
    exec(marshal.loads(bytecode), vars(module))
gc.freeze()
gc.enable()
module.serve(start)
"""
# In the order of their imports.
_WORKER_MODULES = (
    *("answers", "imports", "failures", "sdk_log", "hide_files", "tracer", "printed"),
    *("setup_state", "check_pytest", "check_unittest", "check_tests", "check", "repl", "worker"),
)
_COMPILE = f"""
import marshal, sys
sources = marshal.load(sys.stdin.buffer)
bytecode = [marshal.dumps(compile(source, "<worker>", "exec")) for source in sources]
marshal.dump(bytecode, sys.stdout.buffer, {MARSHAL_VERSION})
"""


class WorkerLostError(Exception):
    """The worker died, broke a limit or garbled its reply."""

    def __init__(self, cause: CodeError) -> None:
        super().__init__(cause.message)
        self.cause = cause


class Channel:
    """The host's end of one worker, which it starts in the background and gives `greeting` as its first request."""

    def __init__(
        self,
        sandbox: Sandbox,
        policy: Policy,
        command: Sequence[str],
        greeting: Mapping[str, object],
        clock: Callable[[], float],
    ) -> None:
        self._clock = clock
        self._closing = threading.Event()
        self._has_run_code = False
        self._pipes: list[int] = []
        self._started: Future[None] = Future()
        self._owner = threading.Thread(
            target=self._own_process, args=(sandbox, policy, command, greeting), name="sandbox", daemon=True
        )
        self._owner.start()

    def await_start(self) -> None:
        self._started.result()

    def exchange(self, request: Mapping[str, object], output: CappedOutput, seconds: float) -> bytes:
        """Returns the worker's reply. Raises `WorkerLostError` if it broke a limit or gave none."""
        self.await_start()
        self._has_run_code = True
        reply = self._ask(request, output, seconds, self._clock)
        self._check_limits()
        return reply

    def close(self) -> None:
        self._closing.set()
        self._owner.join()
        while self._pipes:
            os.close(self._pipes.pop())

    def _ask(
        self, request: Mapping[str, object], output: CappedOutput, seconds: float, clock: Callable[[], float]
    ) -> bytes:
        nonce = secrets.token_hex(16)
        message = marshal.dumps({**request, "nonce": nonce}, MARSHAL_VERSION)
        try:
            line = self._converse(message, output, seconds, clock)
        finally:
            # The worker writes its output before it replies, so what is left of it is in the pipe.
            with suppress(BlockingIOError):
                output.add(os.read(self._pipes[2], MEGABYTE))
        if not line.startswith(nonce.encode()):
            raise WorkerLostError(GARBLED)
        return line[len(nonce) :]

    def _converse(self, message: bytes, output: CappedOutput, seconds: float, clock: Callable[[], float]) -> bytes:
        requests, replies, printed = self._pipes
        unsent, reply = memoryview(message), bytearray()
        deadline = clock() + seconds
        next_check = time.monotonic() + _BUSY_CHECK_SECONDS
        with selectors.DefaultSelector() as selector:
            selector.register(requests, selectors.EVENT_WRITE)
            selector.register(replies, selectors.EVENT_READ)
            selector.register(printed, selectors.EVENT_READ)
            while clock() < deadline:
                for ready, _ in selector.select(_BUSY_CHECK_SECONDS):
                    if ready.fd == requests:
                        unsent = _write_some(requests, unsent)
                        if not unsent:
                            selector.unregister(requests)
                    elif not (chunk := os.read(ready.fd, MEGABYTE)):
                        if ready.fd == replies:
                            raise WorkerLostError(self._cause_of_death())
                        selector.unregister(printed)
                    elif ready.fd == printed:
                        output.add(chunk)
                    else:
                        reply += chunk
                        if b"\n" in chunk or len(reply) > _LONGEST_REPLY:
                            return bytes(reply)
                if self._has_run_code and time.monotonic() >= next_check:
                    self._check_limits(_BUSY_CHECK_SECONDS)
                    next_check = time.monotonic() + _BUSY_CHECK_SECONDS
        raise WorkerLostError(CodeError(kind="Timeout", message=f"ran for more than {seconds:g} seconds"))

    def _check_limits(self, staleness: float = 0) -> None:
        self._watchdog.check(staleness)
        if self._watchdog.breach:
            raise WorkerLostError(self._watchdog.breach)

    def _cause_of_death(self) -> CodeError:
        try:
            status = self._process.wait(_DYING_SECONDS)
        except subprocess.TimeoutExpired:
            return GARBLED
        # Both back ends pass a signal on as a shell does.
        number = -status if status < 0 else status - 128
        if number in signal.valid_signals():
            ending = f"was killed: {signal.strsignal(number)}"
        else:
            ending = f"exited with status {status}"
        return self._watchdog.breach or CodeError(kind="Crash", message=f"the Python process {ending}")

    def _own_process(
        self, sandbox: Sandbox, policy: Policy, command: Sequence[str], greeting: Mapping[str, object]
    ) -> None:
        """Owns the process, which dies with the thread that started it, and checks its limits between calls."""
        output, members = CappedOutput(2000), []
        try:
            PROCESS_TREE.refresh()  # or a new process might be taken for an ended one that had its id
            with sandbox.spawn(policy, command) as confined:
                self._attach(confined, policy)
                try:
                    readable = [str(path) for path in confined.readable]
                    self._ask({**greeting, "readable": readable}, output, _START_SECONDS, self._until_closed)
                    self._started.set_result(None)
                    while not self._closing.wait(_IDLE_CHECK_SECONDS):
                        if self._has_run_code:
                            self._watchdog.check(_BUSY_CHECK_SECONDS)
                finally:
                    members = self._watchdog.members()
        except Exception as error:
            if self._started.done():
                raise
            if isinstance(error, OSError | WorkerLostError):
                cause = output.text().strip().rpartition("\n")[2] or error
                error = InfrastructureError(f"the {sandbox.name} sandbox did not start: {cause}")
            self._started.set_exception(error)
        finally:
            _await_end(members)

    def _attach(self, confined: Confined, policy: Policy) -> None:
        self._process, self._watchdog = confined.process, Watchdog(confined, policy.limits)
        # Copies, so that they stay valid whenever the owner closes the originals.
        for pipe in (self._process.stdin, self._process.stdout, self._process.stderr):
            assert pipe
            self._pipes.append(os.dup(pipe.fileno()))
            os.set_blocking(self._pipes[-1], False)

    def _until_closed(self) -> float:
        return math.inf if self._closing.is_set() else time.monotonic()


def _write_some(pipe: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(pipe, unsent) :]
    except BrokenPipeError:
        return unsent[:0]


def _await_end(processes: list[psutil.Process]) -> None:
    # psutil.wait_procs would also wait for orphans to be reaped, which some containers never do.
    deadline = time.monotonic() + _DYING_SECONDS
    for process in processes:
        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.001)


@functools.cache
def worker_bytecode(python: Path) -> dict[str, bytes]:
    """The worker's modules, compiled by the sandbox's interpreter, since each Python has bytecode of its own."""
    folder = resources.files("skilltune.sandbox.inside")
    sources = marshal.dumps([folder.joinpath(f"{name}.py").read_bytes() for name in _WORKER_MODULES], MARSHAL_VERSION)
    try:
        compiled = subprocess.run([python, "-I", "-S", "-c", _COMPILE], input=sources, capture_output=True, timeout=60)
        return dict(zip(_WORKER_MODULES, marshal.loads(compiled.stdout), strict=True))
    except (OSError, subprocess.TimeoutExpired, EOFError, ValueError) as error:
        raise InfrastructureError(f"{python} did not compile the sandbox's worker: {error}") from None
