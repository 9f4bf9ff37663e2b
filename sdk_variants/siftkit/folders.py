"""Reading a folder's files as documents, and telling which have changed since it was last read."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import ignore

from siftkit.documents import complete
from siftkit.hits import Hit
from siftkit.index_folder import MANIFEST
from siftkit.passages import cut
from siftkit.readers import MOST_BYTES, UnreadableError, read
from siftkit.readers.page import check_size
from siftkit.secret_files import why_secret

# Wraps the names of the files to read, as tqdm does.
Progress = Callable[[list[str]], Iterable[str]]


class File(NamedTuple):
    """What an index remembers of a file."""

    # None if the file could not be opened, so that it is tried again.
    digest: str | None
    # The rows that its passages have.
    start: int
    stop: int
    fault: str | None


class Folder:
    """The files of a folder, set against those that an index holds."""

    def __init__(self, root: Path, known: Mapping[str, File]) -> None:
        if (root / MANIFEST).exists():
            raise ValueError(f"{root} is a saved index; open it with Index.open")
        self._root = root
        names, faults = _walk(root, parents=True)
        # Whoever names a folder wants it read, even if a .gitignore above it leaves all of it out.
        if _is_wholly_ignored(root) and not names:
            names, faults = _walk(root, parents=False)
        self._names = set(names)
        self.files = {name: known[name] for name in names if name in known and self._is_same(name, known[name])}
        self.changed = [name for name in names if name not in self.files]
        self.outdated = {name: file for name, file in known.items() if name not in self.files}
        self.files.update({fault: File(None, 0, 0, "it cannot be listed") for fault in faults})

    def read(self, *, passages: bool, progress: Progress) -> Iterator[Hit]:
        """Yield the hits of the new and edited files, and add those to `files`, with rows after all the others."""
        row = self.next_row
        for name in progress(self.changed):
            digest, hits = None, []
            try:
                data = self._bytes_of(name)
                digest = hashlib.sha256(data).hexdigest()
                page = read(data, name)
            except (UnreadableError, OSError) as error:
                fault: str | None = getattr(error, "strerror", None) or str(error)
            else:
                url = (self._root / name).as_uri()
                document = complete({"url": url, "title": name, **page.fields, "text": page.text, "path": name})
                hits, fault = list(cut(document, page)) if passages else [document], page.fault
            self.files[name] = File(digest, row, row + len(hits), fault)
            row += len(hits)
            yield from hits

    @property
    def next_row(self) -> int:
        return max((file.stop for file in self.files.values()), default=0)

    def _is_same(self, name: str, file: File) -> bool:
        # Times would miss a copy that keeps them, and take a fresh checkout for all new.
        try:
            return hashlib.sha256(self._bytes_of(name)).hexdigest() == file.digest
        except (UnreadableError, OSError):
            return False

    def _bytes_of(self, name: str) -> bytes:
        path = self._root / name
        if path.is_dir():
            raise UnreadableError("it is a link to a folder, and those are not followed")
        # Opening a named pipe would wait for ever.
        if not path.is_file():
            raise UnreadableError("it is a broken link, or not an ordinary file")
        if path.is_symlink() and self._is_left_out(path.resolve()):
            raise UnreadableError("it is a link to a hidden or ignored file")
        check_size(path.stat().st_size, MOST_BYTES)
        data = path.read_bytes()
        if why := why_secret(name, data) or (path.is_symlink() and why_secret(path.resolve().as_posix(), data)):
            raise UnreadableError(why)
        return data

    def _is_left_out(self, target: Path) -> bool:
        if target.is_relative_to(self._root):
            return target.relative_to(self._root).as_posix() not in self._names
        return _is_hidden(target.relative_to(os.path.commonpath([target, self._root])))


def _walk(root: Path, *, parents: bool) -> tuple[list[str], list[str]]:
    """Return the files that are not hidden, ignored or in a saved index, and the folders that cannot be listed."""
    walk = ignore.WalkBuilder(root).require_git(False).git_global(False).parents(parents).build()
    paths, closed = [], []
    while True:
        try:
            path = next(walk).path()
        except StopIteration:
            break
        except (ignore.Error, ignore.IOError):  # A folder that cannot be listed, noted below, or a bad pattern.
            continue
        # A pattern such as `!.*` makes the walk yield these, and with them .git/config.
        if _is_hidden(path.relative_to(root)):
            continue
        # In a folder that cannot be entered, even asking what a file is would raise.
        if not os.access(path, os.F_OK) or path.is_symlink() or not path.is_dir():
            paths.append(path.relative_to(root))
        elif not os.access(path, os.R_OK):
            closed.append(path.relative_to(root).as_posix())
        else:
            _patterns_in(path)
    indexes = {path.parent for path in paths if path.name == MANIFEST}
    return sorted(path.as_posix() for path in paths if indexes.isdisjoint(path.parents)), closed


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _is_wholly_ignored(root: Path) -> bool:
    """Tell whether a pattern above a folder, such as `data/*`, leaves out its files whatever their names."""
    return any(
        fnmatchcase(f"{top}{root.relative_to(parent).as_posix()}/\0", pattern)
        for parent in root.parents
        for pattern in _patterns_in(parent)
        for top in ("", "/")
    )


def _patterns_in(folder: Path) -> list[str]:
    """Return a folder's ignore patterns. Raise at a byte that is not UTF-8, after which the walk would obey none."""
    patterns: list[str] = []
    for path in filter(os.path.isfile, (folder / ".gitignore", folder / ".ignore")):
        try:
            patterns.extend(line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines())
        except UnicodeError:
            raise ValueError(f"cannot tell what {path} leaves out; save it as UTF-8") from None
    return patterns
