"""The folders that a candidate's sandbox reads: its packages, and its skill's other files."""

import os
import shutil
import threading
import uuid
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path

from skilltune.environment.sdk_trees import SdkTrees, write_file
from skilltune.skill import SKILL_FILES, Candidate, Start


class Trees:
    def __init__(self, start: Start, root: Path, folder: Path, python: Path) -> None:
        """`root` holds the start's files, the trees are made in `folder`, and `python` will import from them."""
        self._start = start
        self._root = root
        self._folder = folder
        self._trees: dict[Hashable, Path] = {}
        self._generated: dict[bytes, Path] = {}
        self._sdk_trees = SdkTrees(start.sdk, root, folder / "packages", python)
        self.shared = self._sdk_trees.shared  # must be readable wherever a candidate's packages are
        self._lock = threading.Lock()

    def sdk(self, candidate: Candidate, tests: Mapping[str, bytes] | None = None) -> Path:
        """A folder that holds the candidate's packages and nothing else. `tests` are files to put back into them."""
        files = {**(tests or {}), **candidate.sdk_files}
        key = ("sdk", *sorted(files.items()))
        return self._tree(key, lambda tree: self._sdk_trees.lay_out(files, candidate.executable, tree))

    def write_skill(self, candidate: Candidate, folder: Path) -> None:
        """As a client would get it."""
        self._lay_out_companions(candidate, folder, shutil.copy)
        write_file(folder / SKILL_FILES[-1], candidate.skill.encode())

    def companions(self, candidate: Candidate) -> Path:
        changed = tuple(candidate.skill_files.get(self._start.workspace_path(name)) for name in candidate.companions)
        key = ("skill", candidate.companions, changed, *candidate.references.values())
        return self._tree(key, lambda tree: self._lay_out_companions(candidate, tree, os.link))

    def companion_files(self, candidate: Candidate) -> dict[str, Path]:
        """Where each of the skill's other files is, by its name in the skill's folder."""
        tree = self.companions(candidate)
        return {name: tree / name for name in candidate.companions}

    def _tree(self, key: Hashable, lay_out: Callable[[Path], None]) -> Path:
        with self._lock:
            if key not in self._trees:
                tree = self._folder / f"tree-{len(self._trees)}"
                tree.mkdir()
                lay_out(tree)
                self._trees[key] = tree
            return self._trees[key]

    def _lay_out_companions(self, candidate: Candidate, tree: Path, copy: Callable[[Path, Path], object]) -> None:
        for name in candidate.companions:
            path = self._start.workspace_path(name)
            if path in candidate.skill_files:
                write_file(tree / name, candidate.skill_files[path], candidate.executable.get(path, False))
            else:
                generated = candidate.references.get(name)
                (tree / name).parent.mkdir(parents=True, exist_ok=True)
                copy(self._generated_file(generated) if generated else (self._root / path).resolve(), tree / name)

    def _generated_file(self, content: bytes) -> Path:
        """Candidates share all but the few pages that their edits change."""
        if content not in self._generated:
            path = self._folder / "generated" / str(uuid.uuid4())
            write_file(path, content)
            self._generated[content] = path
        return self._generated[content]
