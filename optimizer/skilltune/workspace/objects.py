"""Reads single files out of git's commits and trees."""

import os
import posixpath
from pathlib import Path
from typing import NamedTuple

from skilltune.workspace.git import FILE, SCRIPT
from skilltune.workspace.repository import Repository


class Blob(NamedTuple):
    """A file's content in git, and its mode."""

    id: str
    is_executable: bool | None  # None where git is told not to trust modes


class ObjectReader(Repository):
    """A repository whose commits can be read file by file."""

    def changed_paths(self, old: str | None, new: str) -> list[str]:
        """The paths that differ between two commits or trees. None stands for no files at all."""
        old = old or self._run("hash-object", "-t", "tree", os.devnull)
        return self._list("diff-tree", "-r", "--name-only", "--no-renames", "--relative", old, new)

    def content_at(self, commit: str, path: str) -> bytes | None:
        """A file's content in a commit, for searching only: a last line end is lost."""
        text = self._try("cat-file", "blob", f"{commit}:./{path}")
        return None if text is None else os.fsencode(text)

    def blobs_at(self, commit: str, folder: str) -> dict[str, Blob]:
        """The plain files below a folder, by their paths in it. Links and submodules are left out."""
        has_modes = self._heeds_file_modes()
        blobs = {}
        for entry in self._list("ls-tree", "-r", commit, "--", folder):
            facts, path = entry.split("\t", 1)
            mode, _, blob = facts.split()
            if mode in (FILE, SCRIPT):
                blobs[posixpath.relpath(path, folder)] = Blob(blob, mode == SCRIPT if has_modes else None)
        return blobs

    def is_blob(self, file: Path, blob: Blob, path: str) -> bool:
        """Whether the file has the blob's content, as it is or as `git add` would convert it at that path."""
        return any(
            self._run("hash-object", how, "--", str(file)) == blob.id for how in (f"--path={path}", "--no-filters")
        )
