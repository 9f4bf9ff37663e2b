"""Runs `sdk.checks`, such as mypy and ruff, in the sandbox on a copy of a candidate's source."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.skill import Candidate

_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini", "ruff.toml", ".ruff.toml", ".flake8")
_RUN = """\
import os, subprocess, sys
path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
submit(subprocess.run({words!r}, env=dict(os.environ, PATH=path, PYTHONPATH="")).returncode)
"""


class UserChecks:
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
        """Real files at their workspace paths, since linters pass over links without a word."""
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
                    return f"`{command}` fails: {_first_complaint(execution.output.splitlines())}"
        return None


def _first_complaint(lines: Sequence[str]) -> str:
    said = [line.strip() for line in lines if line.strip()]
    return f"{next((line for line in said if 'error' in line.lower()), said[0] if said else 'it says nothing'):.200}"
