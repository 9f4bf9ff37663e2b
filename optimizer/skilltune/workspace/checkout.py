"""Lists the files of a working tree or a commit as git sees them, with those of its submodules."""

import os
import stat
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from skilltune.errors import InputError
from skilltune.workspace.git import FILE, SCRIPT, SUBMODULE, Git, IndexEntry

Status = Literal["tracked", "untracked", "ignored"]
_NOT_TRACKED: tuple[Status, ...] = ("untracked", "ignored")


class CheckoutFile(NamedTuple):
    """One file of a version. It may be a symbolic link."""

    source: Path  # where to read it: in the working tree, or in a scratch folder if only git has this content
    status: Status
    is_executable: bool


class Checkout(Git):
    """One working tree, with its own index and settings. Paths are relative to its top.

    `untracked_hidden` and `unwatched_changes` also work from a folder below the top.
    """

    def files(self, paths: Sequence[str], scratch: Path, commit: str | None = None) -> dict[str, CheckoutFile]:
        """The files at or below the paths: those of a commit, or else the working tree's, ignored ones included.

        Where git does not look at the working tree, the content is the index's. That holds for skip-worktree and
        assume-unchanged files, and outside a sparse checkout's cone.
        """
        within: dict[str, list[str]] = {}
        for path in paths:
            if nested := self.repository_around(path):
                within.setdefault(nested, []).append(os.path.relpath(path, nested))
        asked = [self.repository_around(path) or path for path in paths]
        (index, unwatched), changed = self.index(asked), self.changed(asked)
        heeds_modes = self._heeds_file_modes()
        files: dict[str, CheckoutFile] = {}
        stored: dict[str, IndexEntry] = {}
        for path, entry in (self.tree(commit, asked) if commit else index).items():
            is_current = not commit or (index.get(path) == entry and path not in changed)
            if entry.mode == SUBMODULE:
                if (self._folder / path / ".git").exists():
                    # An untracked file in a submodule is not reported, and matters if the skill or the SDK lies there.
                    wanted = entry.object if commit and (path in within or not is_current) else None
                    files |= self._nested_files(path, within.get(path), scratch, wanted, "tracked")
                elif index.get(path) != entry:
                    raise InputError(f"{commit:.12} has a submodule here that is not checked out", file=path)
            elif not is_current or path in unwatched:
                stored[path] = entry
            elif changed.get(path) != "D" and os.path.lexists(source := self._folder / path):
                is_script = _is_executable(source) if heeds_modes else entry.mode == SCRIPT
                files[path] = CheckoutFile(source, "tracked", is_script)
        for status in () if commit else _NOT_TRACKED:
            for path in self.others(asked, status):
                if path.endswith("/"):
                    files |= self._nested_files(path[:-1], within.get(path[:-1]), scratch, None, status)
                else:
                    source = self._folder / path
                    files[path] = CheckoutFile(
                        source, status, (heeds_modes or status == "ignored") and _is_executable(source)
                    )
        return files | dict(self._exported(stored, scratch))

    def repository_around(self, path: str) -> str | None:
        """The outermost submodule or other repository that is this path or holds it."""
        folders = [*reversed(PurePosixPath(path).parents), PurePosixPath(path)]
        return next((str(f) for f in folders if f.parts and os.path.lexists(self._folder / f / ".git")), None)

    def index(self, paths: Sequence[str]) -> tuple[dict[str, IndexEntry], set[str]]:
        """Its entries, and the paths for which git does not look at the working tree."""
        entries, unwatched = {}, set()
        for line in self._list("ls-files", "--stage", "-v", "--", *paths):
            fields, _, path = line.partition("\t")
            tag, mode, name, _ = fields.split()
            entries[path] = IndexEntry(mode, name)
            if tag == "S" or tag.islower():
                unwatched.add(path)
        return entries, unwatched

    def tree(self, commit: str, paths: Sequence[str]) -> dict[str, IndexEntry]:
        lines = (line.partition("\t") for line in self._list("ls-tree", "-r", commit, "--", *paths))
        return {path: IndexEntry(*fields.split()[::2]) for fields, _, path in lines}

    def changed(self, paths: Sequence[str]) -> dict[str, str]:
        """The letter of `git status` for each tracked path that differs from the index; "U" for a conflict."""
        lines = self._list("status", "--porcelain", "--no-renames", "--untracked-files=no", "--", *paths)
        return {line[3:]: "U" if "U" in line[:2] else line[1] for line in lines if line[1] != " "}

    def others(self, paths: Sequence[str], status: Status) -> list[str]:
        """The untracked or the ignored files. A repository among them is one path that ends in a slash."""
        options = ["--ignored"] if status == "ignored" else []
        return self._list("ls-files", "--others", "--exclude-standard", *options, "--", *paths)

    def untracked_hidden(self) -> set[Path]:
        """The hidden files that git does not track, ignored or not. A folder with no tracked file stands for all."""
        found: set[Path] = set()
        for checkout, tracked, others in self._with_nested():
            in_use = {step for path in tracked for step in PurePosixPath(path).parents}
            for path in map(PurePosixPath, filter(is_hidden, others)):
                steps = (*reversed(path.parents), path)
                found.add(checkout._folder / next(step for step in steps if is_hidden(step) and step not in in_use))
        return found

    def tracked_folders(self) -> set[Path]:
        """The folders that hold a tracked file, at any depth."""
        return {
            checkout._folder / folder
            for checkout, tracked, _ in self._with_nested()
            for path in tracked
            for folder in PurePosixPath(path).parents
        }

    def unwatched_changes(self) -> Iterator[Path]:
        """The skip-worktree and assume-unchanged files that differ from the index."""
        for checkout, tracked, _ in self._with_nested():
            for path in checkout.index(["."])[1]:
                file = checkout._folder / path
                if file.is_file() and checkout._run("hash-object", "--", path) != tracked[path].object:
                    yield file

    def _with_nested(self) -> Iterator[tuple["Checkout", dict[str, IndexEntry], list[str]]]:
        """This checkout and those inside it, each with its tracked and its other files. None outside a repository."""
        if self._try("rev-parse", "--show-toplevel") is not None:
            tracked, others = self.index(["."])[0], self._list("ls-files", "--others")
            yield self, tracked, others
            submodules = (path for path, entry in tracked.items() if entry.mode == SUBMODULE)
            for folder in (*submodules, *(path for path in others if path.endswith("/"))):
                if os.path.lexists(self._folder / folder / ".git") and folder != "./":
                    yield from self._nested(folder)._with_nested()

    def _nested(self, folder: str) -> "Checkout":
        own = self._run("rev-parse", "--local-env-vars").split()  # they are set where a hook has started us
        return Checkout(self._folder / folder, {k: v for k, v in self._environment.items() if k not in own})

    def _nested_files(
        self, folder: str, paths: Sequence[str] | None, scratch: Path, commit: str | None, status: Status
    ) -> dict[str, CheckoutFile]:
        """The files of a repository in a `folder` of this `status`. `paths` are given if the skill or SDK is in it."""
        nested = self._nested(folder)
        if commit and nested._try("cat-file", "-e", f"{commit}^{{commit}}") is None:
            raise InputError(f"this submodule lacks its commit {commit:.12}; run `git fetch` in it", file=folder)
        files = nested.files(paths or ["."], scratch, commit)
        if not paths:  # no commit of ours could hold what the submodule does not track
            files = {p: f._replace(status=status if f.status == "tracked" else "ignored") for p, f in files.items()}
        return {f"{folder}/{path}": file for path, file in files.items()}

    def _exported(self, entries: Mapping[str, IndexEntry], scratch: Path) -> Iterator[tuple[str, CheckoutFile]]:
        """Writes entries to `scratch`, with LF where the working tree has it, or autocrlf would change every line."""
        with_lf = {path for path, entry in entries.items() if entry.mode in (FILE, SCRIPT) and self._has_lf(path)}
        for paths, settings in ((with_lf, ("core.autocrlf=input", "core.eol=lf")), (entries.keys() - with_lf, ())):
            if paths:
                folder = Path(tempfile.mkdtemp(dir=scratch))
                with self._private_index(None):
                    self._put_in_index({path: entries[path] for path in paths})
                    self._run("checkout-index", "--all", f"--prefix={folder}/", settings=settings)
                yield from (
                    (path, CheckoutFile(folder / path, "tracked", entries[path].mode == SCRIPT)) for path in paths
                )

    def _has_lf(self, path: str) -> bool:
        file = self._folder / path
        return file.is_file() and b"\r\n" not in file.read_bytes()


def is_hidden(path: str | PurePosixPath, below: str | PurePosixPath = "") -> bool:
    """Whether a name in the path begins with a dot. Those that lead to the folder `below` do not count."""
    return any(name.startswith(".") for name in PurePosixPath(path).relative_to(below).parts)


def _is_executable(file: Path) -> bool:
    return bool(file.lstat().st_mode & stat.S_IXUSR)
