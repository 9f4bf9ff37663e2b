"""Choosing the index, files and sections that a lookup covers."""

import os
import re
from collections.abc import Iterable

from siftkit.default_index import IndexChoice, choose_index
from siftkit.hits import Hit, as_values
from siftkit.index import Index
from siftkit.keywords import Keywords
from siftkit.queries import Word
from siftkit.request import make_request
from siftkit.restrictions import choose_paths

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None


class Scope:
    """The passages of an index that are under `path`. A document that is no file goes by its URL."""

    def __init__(self, index: IndexChoice, path: Paths) -> None:
        if not isinstance(chosen := choose_index(index), Index):
            raise TypeError("the web has only retrieve; to look inside its pages, pass index=Index(fetch(hits))")
        self.keywords: Keywords = chosen._keywords
        paths = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in as_values(path)]
        is_indexed = path is not None and self.keywords.has_paths()
        self._request = make_request(
            "", None, None, None, None, None, None, "all", {"path": paths} if is_indexed else {}
        )
        # The index cannot search by URL, nor one of the first format by path.
        self._kept: set[str] | None = None
        if path is not None and not is_indexed:
            known = list(dict.fromkeys(map(path_of, self.passages())))
            self._kept = set(choose_paths(paths, known))

    def passages(self) -> list[Hit]:
        """Return them all, in the index's order."""
        return list(filter(self._has, self.keywords.search(self._request, len(self.keywords))))

    def best(self, words: list[Word], limit: int) -> list[tuple[int, Hit]]:
        """Return the row and hit of the best matches for any of these words."""
        found = self.keywords.search_words(words, self._request, limit if self._kept is None else len(self.keywords))
        return [(row, hit) for row, hit in found if self._has(hit)][:limit]

    def _has(self, passage: Hit) -> bool:
        return self._kept is None or path_of(passage) in self._kept


def path_of(passage: Hit) -> str:
    """Return what a lookup calls a passage's document."""
    return str(passage.get("path") or passage["url"])


def documents_in(index: IndexChoice, path: Paths) -> list[list[Hit]]:
    """Return the passages of each document, with the documents in version order."""
    documents: list[list[Hit]] = []
    follows = None
    for passage in Scope(index, path).passages():
        # An index of another search's hits has only some of a document's passages.
        if (passage["url"], number := passage.get("passage")) != follows:
            documents.append([])
        documents[-1].append(passage)
        follows = (passage["url"], number + 1) if isinstance(number, int) else None
    return sorted(documents, key=lambda passages: version_order(path_of(passages[0])))


def version_order(path: str) -> list[str | int]:
    """Return a key by which 2.9.html comes before 2.9.1.html, and that before 2.10.html."""
    parts = re.split(r"([0-9]+)", re.sub(r"(\.[a-zA-Z]+)+$", "", path))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def compile_pattern(name: str, pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    """Compile a caller's regex to ignore case, and so that its spaces match line breaks too."""
    if isinstance(pattern, re.Pattern):
        return pattern
    if not isinstance(pattern, str):
        raise TypeError(f"{name} must be one regex, with | between alternatives; got {pattern!r:.80}")
    spaced = re.sub(r"\\.| ", lambda part: r"\s" if part[0][-1] == " " else part[0], pattern)
    # As a regex, C++ would match every "c".
    spaced = re.sub(r"(?<=[a-zA-Z])(?<!\\.)\+\+", r"\\+\\+", spaced)
    try:
        return re.compile(pattern if pattern.startswith("(?x") else spaced, re.IGNORECASE | re.MULTILINE)
    except re.error as error:
        raise ValueError(f"{name} {pattern!r:.80} is not a regex ({error.msg}); for plain text use re.escape") from None


def under_heading(documents: list[list[Hit]], heading: str | None) -> set[int]:
    """Return the `id` of each passage that is under a heading. Raise if none is, as that would pass for no match."""
    passages = [passage for document in documents for passage in document]
    if heading is None:
        return set(map(id, passages))
    pattern = compile_pattern("heading", heading)
    # A short file is one passage, whose headings are only in its text.
    texts = {id(each): str(each.get("heading") or _short_text(each)) for each in passages}
    # One that is copied from a hit may have brackets, and then does not match itself as a regex.
    headed = {key for key, text in texts.items() if pattern.search(text) or str(heading).lower() in text.lower()}
    if passages and not headed:
        known = list(dict.fromkeys(str(each["heading"]) for each in passages if each.get("heading")))
        raise ValueError(f"no heading matches {heading!r}; they look like {known[:: len(known) // 6 + 1]}")
    return headed


def _short_text(passage: Hit) -> str:
    return "" if "passage" in passage else str(passage["text"])
