"""A private copy of the skill and the SDK, from which each candidate's sandbox is set up.

The copy is taken once, so the user may go on editing during a run.
"""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Hashable
from pathlib import Path

from skilltune.evaluation.copies import Copier
from skilltune.evaluation.rival import as_candidate, read_if_there
from skilltune.sandbox import Limits, Policy, Sandbox, Session, choose_sandbox
from skilltune.skill import CLIENT_FOLDERS, SKILL_FILES, Candidate, Start
from skilltune.tasks import Task
from skilltune.workspace import Repository, Workspace

# Settings that a package's tests rely on, when they lie above the tests' own folder.
_PYTEST_FILES = ("conftest.py", "pytest.ini")
# A package may carry a published skill, which would stand in for the one being measured.
_INSTALLED_SKILLS = shutil.ignore_patterns(*CLIENT_FOLDERS)


class Stage:
    def __init__(self, workspace: Workspace, repository: Repository, *, ref: str | None = None) -> None:
        settings = workspace.config.sandbox
        self._copier = Copier(workspace, repository)
        self.private_paths = self._copier.private_paths
        self.tuned_paths = self._copier.tuned_paths
        self._policy = Policy(
            python=workspace.sandbox_python,
            read=workspace.sandbox_read,
            hide=self.private_paths,
            env=workspace.sandbox_env,
            limits=Limits.model_validate(settings.model_dump(include=set(Limits.model_fields))),
        )
        self._scratch = tempfile.TemporaryDirectory(prefix="skilltune-")
        self._folder = Path(self._scratch.name).resolve()
        self._trees: dict[Hashable, Path] = {}
        self._lock = threading.Lock()
        self.root = self._folder / "start"
        self.tests_root = self._folder / "tests"
        self.start = self._copier.take(ref, self.root)
        self._rivals: dict[str, Start] = {}
        self.tests = workspace.sdk_tests and self._copy_tests(workspace.sdk_tests)
        self.sandbox: Sandbox = choose_sandbox(settings.backend)

    def rival(self, ref: str | None, reason: str) -> Candidate:
        """The version at a ref, or else in the working tree, as a candidate."""
        root = Path(tempfile.mkdtemp(dir=self._folder), "rival")
        version = self._copier.take(ref, root)
        candidate = as_candidate(self.start, self.root, version, root, reason)
        self._rivals[candidate.id] = version
        return candidate

    def version_of(self, candidate: Candidate) -> Start:
        """Whose SDK the candidate has, docstrings aside."""
        return self._rivals.get(candidate.id, self.start)

    def original(self, path: str) -> bytes | None:
        return read_if_there(self.root / path)

    def policy(self, candidate: Candidate) -> Policy:
        read = (*self._policy.read, *([self._companion_tree(candidate)] if candidate.companions else ()))
        return self._policy.model_copy(update={"import_paths": (self.sdk_tree(candidate),), "read": read})

    def session(self, candidate: Candidate, task: Task | None = None) -> Session:
        files, watch = (task.files, (*task.uses, *task.forbid)) if task else ({}, ())
        links = {name: self._companion_tree(candidate) / name for name in candidate.companions}
        return Session(self.sandbox, self.policy(candidate), files=files, links=links, watch=watch)

    def sdk_tree(self, candidate: Candidate) -> Path:
        """A folder that holds the candidate's packages and nothing else."""
        return self._tree(
            ("sdk", *sorted(candidate.sdk_files.items())), lambda tree: self._lay_out_sdk(candidate, tree)
        )

    def write_skill(self, candidate: Candidate, folder: Path) -> None:
        """As a client would get it."""
        self._lay_out_companions(candidate, folder, shutil.copy)
        _write(folder / SKILL_FILES[-1], candidate.skill.encode())

    def close(self) -> None:
        self._scratch.cleanup()

    def _companion_tree(self, candidate: Candidate) -> Path:
        changed = tuple(candidate.skill_files.get(self.start.workspace_path(name)) for name in candidate.companions)
        key = ("skill", candidate.companions, changed)
        return self._tree(key, lambda tree: self._lay_out_companions(candidate, tree, os.link))

    def _tree(self, key: Hashable, lay_out: Callable[[Path], None]) -> Path:
        with self._lock:
            if key not in self._trees:
                tree = self._folder / f"tree-{len(self._trees)}"
                tree.mkdir()
                lay_out(tree)
                self._trees[key] = tree
            return self._trees[key]

    def _lay_out_sdk(self, candidate: Candidate, tree: Path) -> None:
        for package in self.start.sdk.packages:
            shutil.copytree(
                self.root / package, tree / Path(package).name, copy_function=os.link, ignore=_INSTALLED_SKILLS
            )
            for file, content in candidate.sdk_files.items():
                if Path(file).is_relative_to(package):
                    _write(tree / Path(file).relative_to(Path(package).parent), content)

    def _lay_out_companions(self, candidate: Candidate, tree: Path, copy: Callable[[Path, Path], object]) -> None:
        for name in candidate.companions:
            path = self.start.workspace_path(name)
            if path in candidate.skill_files:
                _write(tree / name, candidate.skill_files[path])
            else:
                (tree / name).parent.mkdir(parents=True, exist_ok=True)
                copy((self.root / path).resolve(), tree / name)

    def _copy_tests(self, tests: str) -> Path:
        settings = [str(parent / name) for parent in Path(tests).parents for name in _PYTEST_FILES]
        self._copier.copy([tests, *settings], self.tests_root)
        return self.tests_root / tests


def _write(path: Path, content: bytes | None) -> None:
    path.unlink(missing_ok=True)  # it may be a hard link to the start's file
    if content is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o755 if content.startswith(b"#!") else 0o644)
