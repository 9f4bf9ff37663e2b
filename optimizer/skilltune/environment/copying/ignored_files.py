"""Tells the git-ignored files that a build left in a package from those that hold keys or private data."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

from skilltune.environment.copying.source_names import imported_names, quoted_names
from skilltune.privacy import find_in_file
from skilltune.sdk.transforms import is_generated
from skilltune.workspace import CheckoutFile

_LIBRARY = re.compile(r".*\.(so(\.\d+)*|pyd|dylib|dll)|py\.typed")
_SOURCE = (".py", ".pyi")
_PRIVATE_WORDS = {"secret", "credential", "cred", "password", "passwd", "private", "local", "env", "pem", "p12", "pfx"}
_SETTINGS_WORDS = {"setting", "config", "conf", "cfg", "ini", "key", "apikey", "token", "auth", "account"}
_SCANNED_BYTES = 1_000_000  # of each file; a model's weights would take minutes


def needed_ignored(
    ignored: Mapping[str, CheckoutFile], others: Mapping[str, CheckoutFile], roots: Sequence[str]
) -> dict[str, CheckoutFile]:
    """Compiled libraries, generated modules, and the files that the source names, unless they seem private.

    `others` are the files that git does not ignore, and `roots` the packages or the tests that hold both kinds.
    """
    needed = {path: file for path, file in ignored.items() if _LIBRARY.fullmatch(PurePosixPath(path).name)}
    mixed = {folder for path in others for folder in PurePosixPath(path).parents}
    ignored_roots = [root for root in map(PurePosixPath, roots) if root not in mixed]
    waiting = [
        _IgnoredFile.at(path, file, mixed, ignored_roots) for path, file in ignored.items() if path not in needed
    ]
    named = {PurePosixPath(path).name.partition(".")[0] for path in needed}  # a library may have a stub
    new = dict(others)
    while waiting:
        for source in (file.source.read_bytes() for path, file in new.items() if path.endswith(_SOURCE)):
            quoted = quoted_names(source)
            named |= imported_names(source) | quoted | {name.rpartition(".")[2] for name in quoted}
        wanted = {each.path: each for each in waiting if each.is_wanted(named)}
        waiting = [each for each in waiting if each.path not in wanted]
        if not (new := {path: each.file for path, each in wanted.items() if not each.seems_private()}):
            break
        needed |= new
    return needed


class _IgnoredFile(NamedTuple):
    """A file that git ignores, with the names by which the SDK's source might reach it."""

    path: str
    file: CheckoutFile
    names: tuple[str, ...]  # of the folders around it that are ignored as a whole, outermost first, and its own
    is_in_ignored_root: bool

    @classmethod
    def at(cls, path: str, file: CheckoutFile, mixed: set[PurePosixPath], ignored_roots: list[PurePosixPath]) -> Self:
        place = PurePosixPath(path)
        root = next(filter(place.is_relative_to, ignored_roots), None)
        folders = [f for f in reversed(place.parents) if (root in f.parents if root else f not in mixed)]
        return cls(path, file, tuple(step.name for step in (*folders, place)), root is not None)

    def is_wanted(self, named: set[str]) -> bool:
        if not self.path.endswith(_SOURCE):
            return not named.isdisjoint(self.names)
        outermost = self.names[0].partition(".")[0]
        return self.is_in_ignored_root or outermost in named or self._is_built()

    def seems_private(self) -> bool:
        """Judges by content and name. A generated package may well have an auth.py, so there the folder's counts."""
        if not self.path.endswith(_SOURCE):
            names = (*self.names, self.file.source.name)  # the last differs for a link
            return _has_word(names, _PRIVATE_WORDS | _SETTINGS_WORDS) or bool(find_in_file(_start_of(self.file)))
        # A build writes _config.py and __config__.py, and a person config.py.
        words = _PRIVATE_WORDS if self._is_built() else _PRIVATE_WORDS | _SETTINGS_WORDS
        if _has_word(self.names[:1], words) and not (self.is_in_ignored_root or is_generated(_start_of(self.file))):
            return True
        return holds_a_key(self.file)

    def _is_built(self) -> bool:
        return self.names[0].startswith("_") or is_generated(_start_of(self.file))


def is_metadata(path: Path) -> bool:
    """Whether a hidden file looks like what a data format keeps beside its data, as a search index or Zarr does."""
    if not path.is_file() or _has_word([path.name], _PRIVATE_WORDS | _SETTINGS_WORDS):
        return False
    with path.open("rb") as file:
        start = file.read(_SCANNED_BYTES)
    return not start or (start.startswith((b"{", b'["', b"[]")) and not find_in_file(start))


def holds_a_key(file: CheckoutFile) -> bool:
    return any(finding.is_key for finding in find_in_file(_start_of(file)))


def _start_of(file: CheckoutFile) -> bytes:
    with file.source.open("rb") as content:
        return content.read(_SCANNED_BYTES)


def _has_word(names: Sequence[str], words: set[str]) -> bool:
    return any(word.removesuffix("s") in words for word in re.findall(r"[a-z\d]+", " ".join(names).lower()))
