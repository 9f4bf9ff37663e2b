"""Writes the folders that a candidate's sandbox reads: its packages, and its skill's other files."""

import os
import secrets
import shutil
import threading
import uuid
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path

from skilltune.environment.package_layout import PackageLayout, write_file
from skilltune.skill import SKILL_FILES, Candidate, Start


class CandidateFiles:
    """Makes each folder when it is first asked for. Candidates with the same files share one."""

    def __init__(self, start: Start, root: Path, scratch: Path, python: Path) -> None:
        """`root` holds the start's files, the folders are made in `scratch`, and `python` will import from them."""
        self._start = start
        self._root = root
        self._scratch = scratch
        self._folders: dict[Hashable, Path] = {}
        self._generated: dict[bytes, Path] = {}
        self._packages = PackageLayout(start.sdk, root, scratch / "packages", python)
        self.shared = self._packages.shared  # must be readable wherever a candidate's packages are
        self._lock = threading.Lock()

    def sdk_folder(self, candidate: Candidate, tests: Mapping[str, bytes] | None = None) -> Path:
        """A folder that holds the candidate's packages and nothing else. `tests` are files to put back into them."""
        files = {**(tests or {}), **candidate.sdk_files}
        key = ("sdk", *sorted(files.items()))
        return self._folder(key, lambda folder: self._packages.lay_out(files, candidate.executable, folder))

    def write_skill(self, candidate: Candidate, folder: Path) -> None:
        """Writes the skill's folder as a client would get it."""
        self._lay_out_resources(candidate, folder, shutil.copy)
        write_file(folder / SKILL_FILES[-1], candidate.skill.encode())

    def resources_folder(self, candidate: Candidate) -> Path:
        """A folder that holds the skill's other files."""
        changed = tuple(candidate.skill_files.get(self._start.workspace_path(name)) for name in candidate.resources)
        key = ("skill", candidate.resources, changed, *candidate.references.values())
        return self._folder(key, lambda folder: self._lay_out_resources(candidate, folder, os.link))

    def resource_files(self, candidate: Candidate) -> dict[str, Path]:
        """Where each of the skill's other files is, by its name in the skill's folder."""
        folder = self.resources_folder(candidate)
        return {name: folder / name for name in candidate.resources}

    def _folder(self, key: Hashable, lay_out: Callable[[Path], None]) -> Path:
        with self._lock:
            if key not in self._folders:
                # An agent sees this name in `help()`, and a number in order would tell it which is the start's.
                folder = self._scratch / f"tree-{secrets.randbelow(10**12):012}"
                folder.mkdir()
                lay_out(folder)
                self._folders[key] = folder
            return self._folders[key]

    def _lay_out_resources(self, candidate: Candidate, folder: Path, copy: Callable[[Path, Path], object]) -> None:
        for name in candidate.resources:
            path = self._start.workspace_path(name)
            if path in candidate.skill_files:
                is_executable = candidate.executable.get(path, os.access(self._root / path, os.X_OK))
                write_file(folder / name, candidate.skill_files[path], is_executable)
            else:
                generated = candidate.references.get(name)
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                copy(self._generated_file(generated) if generated else (self._root / path).resolve(), folder / name)

    def _generated_file(self, content: bytes) -> Path:
        """One file for each content, since candidates share all but the few pages that their edits change."""
        if content not in self._generated:
            path = self._scratch / "generated" / str(uuid.uuid4())
            write_file(path, content)
            self._generated[content] = path
        return self._generated[content]
