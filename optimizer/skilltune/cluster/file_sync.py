"""Sends folders to workers. Each file is a blob named by its content, so that a worker gets it once."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Literal

from skilltune.errors import InputError

MOST_FILES = 50_000
MOST_BYTES = 2 * 1024**3
BATCH_BYTES = 4 * 1024**2  # Dask warns of a task over 10 MB
_EXECUTABLE = "x"

Manifest = dict[str, tuple[Literal["folder", "file", "link"], str]]
"""By relative path, outermost first. A file has the name of its blob, and a link its target."""
Blobs = Mapping[str, Path | bytes]
Batch = list[tuple[str, bytes]]


class ManifestBuilder:
    """Lists a folder as a manifest and its blobs, without the hidden paths."""

    def __init__(self, hidden: Collection[Path]) -> None:
        self._hidden = {path.resolve() for path in hidden}
        # Candidates' folders are mostly hard links to the same files.
        self._digests: dict[tuple[int, ...], str] = {}

    def build(self, root: Path) -> tuple[Manifest, Blobs]:
        manifest: Manifest = {}
        blobs = {}
        for path in self._within_limits(root):
            place = path.relative_to(root).as_posix()
            if path.is_symlink():
                target = path.readlink()
                # Relative, to lead to the worker's copy of its target.
                manifest[place] = "link", os.path.relpath(target, path.parent) if target.is_absolute() else str(target)
            elif path.is_dir():
                manifest[place] = "folder", ""
            elif path.is_file():
                blobs[blob := self._blob(path)] = path
                manifest[place] = "file", blob
        return manifest, blobs

    def _within_limits(self, root: Path) -> list[Path]:
        paths, size = list[Path](), 0
        for path in self._walk(root):
            paths.append(path)
            size += path.lstat().st_size
            if len(paths) > MOST_FILES or size > MOST_BYTES:
                limits = f"{MOST_FILES:,} files or {MOST_BYTES / 1024**3:g} GB"
                raise InputError(f"has over {limits}, which is too much to send to a cluster's workers", file=root)
        return paths

    def _walk(self, path: Path) -> Iterator[Path]:
        if path not in self._hidden:
            yield path
            if path.is_dir() and not path.is_symlink():
                for child in path.iterdir():
                    yield from self._walk(child)

    def _blob(self, file: Path) -> str:
        status = file.stat()
        identity = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
        if identity not in self._digests:
            with file.open("rb") as content:
                self._digests[identity] = hashlib.file_digest(content, "sha256").hexdigest()
        return self._digests[identity] + (_EXECUTABLE if status.st_mode & 0o100 else "")


def blob_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def batches(blobs: Blobs) -> Iterator[Batch]:
    """Groups blobs into messages. A large one is cut into pieces, which come in order."""
    batch: Batch = []
    room = BATCH_BYTES
    for blob, source in blobs.items():
        with source.open("rb") if isinstance(source, Path) else BytesIO(source) as content:
            while len(piece := content.read(room)) == room:
                yield [*batch, (blob, piece)]
                batch, room = [], BATCH_BYTES
        batch.append((blob, piece))
        room -= len(piece)
    if batch:
        yield batch


def store_batch(batch: Batch, store: Path) -> None:
    for blob, piece in batch:
        with (store / blob).open("ab") as file:
            file.write(piece)
        (store / blob).chmod(0o755 if blob.endswith(_EXECUTABLE) else 0o644)


def lay_out(manifest: Manifest, store: Path, root: Path) -> None:
    root.parent.mkdir(parents=True, exist_ok=True)
    for place, (kind, content) in manifest.items():
        path = root / place
        if os.path.lexists(path):  # one readable path lies inside another
            continue
        if kind == "folder":
            path.mkdir()
        elif kind == "link":
            path.symlink_to(content)
        else:
            try:
                path.hardlink_to(store / content)
            except OSError:  # too many links, or a file system with none
                shutil.copy(store / content, path)
