"""Checks a candidate's SDK in the sandbox, with no model: its import, its tests, and `sdk.checks`."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.environment.pytest_settings import pytest_code
from skilltune.sdk.transforms import Annotate, ApiChange, annotation_watch
from skilltune.skill import Candidate

# A namespace has no file, and a single module no path.
_WHERE = "(lambda m: m.__file__ or list(m.__path__)[0])(__import__('importlib').import_module({name!r}))"

_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini", "ruff.toml", ".ruff.toml", ".flake8")
_RUN = """\
import os, subprocess, sys
path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
submit(subprocess.run({words!r}, env=dict(os.environ, PATH=path, PYTHONPATH="")).returncode)
"""


def import_problem(environment: CandidateEnvironment, candidate: Candidate) -> str | None:
    """Why the agent would not get this candidate's SDK, if it would not."""
    with environment.session(candidate) as session:
        for name in environment.start.sdk.module_names:
            execution = session.run(_WHERE.format(name=name))
            if execution.error:
                return f"importing {name} raises {execution.error.summary}"
            if not Path(str(execution.answer)).is_relative_to(environment.files.sdk_folder(candidate)):
                return f"`import {name}` finds another copy, at {execution.answer}"
    return None


def tests_problem(
    environment: CandidateEnvironment,
    candidate: Candidate,
    changes: Sequence[ApiChange] = (),  # noqa: PT028
) -> str | None:
    """Why the SDK's tests fail, or do not bear out an annotation among the changes."""
    if not environment.tests:
        return None
    root = environment.tests_root
    annotated = [change for change in changes if isinstance(change, Annotate)]
    with environment.session(candidate, policy=environment.tests_policy(candidate)) as session:
        if annotated and (error := session.run(annotation_watch(environment.sdk_of(candidate), annotated)).error):
            return f"its annotation cannot be checked: {error.summary}"
        execution = session.run(pytest_code(environment.tests, root, environment.start.sdk))
        if annotated and execution.answer == 0:
            watched = session.run("submit(unproven() or '')")
            if why := watched.error.summary if watched.error else watched.answer:
                return f"the SDK's tests do not bear out the annotation of {why}"
    if execution.error:
        return f"the SDK's tests cannot run: {execution.error.summary}"
    if execution.answer != 0:
        lines = execution.output.strip().splitlines() or [f"pytest exited with {execution.answer}"]
        if refusal := re.search(r"error: (unrecognized arguments: .*)", execution.output):
            return f"pytest lacks a plugin that the SDK's settings need: {refusal[1]}"
        first_failure = next((line for line in lines if line.startswith(("FAILED", "ERROR"))), lines[-1])
        # An error in collecting is summarised without its cause.
        cause = next((line[1:].strip() for line in reversed(lines) if line.startswith("E  ")), "")
        summary = re.sub(r"(?<= )(\.\./?)+", "", first_failure.replace(f"{root}/", ""))
        return f"the SDK's tests fail: {summary}{f' - {cause}' if cause and ' - ' not in summary else ''}"
    return None


class UserChecks:
    """Runs `sdk.checks`, such as mypy and ruff, on a copy of a candidate's source."""

    def __init__(self, environment: CandidateEnvironment) -> None:
        workspace = environment.workspace
        self._environment = environment
        self.commands = workspace.config.sdk.checks if workspace.config.sdk else ()
        packages = environment.start.sdk.packages if self.commands else ()
        above = {parent for package in packages for parent in Path(package).parents}
        paths = [*(folder / name for folder in above for name in _SETTINGS), *(Path(p, "py.typed") for p in packages)]
        found = environment.copier.files([path.as_posix() for path in paths])
        self._settings = {path: file.source.read_bytes() for path, file in found.items()}

    def problem(self, candidate: Candidate) -> str | None:
        """Why the first command fails, if any does. They get real files, since linters pass over links in silence."""
        if not self.commands:
            return None
        environment = self._environment
        contents = self._settings | environment.version_of(candidate).sdk.sources | candidate.sdk_files
        files = {path: content for path, content in contents.items() if content is not None}
        with environment.session(candidate, files=files, policy=environment.tests_policy(candidate)) as session:
            for command in self.commands:
                execution = session.run(_RUN.format(words=shlex.split(command)))
                if execution.error:
                    return f"`{command}` cannot run: {execution.error.summary}"
                if execution.answer != 0:
                    return f"`{command}` fails: {first_complaint(execution.output.splitlines())}"
        return None


def first_complaint(lines: Sequence[str]) -> str:
    said = [line.strip() for line in lines if line.strip()]
    return f"{next((line for line in said if 'error' in line.lower()), said[0] if said else 'it says nothing'):.200}"
