"""A model's own sandbox, and the host's copy of the files that it edits there."""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import JsonValue, ValidationError

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.frozen import Frozen
from skilltune.gateway import SessionMeter
from skilltune.sandbox import Execution, Session
from skilltune.sandbox.policy import MEGABYTE
from skilltune.skill import Candidate

PROJECT = "project/"  # the skill and the SDK stand under it, at their workspace paths
NOTES = "notes.md"
OUTPUT_CHARS = 20_000
LEAST_SECONDS = 120  # for a piece of code: checking a claim on all of the data takes longer than a task

Requests = TypeVar("Requests", bound=Frozen)

_FILES = Path(__file__).with_name("inside") / "bench_files.py"


@dataclass(frozen=True)
class Tools(Generic[Requests]):
    """The functions that a model's code can call. They only note requests, which the host carries out afterwards."""

    module: Path  # for the sandbox: `__all__` has the functions, and `take_requests()` gives and forgets their notes
    requests: type[Requests]  # the form of those notes. The code can forge them, so they are only data.


class _Report(Frozen):
    files: dict[str, str | None]
    requests: JsonValue


class Workbench(ExitStack, Generic[Requests]):
    """A sandbox with the SDK and a task's data and services. If a limit ends it, the next code gets a new one."""

    def __init__(
        self,
        environment: CandidateEnvironment,
        candidate: Candidate,
        tools: Tools[Requests],
        materials: Mapping[str, bytes],
        paying: Callable[[], SessionMeter | None] = lambda: None,
    ) -> None:
        """`materials` are files for the working folder. Without `paying`, the code is refused the sandbox's model."""
        super().__init__()
        self._environment = environment
        self._candidate = candidate
        self._tools = tools
        self._paying = paying
        modules = {module.name: module.read_bytes() for module in (_FILES, tools.module)}
        self._files = {**materials, **_in_project(environment.start.files(candidate)), **modules}
        self._session: Session | None = None

    @property
    def project(self) -> dict[str, bytes]:
        """The files under project/, by workspace path."""
        return {name.removeprefix(PROJECT): body for name, body in self._files.items() if name.startswith(PROJECT)}

    @property
    def notes(self) -> str:
        return self._files.get(NOTES, b"").decode(errors="replace")

    def run(self, code: str) -> tuple[Execution, Requests | None]:
        """Runs the model's code. With None for its requests, all that it changed is undone and its names are gone."""
        session = self._session = self._session or self._open()
        execution = session.run(code)
        report = f"{_imported(_FILES)}.report({_imported(self._tools.module)}.take_requests())"
        reported = session.run(f"__import__('builtins').submit({report})")
        with suppress(ValidationError, UnicodeEncodeError):
            found = _Report.model_validate_json(str(reported.answer) if reported.submitted else "")
            requests = self._tools.requests.model_validate(found.requests)
            changed = {n: None if text is None else text.encode("latin-1") for n, text in found.files.items()}
            merged = {**self._files, **{name: body for name, body in changed.items() if _is_watched(name)}}
            self._files = {name: body for name, body in merged.items() if body is not None}
            return execution, requests
        self._session = None
        self.close()
        return execution, None

    def write(self, project: Mapping[str, bytes]) -> None:
        """Writes these files under project/, by workspace path."""
        files = {name: body for name, body in _in_project(project).items() if self._files.get(name) != body}
        self._files |= files
        self._call(_FILES, "write", {name: body.decode("latin-1") for name, body in files.items()})

    def tell_tools(self, function: str, value: JsonValue) -> None:
        """Calls a function of the tools' module, as to hand the model's next code some results."""
        self._call(self._tools.module, function, value)

    def _call(self, module: Path, function: str, value: JsonValue) -> None:
        assert self._session
        self._session.setup(f"{_imported(module)}.{function}(__import__('json').loads({json.dumps(value)!r}))")

    def _open(self) -> Session:
        environment, candidate = self._environment, self._candidate
        usual = environment.policy(candidate).limits
        room = usual.disk_mb + sum(map(len, self._files.values())) // MEGABYTE + 1
        own = {"seconds": max(usual.seconds, LEAST_SECONDS), "output_chars": OUTPUT_CHARS, "disk_mb": room}
        resources = environment.files.resource_files(candidate).items()
        session = self.enter_context(
            environment.session(
                candidate,
                files=self._files,
                links={PROJECT + environment.start.workspace_path(name): file for name, file in resources},
                limits=usual.model_copy(update=own),
                session_meter=self._paying(),
            )
        )
        session.setup(f"{_imported(_FILES)}\nfrom {self._tools.module.stem} import *")
        return session


def _imported(module: Path) -> str:
    return f"__import__({module.stem!r})"


def _in_project(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {PROJECT + path: body for path, body in files.items()}


def _is_watched(name: str) -> bool:
    return name == NOTES or (name.startswith(PROJECT) and {"", ".", ".."}.isdisjoint(name.split("/")))
