"""Building an index, in memory or in a folder, and bringing a saved one up to date."""

import io
import json
import shutil
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import tantivy

from siftkit.documents import Documents, read_documents
from siftkit.embedding import Embedder
from siftkit.hits import Hit
from siftkit.index_folder import FILES, FORMAT, KEYWORDS, VECTORS, building, locate, map_vectors, opening, read_settings
from siftkit.keyword_writer import TERMS_VERSION, write_keywords
from siftkit.keywords import Keywords
from siftkit.passages import cut_long

if TYPE_CHECKING:
    from siftkit.folders import File, Folder, Progress

# tantivy only marks a row as deleted, so its text stays on disk and in BM25's counts until the rest is written again.
# That is quick for a small index, and a large one waits until this share of it is stale.
_SMALL, _MOST_STALE = 10_000, 0.02


class Options(NamedTuple):
    """How an index is built. A saved one that was built another way is built again from nothing."""

    stem: str | None = None
    embedder: Embedder | None = None
    passages: bool = True


def build(documents: Documents, options: Options) -> tuple[tantivy.Index, bytes, dict[str, str]]:
    """Return the keyword index, the vectors, and the fault of each file that was not read in full."""
    hits, files = _read(documents, {}, options, iter)
    vectors = io.BytesIO()
    keywords = write_keywords(_embedding(hits, options.embedder, vectors), None, options.stem)
    return keywords, vectors.getvalue(), _faults(files)


def save(documents: Documents, folder: Path, options: Options, progress: "Progress" = iter) -> "Folder | None":
    """Build an index in a folder. Of a folder of files, read only those that changed, and return them all."""
    stem, embedder, passages = options
    root = _root(documents)
    settings: dict[str, Any] = {
        "stem": stem,
        "model": embedder if isinstance(embedder, str) else None,
        "function": callable(embedder),
        "passages": passages,
        "root": root and str(root),
        "terms": TERMS_VERSION,
    }
    with building(folder, settings) as new:
        known = _take_over(locate(folder), new, settings, embedder) if root else {}
        hits, files = _read(documents, known, options, progress)
        outdated = [range(file.start, file.stop) for file in files.outdated.values()] if files else []
        if embedder and outdated:
            from siftkit.neural.vectors import drop_vectors

            drop_vectors(new / VECTORS, _runs(known), outdated)
        runs = _runs(files.files) if files else []
        stale = sum(map(len, outdated)) + (read_settings(locate(folder)).get("stale", 0) if known else 0)
        left = sum(stop - start for start, stop in runs)
        kept: Iterable[tuple[int, Hit]] = ()
        if stale and (left <= _SMALL or stale > left * _MOST_STALE):
            kept, outdated, stale = _take_out(new, runs, stem), [], 0
        with (new / VECTORS).open("ab") as vectors:
            first_row = files.next_row if files else 0
            write_keywords(_embedding(hits, embedder, vectors), new / KEYWORDS, stem, first_row, outdated, kept)
        if files:
            (new / FILES).write_text(json.dumps(files.files), encoding="utf-8")
            settings.update(rows=_runs(files.files), stale=stale, skipped=_faults(files))
    return files


def _root(documents: Documents) -> Path | None:
    path = Path(documents).expanduser().resolve() if isinstance(documents, str | PathLike) else None
    return path if path and path.is_dir() else None


def _read(
    documents: Documents, known: "dict[str, File]", options: Options, progress: "Progress"
) -> "tuple[Iterator[Hit], Folder | None]":
    if root := _root(documents):
        from siftkit.folders import Folder

        files = Folder(root, known)
        return files.read(passages=options.passages, progress=progress), files
    whole = read_documents(documents)
    return cut_long(whole) if options.passages else whole, None


def _take_over(old: Path, new: Path, settings: dict[str, Any], embedder: Embedder | None) -> "dict[str, File]":
    """Copy an index that can be brought up to date into `new`, and return its files. Return none if it cannot."""
    from siftkit.folders import File

    try:
        build = old.stat().st_ino
        earlier = read_settings(old)
        if any(earlier.get(key) != value for key, value in {**settings, "format": FORMAT}.items()):
            return {}
        known = {name: File(*file) for name, file in json.loads((old / FILES).read_bytes()).items()}
        with opening(old) as index:
            keywords = Keywords(index, settings["stem"])
    except (OSError, ValueError):
        return {}
    if not len(keywords):
        return {}
    if embedder:
        from siftkit.neural.vectors import is_first_vector

        # A function has no name to go by, so it shows that it is the same one by giving the same vector.
        first, stored = keywords.hit(keywords.address(earlier["rows"][0][0]), 0.0), map_vectors(old)
        if not stored or (callable(embedder) and not is_first_vector(stored, len(keywords), embedder, first)):
            return {}
    shutil.copytree(old / KEYWORDS, new / KEYWORDS, ignore=shutil.ignore_patterns("*.lock"), dirs_exist_ok=True)
    shutil.copyfile(old / VECTORS, new / VECTORS)
    if old.stat().st_ino != build:
        raise OSError(f"another process has just updated {old}; try again")
    return known


def _take_out(new: Path, runs: list[list[int]], stem: str | None) -> Iterator[tuple[int, Hit]]:
    """Empty the keyword index in `new`, and return what it had in these rows."""
    aside = new.with_name("old")
    aside.mkdir()
    (new / KEYWORDS).rename(aside / KEYWORDS)
    (new / KEYWORDS).mkdir()
    with opening(aside) as index:
        keywords = Keywords(index, stem)
    return ((row, keywords.stored(keywords.address(row))) for start, stop in runs for row in range(start, stop))


def _runs(files: "dict[str, File]") -> list[list[int]]:
    """Return the start and stop of each run of rows that are in use. The vectors are those rows', in that order."""
    runs: list[list[int]] = []
    for start, stop in sorted((file.start, file.stop) for file in files.values() if file.start < file.stop):
        if runs and runs[-1][1] == start:
            runs[-1][1] = stop
        else:
            runs.append([start, stop])
    return runs


def _faults(files: "Folder | None") -> dict[str, str]:
    return {name: file.fault for name, file in sorted(files.files.items()) if file.fault} if files else {}


def _embedding(hits: Iterator[Hit], embedder: Embedder | None, output: BinaryIO) -> Iterator[Hit]:
    if not embedder:
        return hits
    from siftkit.neural.vectors import write_vectors

    return write_vectors(hits, embedder, output)
