"""Which index a search uses."""

import functools
import json
import os
from pathlib import Path

from siftkit.building import Options
from siftkit.index import Index
from siftkit.index_folder import locate
from siftkit.keyword_writer import write_keywords
from siftkit.request import Searchable
from siftkit.tracing import untraced

GENERATED_CORPUS = Path(__file__).parent / "data" / "generated_advisories.jsonl"
# Spelt so that it is no folder's name.
EXAMPLE = ":example:"

IndexChoice = Searchable | str | os.PathLike[str] | None


def choose_index(index: IndexChoice) -> Searchable:
    """Return the index that the caller gives or names, or else the one that SIFTKIT_INDEX names."""
    if isinstance(index, Searchable):
        return index
    if not isinstance(index, str | os.PathLike | None):
        raise TypeError(f"index must be an Index, a saved one's path, Perplexity or SearXNG; got {index!r:.80}")
    if not (path := os.environ.get("SIFTKIT_INDEX") if index is None else os.fspath(index)):
        raise ValueError(
            "there is no index to search; pass index=siftkit.Index(folder) or a saved index's path, or set "
            f"SIFTKIT_INDEX to that path. To try siftkit on fictional advisories, use {EXAMPLE!r}"
        )
    try:
        return _generated_index() if path == EXAMPLE else _saved_index(path)
    except FileNotFoundError as error:
        raise FileNotFoundError(f"{'SIFTKIT_INDEX' if index is None else 'index'}: {error}") from None


@functools.cache
def _generated_index() -> Index:
    # Every new process builds this, and its documents are known to be complete, so they skip the checks.
    index = Index.__new__(Index)
    with GENERATED_CORPUS.open(encoding="utf-8") as lines:
        index._hold(write_keywords(map(json.loads, lines), None, None), b"", {}, Options())
    return index


def _saved_index(path: str) -> Index:
    # A new build takes the folder's place, so the same name may be another index by now.
    folder = locate(Path(path).expanduser())
    status = folder.stat() if folder.exists() else None
    return _open(path, status and (status.st_ino, status.st_mtime_ns))


@functools.lru_cache(maxsize=4)
def _open(path: str, build: object) -> Index:
    with untraced():
        return Index.open(path)
