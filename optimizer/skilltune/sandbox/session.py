"""One confined Python interpreter whose names and files last across calls."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from types import MappingProxyType
from typing import Literal, Self

from pydantic import JsonValue, ValidationError

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.sandbox.backend import Sandbox
from skilltune.sandbox.channel import BOOTSTRAP, GARBLED, Channel, WorkerLostError, worker_bytecode
from skilltune.sandbox.execution import CappedOutput, CodeError, Execution, TraceLines
from skilltune.sandbox.policy import MEGABYTE, Limits, Policy
from skilltune.sandbox.visible_files import inspect_interpreter


class _Reply(Frozen):
    error: CodeError | None = None
    submitted: bool = False
    new_answer: tuple[JsonValue] | tuple[()] | None = None  # empty if the answer is withdrawn
    printed: tuple[str, ...] = ()
    echo: str | None = None  # what the worker added to the output, if all the rest may count as printed
    called: frozenset[str] = frozenset()
    called_directly: frozenset[str] = frozenset()
    returned: frozenset[str] = frozenset()
    trace: TraceLines = ()


class Session:
    """Runs code in the sandbox, call after call.

    Starts at once, in a fresh scratch folder. Closing it ends every process and removes the folder.

    Whatever the code causes comes back as an `Execution`; only a sandbox that cannot start raises.
    Any thread may use a session, one call at a time.
    """

    delay = 0.0  # seconds lost in reaching the sandbox, which only a remote one has

    def __init__(
        self,
        sandbox: Sandbox,
        policy: Policy,
        *,
        files: Mapping[str, str | bytes] = MappingProxyType({}),
        links: Mapping[str, Path] = MappingProxyType({}),
        watch: Sequence[str] = (),
        clock: Callable[[], float] = time.monotonic,
        wait: bool = True,
    ) -> None:
        """`files` are written into the scratch folder, and `links` made in it where no file is in the way.

        `watch` has dotted names of callables to report. `clock` times each call, and what it raises ends the call.
        Unless told to `wait`, it leaves the sandbox to start meanwhile, and the first call raises if it did not.
        """
        self._limits = policy.limits
        self._answer: tuple[JsonValue] | tuple[()] = ()
        self._called: frozenset[str] = frozenset()
        self._called_directly: frozenset[str] = frozenset()
        self._returned: frozenset[str] = frozenset()
        self._death: CodeError | None = None
        encoded_files = _encode(files, policy.limits)
        python = inspect_interpreter(policy.python).executable
        greeting = {
            "modules": worker_bytecode(python),
            "files": encoded_files,
            "links": {name: str(target) for name, target in links.items()},
            "watch": list(watch),
            "traced": list(policy.traced),
            "import_paths": [str(path.absolute()) for path in policy.import_paths],
            "largest_file": policy.limits.disk_ceiling,
            "processes": policy.limits.processes,
        }
        self._channel = Channel(sandbox, policy, [str(python), "-c", BOOTSTRAP], greeting, clock)
        try:
            if wait:
                self._channel.await_start()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._death = self._death or CodeError(kind="Crash", message="the session is closed")
        self._channel.close()

    def setup(self, code: str) -> Execution:
        """Runs code in the agent's namespace that leaves no answer and no watched calls."""
        return self._execute("setup", code)

    def run(self, code: str) -> Execution:
        """Runs the agent's code as a REPL would, with top-level `await` and `submit(value)`."""
        return self._execute("run", code)

    def check(self, code: str, asked_for: Sequence[str] = ()) -> Execution:
        """Runs asserts and tests that see `answer` and the agent's names. No error means that all were seen to pass.

        A built-in name, such as `sum`, is the agent's only if the setup defines it or it is `asked_for`.
        """
        if asked_for:
            self.setup(f"__asked_for__ = {tuple(asked_for)!r}")
        return self._execute("check", code)

    def _execute(self, mode: Literal["setup", "run", "check"], code: str) -> Execution:
        output = CappedOutput(self._limits.output_chars)
        reply = self._ask({"mode": mode, "code": code}, output)
        self._answer = self._answer if reply.new_answer is None else reply.new_answer
        self._called |= reply.called
        self._called_directly |= reply.called_directly
        self._returned |= reply.returned
        # The worker does not see what other processes print.
        by_others = () if reply.echo is None else (output.text().removesuffix(reply.echo),)
        return Execution(
            output=output.text(),
            error=reply.error,
            submitted=reply.submitted,
            answered=bool(self._answer),
            answer=self._answer[0] if self._answer else None,
            printed=tuple(text for text in dict.fromkeys([*reply.printed, *by_others]) if text.strip()),
            called=self._called,
            called_directly=self._called_directly,
            returned=self._returned,
            alive=self._death is None,
            trace=reply.trace,
        )

    def _ask(self, request: Mapping[str, object], output: CappedOutput) -> _Reply:
        if self._death is None:
            try:
                line = self._channel.exchange(request, output, self._limits.seconds)
                return _Reply.model_validate_json(line)
            except WorkerLostError as lost:
                self._death = lost.cause
            except ValidationError:
                self._death = GARBLED
            self.close()
        return _Reply(error=self._death)


def _encode(files: Mapping[str, str | bytes], limits: Limits) -> dict[str, bytes]:
    contents = {name: body.encode() if isinstance(body, str) else body for name, body in files.items()}
    for name in contents:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise InputError(f"the file name {name!r} must be a relative path inside the scratch folder")
    if sum(map(len, contents.values())) > limits.disk_mb * MEGABYTE:
        raise InputError(f"the files are larger than the sandbox's {limits.disk_mb} MB of disk")
    return contents
