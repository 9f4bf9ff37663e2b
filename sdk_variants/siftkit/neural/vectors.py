"""The dense half of an index: a unit vector for each hit, in the order of their rows, searched exactly."""

from collections.abc import Iterator
from itertools import islice
from mmap import mmap
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from siftkit.embedding import Embedder
from siftkit.hits import Hit, content_of

# The start and stop of each run of rows that have a vector. An update leaves gaps between them.
Runs = list[list[int]]

_BATCH = 64
_STORED_AS = "<f4"


def write_vectors(documents: Iterator[Hit], embedder: Embedder, output: BinaryIO) -> Iterator[Hit]:
    """Embed the documents as they pass."""
    width = None
    while batch := list(islice(documents, _BATCH)):
        vectors = _embed(embedder, [_text_of(document) for document in batch], "document", width)
        output.write(vectors.tobytes())
        width = vectors.shape[1]
        yield from batch


def drop_vectors(path: Path, runs: Runs, dropped: list[range]) -> None:
    """Take some rows' vectors out of a file."""
    rows = _rows_of(runs)
    kept = ~np.isin(rows, [row for run in dropped for row in run])
    np.fromfile(path, _STORED_AS).reshape(len(rows), -1)[kept].tofile(path)


def is_first_vector(stored: bytes | mmap, count: int, embedder: Embedder, hit: Hit) -> bool:
    """Tell whether the embedder gives a hit the first of the stored vectors."""
    old = np.frombuffer(stored, _STORED_AS).reshape(count, -1)[0]
    new = _embed(embedder, [_text_of(hit)], "document", None)[0]
    return old.shape == new.shape and np.allclose(old, new, atol=1e-3)


def nearest(
    stored: bytes | mmap, runs: Runs, embedder: Embedder, query: str, rows: list[int] | None, limit: int
) -> list[tuple[float, int]]:
    """Return the cosine and row of the best among `rows`, or among all."""
    every = _rows_of(runs)
    matrix = np.frombuffer(stored, _STORED_AS).reshape(len(every), -1)
    scores = matrix @ _embed(embedder, [query], "query", matrix.shape[1])[0]
    candidates = np.arange(len(every)) if rows is None else np.searchsorted(every, rows)
    if len(candidates) > limit:
        cut = np.partition(scores[candidates], -limit)[-limit]
        candidates = candidates[scores[candidates] >= cut]
    best = candidates[np.argsort(-scores[candidates], kind="stable")[:limit]]
    return [(float(scores[place]), int(every[place])) for place in best]


def _rows_of(runs: Runs) -> NDArray[np.int64]:
    return np.concatenate([np.arange(start, stop) for start, stop in runs])


def _text_of(hit: Hit) -> str:
    return content_of({**hit, "text": f"{hit['heading']}\n{hit['text']}"} if hit.get("heading") else hit)


def _embed(embedder: Embedder, texts: list[str], role: str, width: int | None) -> NDArray[np.float32]:
    if callable(embedder):
        vectors = np.asarray(embedder(texts), _STORED_AS)
    else:
        from siftkit.neural.pretrained import load_embedder

        vectors = np.asarray([load_embedder(embedder).embed(text, role) for text in texts], _STORED_AS)
    if vectors.ndim != 2 or not vectors.size or vectors.shape != (len(texts), width or vectors.shape[1]):
        wanted = f" of {width} numbers" if width else ""
        raise ValueError(f"embed must give a vector{wanted} for each of {len(texts)} texts; got {vectors.shape}")
    if not np.isfinite(vectors).all():
        raise ValueError("embed gave a vector that is not finite")
    unit: NDArray[np.float32] = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit
