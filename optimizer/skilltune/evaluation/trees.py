"""The folders that a candidate's sandbox reads: its packages, and its skill's other files."""

import os
import shutil
import threading
from collections.abc import Callable, Hashable
from pathlib import Path

from skilltune.skill import CLIENT_FOLDERS, SKILL_FILES, Candidate, Start

# A package may carry a published skill, which would stand in for the one being measured.
_INSTALLED_SKILLS = shutil.ignore_patterns(*CLIENT_FOLDERS)


class Trees:
    def __init__(self, start: Start, root: Path, folder: Path) -> None:
        """`root` holds the start's files, and the trees are made in `folder`."""
        self._start = start
        self._root = root
        self._folder = folder
        self._trees: dict[Hashable, Path] = {}
        self._lock = threading.Lock()

    def sdk(self, candidate: Candidate) -> Path:
        """A folder that holds the candidate's packages and nothing else."""
        key = ("sdk", *sorted(candidate.sdk_files.items()))
        return self._tree(key, lambda tree: self._lay_out_sdk(candidate, tree))

    def write_skill(self, candidate: Candidate, folder: Path) -> None:
        """As a client would get it."""
        self._lay_out_companions(candidate, folder, shutil.copy)
        _write(folder / SKILL_FILES[-1], candidate.skill.encode())

    def companions(self, candidate: Candidate) -> Path:
        changed = tuple(candidate.skill_files.get(self._start.workspace_path(name)) for name in candidate.companions)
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
        for package in self._start.sdk.packages:
            shutil.copytree(
                self._root / package, tree / Path(package).name, copy_function=os.link, ignore=_INSTALLED_SKILLS
            )
            for file, content in candidate.sdk_files.items():
                if Path(file).is_relative_to(package):
                    _write(tree / Path(file).relative_to(Path(package).parent), content)

    def _lay_out_companions(self, candidate: Candidate, tree: Path, copy: Callable[[Path, Path], object]) -> None:
        for name in candidate.companions:
            path = self._start.workspace_path(name)
            if path in candidate.skill_files:
                _write(tree / name, candidate.skill_files[path])
            else:
                (tree / name).parent.mkdir(parents=True, exist_ok=True)
                copy((self._root / path).resolve(), tree / name)


def _write(path: Path, content: bytes | None) -> None:
    path.unlink(missing_ok=True)  # it may be a hard link to the start's file
    if content is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o755 if content.startswith(b"#!") else 0o644)
