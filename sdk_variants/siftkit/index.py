"""A searchable collection of documents, in memory or on disk."""

import io
import os
from collections.abc import Iterator
from mmap import mmap
from pathlib import Path
from typing import BinaryIO, Self

from siftkit.documents import Documents, read_documents
from siftkit.embedding import Embed, Embedder, choose_embedder
from siftkit.fusion import fuse
from siftkit.hits import Hit
from siftkit.keyword_writer import write_keywords
from siftkit.keywords import Keywords
from siftkit.request import Request, Searchable
from siftkit.terms import split_terms
from siftkit.tracing import given, trace

_FUSION_DEPTH = 100


class Index(Searchable):
    """Index dicts with url and text, a JSONL file or a folder, to pass as `index=`.

    Args:
        documents: Their other keys are kept on their hits.
        path: A folder to save the index in, for `Index.open`. Without it, the index is in memory.
        stem: A language, such as "english", in which all forms of a word match each other.
        embed: For modes "dense" and "hybrid": True, a model's name or folder, or a function from texts to vectors.
    """

    def __init__(
        self,
        documents: Documents,
        *,
        path: str | os.PathLike[str] | None = None,
        stem: str | None = None,
        embed: Embed | None = None,
    ) -> None:
        embedder = choose_embedder(embed)
        if path is None:
            self._build(read_documents(documents), stem, embedder)
        else:
            folder = Path(path).expanduser().resolve()
            _save(read_documents(documents), folder, stem, embedder)
            self._load(folder, embedder)
        trace("Index", [], given(path=path and str(path), stem=stem, embed=embed), f"{len(self)} documents")

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, embed: Embed | None = None) -> Self:
        """Open a saved index, read-only.

        Args:
            path: The folder that it was built in.
            embed: Needed only if it was built with a function, or with a model's folder that has moved.
        """
        index = cls.__new__(cls)
        index._load(Path(path).expanduser().resolve(), choose_embedder(embed))
        trace("Index.open", [str(path)], {}, f"{len(index)} documents")
        return index

    def __len__(self) -> int:
        return len(self._keywords)

    def _build(self, documents: Iterator[Hit], stem: str | None, embedder: Embedder | None) -> None:
        vectors = io.BytesIO()
        self._keywords = Keywords(write_keywords(_embedding(documents, embedder, vectors), None, stem), stem)
        self._embedder = embedder
        self._vectors: bytes | mmap | None = vectors.getvalue()

    def _load(self, folder: Path, embedder: Embedder | None) -> None:
        from siftkit.index_folder import map_vectors, opening, read_settings

        settings = read_settings(folder)
        with opening(folder) as index:
            self._keywords = Keywords(index, settings["stem"])
        self._embedder = embedder or settings["model"]
        self._vectors = map_vectors(folder)

    def _search(self, request: Request) -> list[Hit]:
        limit = len(self) if request.limit is None else min(request.limit, len(self))
        if request.mode not in ("dense", "hybrid") or not len(self):
            return self._keywords.search(request, limit)
        if not self._vectors:
            raise ValueError(f"mode={request.mode!r} needs an index built with embed=True; try mode='any'")
        if self._embedder is None:
            raise ValueError("this index was embedded by a function; pass it again, as Index.open(path, embed=...)")
        if not limit or not request.query.strip():
            return self._search(request._replace(mode="all"))
        from siftkit.neural.vectors import nearest

        depth, rows = max(limit, _FUSION_DEPTH), self._keywords.allowed_rows(request)
        ranking = nearest(self._vectors, len(self), self._embedder, request.query, rows, depth)
        if request.mode == "hybrid":
            matches = self._keywords.rank(request, depth) if split_terms(request.query) else []
            ranking = fuse([self._keywords.rows(matches), [row for _, row in ranking]])
        return [self._keywords.hit(self._keywords.address(row), score) for score, row in ranking[:limit]]


def _save(documents: Iterator[Hit], folder: Path, stem: str | None, embedder: Embedder | None) -> None:
    from siftkit.index_folder import KEYWORDS, VECTORS, building

    settings = {"stem": stem, "model": embedder if isinstance(embedder, str) else None}
    with building(folder, settings) as new, (new / VECTORS).open("wb") as vectors:
        write_keywords(_embedding(documents, embedder, vectors), new / KEYWORDS, stem)


def _embedding(documents: Iterator[Hit], embedder: Embedder | None, output: BinaryIO) -> Iterator[Hit]:
    if not embedder:
        return documents
    from siftkit.neural.vectors import write_vectors

    return write_vectors(documents, embedder, output)
