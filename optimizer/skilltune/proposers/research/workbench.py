"""The researcher's own sandbox, and the host's copy of the files that it edits there."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from pydantic import JsonValue, ValidationError

from skilltune.frozen import Frozen
from skilltune.proposers.base import ProposerSetup
from skilltune.sandbox import Execution, Session
from skilltune.sandbox.policy import MEGABYTE
from skilltune.skill import Candidate

PROJECT = "project/"  # the skill and the SDK stand under it, at their workspace paths
NOTES = "notes.md"
OUTPUT_CHARS = 20_000
LEAST_SECONDS = 120  # for a piece of code: checking a claim on all of the data takes longer than a task

_TOOLS = Path(__file__).with_name("inside") / "research_tools.py"
_IMPORTED = f"__import__({_TOOLS.stem!r})"


class Try(Frozen):
    """A request to grade some code on a training task."""

    task: str
    code: str


class Review(Frozen):
    """A request to check the edited files and, if it gives a reason, to deliver them."""

    reason: str | None
    rewrite: bool


class Report(Frozen):
    """What one piece of the researcher's code changed and asked for. That code can forge it, so it is only data."""

    files: dict[str, str | None]
    tries: tuple[Try, ...]
    review: Review | None


class Workbench(ExitStack):
    """A session with a task's data and services. If a limit ends it, the next code gets a new one with the files."""

    def __init__(self, setup: ProposerSetup, candidate: Candidate, materials: Mapping[str, bytes]) -> None:
        super().__init__()
        self._setup = setup
        self._candidate = candidate
        self._files = {**materials, **_in_project(setup.start.files(candidate)), _TOOLS.name: _TOOLS.read_bytes()}
        self._session: Session | None = None

    @property
    def project(self) -> dict[str, bytes]:
        """The files under project/, by workspace path."""
        return {name.removeprefix(PROJECT): body for name, body in self._files.items() if name.startswith(PROJECT)}

    @property
    def notes(self) -> str:
        return self._files.get(NOTES, b"").decode(errors="replace")

    def run(self, code: str) -> tuple[Execution, Report | None]:
        """Runs the researcher's code. With no report, all that it changed is undone and its variables are gone."""
        session = self._session = self._session or self._open()
        execution = session.run(code)
        reported = session.run(f"__import__('builtins').submit({_IMPORTED}.report())")
        with suppress(ValidationError, UnicodeEncodeError):
            report = Report.model_validate_json(str(reported.answer) if reported.submitted else "")
            changed = {n: None if text is None else text.encode("latin-1") for n, text in report.files.items()}
            merged = {**self._files, **{name: body for name, body in changed.items() if _is_watched(name)}}
            self._files = {name: body for name, body in merged.items() if body is not None}
            return execution, report
        self._session = None
        self.close()
        return execution, None

    def settle(self, project: Mapping[str, bytes], trials: Sequence[JsonValue]) -> None:
        """Ends a turn: writes these files, by workspace path, and gives the code the results of its tries."""
        assert self._session
        files = {name: body for name, body in _in_project(project).items() if self._files.get(name) != body}
        self._files |= files
        answer = json.dumps([{name: body.decode("latin-1") for name, body in files.items()}, trials])
        self._session.setup(f"{_IMPORTED}.settle({answer!r})")

    def _open(self) -> Session:
        environment, candidate = self._setup.environment, self._candidate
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
                session_meter=self._setup.checker.runner.paying_meter(),
            )
        )
        session.setup(f"from {_TOOLS.stem} import *")
        return session


def _in_project(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {PROJECT + path: body for path, body in files.items()}


def _is_watched(name: str) -> bool:
    return name == NOTES or (name.startswith(PROJECT) and {"", ".", ".."}.isdisjoint(name.split("/")))
