"""Finds the workspace, and checks that what its config names is there."""

import os
import shutil
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from skilltune.errors import InputError
from skilltune.tasks import Task, TaskPosition, load_tasks
from skilltune.user_files import did_you_mean, kind_of
from skilltune.workspace.config import CONFIG_NAME, line_of, load_config

if TYPE_CHECKING:
    from skilltune.sdk import Sdk

RUNS_NAME = "runs"


class Workspace:
    """A folder with its config, whose paths it resolves and checks."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.config_file = self.root / CONFIG_NAME
        self.config = load_config(self.config_file)
        self.runs = self.root / RUNS_NAME

    def problem(self, key: str, cause: str) -> InputError:
        """An error that points at a key of the config, such as "agent.model"."""
        line = line_of(self.config_file, *key.split("."))
        return InputError(f"{key}: {cause}", file=self.config_file, line=line)

    @property
    def skill_folder(self) -> str:
        path = self.config.skill.path
        names_the_file = Path(path).name in ("SKILL.md", "SKILL.md.j2")
        return self._inside("skill.path", str(Path(path).parent) if names_the_file else path)

    @cached_property
    def sdk_folders(self) -> tuple[str, ...]:
        """The SDK's paths in the workspace, each a package's folder or a single module."""
        paths = self.config.sdk.path if self.config.sdk else ()
        folders = tuple(
            dict.fromkeys(self._inside("sdk.path", p, "file" if p.endswith(".py") else "folder") for p in paths)
        )
        if folders:
            from skilltune.sdk import layout_problem  # griffe is slow to import

            if problem := layout_problem(self.root, folders):
                raise self.problem("sdk.path", problem)
        return folders

    def require_known_symbols(self, sdk: "Sdk") -> None:
        from skilltune.sdk import covered, no_match

        for key in ("include", "exclude"):
            for pattern in getattr(self.config.sdk, key, ()):
                if not covered(sdk, pattern):
                    raise self.problem(f"sdk.{key}", no_match(sdk, pattern))

    @property
    def sdk_tests(self) -> str | None:
        tests = self.config.sdk and self.config.sdk.tests
        return self._inside("sdk.tests", tests, kind="file or folder") if tests else None

    @property
    def tasks_file(self) -> Path:
        return self._existing("evals.tasks", self.config.evals.tasks, kind="file")

    @property
    def lessons_file(self) -> Path:
        """Where the lessons from real use are kept, if there are any."""
        return self.tasks_file.with_suffix(".lessons.md")

    @property
    def requests_file(self) -> Path | None:
        path = self.config.triggering and self.config.triggering.requests
        return self._existing("triggering.requests", path, kind="file") if path else None

    @property
    def suite_files(self) -> tuple[Path, ...]:
        return tuple(filter(None, [self.tasks_file, self.requests_file]))

    @property
    def other_skill_folders(self) -> tuple[Path, ...]:
        paths = self.config.triggering.skills if self.config.triggering else ()
        return tuple(self._existing("triggering.skills", path, "folder") for path in paths)

    @property
    def sandbox_python(self) -> Path:
        name = self.config.sandbox.python or sys.executable
        # Not resolved: a virtual environment's python is a link to one that lacks its packages.
        path = shutil.which(self.root / Path(name).expanduser()) or shutil.which(name)
        if path is None:
            raise self.problem("sandbox.python", f"no such program: {name}")
        return Path(os.path.normpath(self.root / path))

    @property
    def sandbox_read(self) -> tuple[Path, ...]:
        return tuple(self._existing("sandbox.read", path, "file or folder") for path in self.config.sandbox.read)

    @property
    def sandbox_env(self) -> dict[str, str]:
        for name in self.config.sandbox.env:
            if name not in os.environ:
                raise self.problem("sandbox.env", f"the variable {name!r} is not set")
        return {name: os.environ[name] for name in self.config.sandbox.env}

    def load_tasks(self, file: Path | None = None, *, may_be_empty: bool = False) -> dict[TaskPosition, Task]:
        """The suite, or another file of tasks."""
        python = None
        with suppress(InputError):  # `lint` needs no sandbox, and what does need one will name the missing program
            python = self.sandbox_python
        tasks = load_tasks(file or self.tasks_file, may_be_empty=may_be_empty or not file, python=python)
        if not (tasks or may_be_empty):
            raise InputError("there are no tasks in this file; `skilltune tasks` drafts some", file=self.tasks_file)
        return tasks

    def _existing(self, key: str, path: str, kind: Literal["file", "folder", "file or folder"]) -> Path:
        try:
            resolved = (self.root / Path(path).expanduser()).resolve()
            if not resolved.exists():
                hint = did_you_mean(resolved.name, (beside.name for beside in resolved.parent.glob("*")))
                raise self.problem(key, f"no such {kind}: {path}{hint}")
        except (OSError, RuntimeError, ValueError) as error:  # too long, a loop of links, an unknown ~user, a NUL
            raise self.problem(key, f"{path:.200} cannot be opened: {getattr(error, 'strerror', error)}") from None
        if not (("file" in kind and resolved.is_file()) or ("folder" in kind and resolved.is_dir())):
            raise self.problem(key, f"{path} is {kind_of(resolved)}, not a {kind}")
        return resolved

    def _inside(self, key: str, path: str, kind: Literal["file", "folder", "file or folder"] = "folder") -> str:
        resolved = self._existing(key, path, kind)
        if not resolved.is_relative_to(self.root):
            raise self.problem(key, f"{path} is outside the workspace; move {CONFIG_NAME} to a folder above it")
        return resolved.relative_to(self.root).as_posix()


def open_workspace(folder: Path) -> Workspace:
    """The workspace that is this folder or holds it."""
    return Workspace(_find_root(folder))


def find_runs(folder: Path) -> Path:
    """The folder of past runs, which can be read even while the config is broken."""
    return _find_root(folder) / RUNS_NAME


def _find_root(folder: Path) -> Path:
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        if os.path.lexists(root / CONFIG_NAME):
            return root
    raise InputError(f"no {CONFIG_NAME} here or in a folder above; `skilltune init` writes one")
