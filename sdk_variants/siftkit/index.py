"""A searchable collection of documents, in memory or on disk."""

import os
import warnings
from collections.abc import Iterable
from copy import deepcopy
from functools import cached_property
from itertools import islice
from mmap import mmap
from pathlib import Path
from typing import Self, overload

import tantivy

from siftkit.building import Options, build, save
from siftkit.documents import Documents
from siftkit.embedding import Embed, Embedder, choose_embedder
from siftkit.fusion import fuse
from siftkit.hits import Hit, as_hit_list
from siftkit.index_folder import locate, map_vectors, opening, read_settings
from siftkit.keywords import Keywords
from siftkit.passages import join
from siftkit.request import Request, Searchable, make_request
from siftkit.terms import split_terms
from siftkit.tracing import given, trace

_FUSION_DEPTH = 100
_FAULTS_SHOWN = 3
# A hit of `find` or `grep` has these, and only a part of even a short document's text.
_EXCERPT_KEYS = {"name", "path", "page", "lines", "heading"}


class Index(Searchable):
    """Index a folder (PDF, Word, HTML, Markdown, CSV, code), a JSONL file or dicts with url and text, for `index=`.

    Hits are passages, with path, heading and page or lines where those apply. `skipped` maps unread files to why.

    Args:
        documents: Their other keys are kept on their hits.
        path: A folder to save the index in, for `Index.open`. The next time, only changed files are read.
        stem: A language, such as "english", in which all forms of a word match each other.
        embed: For modes "dense" and "hybrid": True, a model's name or folder, or a function from texts to vectors.
        passages: False keeps each document as one hit, as `parse_fields` may need.
    """

    def __init__(
        self,
        documents: Documents,
        *,
        path: str | os.PathLike[str] | None = None,
        stem: str | None = None,
        embed: Embed | None = None,
        passages: bool = True,
    ) -> None:
        options = Options(stem, choose_embedder(embed), passages)
        if path is None:
            self._hold(*build(documents, options), options)
        else:
            folder = Path(path).expanduser().resolve()
            save(documents, folder, options)
            self._load(folder, options.embedder)
        if self.skipped:
            named = ", ".join(f"{name} ({fault})" for name, fault in islice(self.skipped.items(), _FAULTS_SHOWN))
            warnings.warn(f"{len(self.skipped)} not read in full, all listed in index.skipped: {named}", stacklevel=2)
        elif not len(self) and isinstance(documents, str | os.PathLike):
            warnings.warn(f"no text in {documents}; hidden files and those in .gitignore are left out", stacklevel=2)
        trace("Index", [], given(path=path and str(path), stem=stem, embed=embed), f"{len(self)} documents")

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, embed: Embed | None = None) -> Self:
        """Open a saved index, read-only.

        Args:
            path: The folder that it was built in, or that `siftkit index` was run on.
            embed: Needed only if it was built with a function, or with a model's folder that has moved.
        """
        index = cls.__new__(cls)
        index._load(Path(path).expanduser().resolve(), choose_embedder(embed))
        trace("Index.open", [str(path)], {}, f"{len(index)} documents")
        return index

    def __len__(self) -> int:
        return len(self._keywords)

    @overload
    def whole(self, hits: Hit) -> Hit: ...
    @overload
    def whole(self, hits: Iterable[Hit]) -> list[Hit]: ...
    def whole(self, hits: Hit | Iterable[Hit]) -> Hit | list[Hit]:
        """Return the whole document of a passage, or those of a list of passages, once each."""
        if isinstance(hits, dict):
            return self.whole([hits])[0]
        documents: list[Hit] = []
        done = set()
        for hit in as_hit_list(hits):
            searched = {key: hit[key] for key in ("score", "query") if key in hit}
            if not isinstance(hit.get("passage"), int) and not hit.keys() >= _EXCERPT_KEYS:
                documents.append(dict(hit))
            elif hit["url"] not in done:
                done.add(hit["url"])
                if not (found := join(self._keywords.parts(hit["url"])) or self._uncut.get(hit["url"])):
                    raise ValueError(f"this index has no passages of {hit['url']}; ask the index that gave the hit")
                documents.extend(deepcopy(document) | searched for document in found)
        return documents

    @cached_property
    def _uncut(self) -> dict[str, list[Hit]]:
        """The documents that are one hit each, by URL, which the index cannot search by."""
        documents: dict[str, list[Hit]] = {}
        for hit in self._keywords.search(make_request("", None, None, None, None, None, None, "all", {}), len(self)):
            if "passage" not in hit:
                documents.setdefault(hit["url"], []).append(hit)
        return documents

    def _hold(self, keywords: tantivy.Index, vectors: bytes, skipped: dict[str, str], options: Options) -> None:
        self._keywords = Keywords(keywords, options.stem)
        self._embedder = options.embedder
        self._vectors: bytes | mmap | None = vectors
        self._runs = [[0, len(self)]]
        self.skipped = skipped

    def _load(self, folder: Path, embedder: Embedder | None) -> None:
        folder = locate(folder)
        settings = read_settings(folder)
        with opening(folder) as index:
            self._keywords = Keywords(index, settings["stem"])
        self._embedder = embedder or settings["model"]
        self._vectors = map_vectors(folder)
        self._runs = settings.get("rows") or [[0, len(self)]]
        self.skipped = settings.get("skipped", {})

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
        ranking = nearest(self._vectors, self._runs, self._embedder, request.query, rows, depth)
        if request.mode == "hybrid":
            matches = self._keywords.rank(request, depth) if split_terms(request.query) else []
            ranking = fuse([self._keywords.rows(matches), [row for _, row in ranking]])
        return [self._keywords.hit(self._keywords.address(row), score) for score, row in ranking[:limit]]
