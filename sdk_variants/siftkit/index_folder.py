"""The folder that a saved index is kept in."""

import glob
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import tantivy

MANIFEST, KEYWORDS, VECTORS, FILES = "siftkit.json", "keywords", "vectors.f32", "files.json"
# Where the command keeps a folder's index, unless it is told otherwise.
BESIDE_FILES = ".siftkit-index"
FORMAT = 2

_READABLE_FORMATS = (1, FORMAT)
_LOCK = "siftkit-build.lock"


@contextmanager
def building(folder: Path, settings: dict[str, Any]) -> Iterator[Path]:
    """Yield a new folder that takes the place of `folder` once it is whole, so that a failed build loses nothing.

    The block may add to the settings.
    """
    if folder.exists():
        names = {path.name for path in folder.iterdir()}
        if names and not {MANIFEST} <= names <= {MANIFEST, KEYWORDS, VECTORS, FILES, ".gitignore"}:
            raise FileExistsError(f"{folder} holds files that are not an index; save it in a new or empty folder")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _scratch(folder) as scratch:
        new = scratch / "new"
        (new / KEYWORDS).mkdir(parents=True)
        if folder.name == BESIDE_FILES:
            (new / ".gitignore").write_text("*\n", encoding="utf-8")
        yield new
        (new / MANIFEST).write_text(json.dumps({"format": FORMAT, **settings}), encoding="utf-8")
        # tantivy makes these readable by their owner alone.
        for path in (new / KEYWORDS).glob("*.json"):
            shutil.copymode(new / MANIFEST, path)
        if folder.exists():
            shutil.rmtree(_set_aside(folder), ignore_errors=True)
            folder.rename(_set_aside(folder))
        new.rename(folder)
        shutil.rmtree(_set_aside(folder), ignore_errors=True)


def locate(folder: Path) -> Path:
    """Return where the index is: in the folder, beside its files, or set aside by a build that stopped at the end."""
    places = (folder, _set_aside(folder), folder / BESIDE_FILES, _set_aside(folder / BESIDE_FILES))
    return next((place for place in places if (place / MANIFEST).is_file()), folder)


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder beside an index, after removing those that killed builds left there."""
    from filelock import FileLock

    prefix = f".{folder.name}-"
    for lock in list(folder.parent.glob(f"{glob.escape(prefix)}*/{_LOCK}")):
        # A build that is still going holds its lock, and the timeout is an OSError.
        with suppress(OSError), FileLock(lock, timeout=0):
            shutil.rmtree(lock.parent)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=folder.parent) as scratch, FileLock(Path(scratch, _LOCK)):
        yield Path(scratch)


def _set_aside(folder: Path) -> Path:
    return folder.parent / f".{folder.name}.replaced"


def read_settings(folder: Path) -> dict[str, Any]:
    """Return what `building` was given."""
    try:
        settings = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    except (FileNotFoundError, NotADirectoryError):
        cure = "build one with `siftkit index FOLDER` or Index(documents, path=...)"
        raise FileNotFoundError(f"no index in {folder}; {cure}") from None
    except ValueError:
        settings = None
    if not isinstance(settings, dict) or settings.get("format") not in _READABLE_FORMATS:
        raise ValueError(f"the index in {folder} is damaged or from another version of siftkit; build it again")
    return settings


def map_vectors(folder: Path) -> mmap | None:
    """Return the stored vectors without reading them, or None if there are none."""
    path = folder / VECTORS
    if not path.exists() or not path.stat().st_size:
        return None
    with path.open("rb") as file:
        return mmap(file.fileno(), 0, access=ACCESS_READ)


@contextmanager
def opening(folder: Path) -> Iterator[tantivy.Index]:
    """Yield the keyword index. A searcher that is made inside the block stays good after it."""
    try:
        index = tantivy.Index.open(str(folder / KEYWORDS))
    except ValueError:
        pass
    else:
        yield index
        return
    # tantivy takes a lock file even to read, so a folder that cannot be written is opened through links to its files.
    with tempfile.TemporaryDirectory(prefix="siftkit-") as links:
        try:
            for path in (folder / KEYWORDS).iterdir():
                if path.suffix != ".lock":
                    Path(links, path.name).symlink_to(path)
            index = tantivy.Index.open(links)
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot read the index in {folder}: {error}") from None
        yield index
