"""A private copy of the skill and the SDK, from which each candidate's sandbox is set up.

The copy is taken once, so the user may go on editing during a run.
"""

import os
import shutil
import tempfile
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import skilltune
from skilltune.errors import InputError
from skilltune.sandbox import Limits, Policy, Sandbox, Session, choose_sandbox
from skilltune.sdk import read_sdk
from skilltune.skill import SKILL_FILES, Candidate, read_start
from skilltune.tasks import Task
from skilltune.workspace import Repository, Workspace

# Settings that a package's tests rely on, when they lie above the tests' own folder.
_PYTEST_FILES = ("conftest.py", "pytest.ini")


class Stage:
    def __init__(self, workspace: Workspace, repository: Repository, *, ref: str | None = None) -> None:
        settings = workspace.config.sandbox
        self.private_paths = _private_paths(workspace, repository)
        self._policy = Policy(
            python=workspace.sandbox_python,
            read=workspace.sandbox_read,
            hide=self.private_paths,
            env=workspace.sandbox_env,
            limits=Limits.model_validate(settings.model_dump(include=set(Limits.model_fields))),
        )
        self._scratch = tempfile.TemporaryDirectory(prefix="skilltune-")
        self._folder = Path(self._scratch.name).resolve()
        self._trees: dict[tuple[tuple[str, bytes], ...], Path] = {}
        self._lock = threading.Lock()
        self.root = self._folder / "start"
        # A skill at the top of the workspace has the whole project for its folder.
        skill = [workspace.skill_folder]
        if skill == ["."]:
            skill = [name for name in SKILL_FILES if (workspace.root / name).exists()]
        self.tuned_paths = (*skill, *workspace.sdk_folders)
        if ref:
            repository.export(ref, self.tuned_paths, self.root)
            if workspace.tasks_file.is_relative_to(workspace.root):
                (self.root / workspace.tasks_file.relative_to(workspace.root)).unlink(missing_ok=True)
        else:
            self._copy(workspace.root, self.tuned_paths, self.root)
        self.tests = workspace.sdk_tests and self._copy_tests(workspace.root, workspace.sdk_tests)
        sdk = read_sdk(self.root, workspace.sdk_folders)
        self.start = read_start(self.root, workspace.skill_folder, sdk, workspace.config.skill.max_tokens)
        self.sandbox: Sandbox = choose_sandbox(settings.backend)

    def policy(self, candidate: Candidate) -> Policy:
        return self._policy.model_copy(update={"import_paths": (self.sdk_tree(candidate),)})

    def session(self, candidate: Candidate, task: Task | None = None) -> Session:
        files, watch = (task.files, (*task.uses, *task.forbid)) if task else ({}, ())
        return Session(self.sandbox, self.policy(candidate), files=files, watch=watch)

    def sdk_tree(self, candidate: Candidate) -> Path:
        """A folder that holds the candidate's packages and nothing else."""
        key = tuple(sorted(candidate.sdk_files.items()))
        with self._lock:
            if key not in self._trees:
                self._trees[key] = self._build_tree(candidate, self._folder / f"sdk-{len(self._trees)}")
            return self._trees[key]

    def close(self) -> None:
        self._scratch.cleanup()

    def _build_tree(self, candidate: Candidate, tree: Path) -> Path:
        tree.mkdir()
        for package in self.start.sdk.packages:
            shutil.copytree(self.root / package, tree / Path(package).name, copy_function=os.link)
            for file, content in candidate.sdk_files.items():
                if Path(file).is_relative_to(package):
                    target = tree / Path(file).relative_to(Path(package).parent)
                    target.unlink()  # it is a hard link to the start's file
                    target.write_bytes(content)
        return tree

    def _copy_tests(self, source: Path, tests: str) -> Path:
        settings = [str(parent / name) for parent in Path(tests).parents for name in _PYTEST_FILES]
        self._copy(source, [tests, *settings], self.tests_root)
        return self.tests_root / tests

    @property
    def tests_root(self) -> Path:
        return self._folder / "tests"

    def _copy(self, source: Path, paths: Sequence[str], destination: Path) -> None:
        def private_or_dangling(folder: str, names: list[str]) -> list[str]:
            targets = {name: Path(folder, name).resolve() for name in names}
            return [name for name, target in targets.items() if target in self.private_paths or not target.exists()]

        for path in paths:
            (destination / path).parent.mkdir(parents=True, exist_ok=True)
            try:
                if (source / path).is_dir():
                    shutil.copytree(source / path, destination / path, ignore=private_or_dangling, dirs_exist_ok=True)
                elif (source / path).is_file():
                    shutil.copy2(source / path, destination / path)
            except OSError as error:
                raise InputError(f"cannot be copied: {error}", file=source / path) from None


def _private_paths(workspace: Workspace, repository: Repository) -> tuple[Path, ...]:
    """Whatever holds answers: the suite, past runs, git's copies of both, and the examples that we ship."""
    examples = find_spec(f"{skilltune.__name__}_examples")
    shipped = examples.submodule_search_locations or [] if examples else []
    return (workspace.tasks_file, workspace.runs, repository.git_folder, *(Path(path).resolve() for path in shipped))
