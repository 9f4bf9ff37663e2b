"""Choosing the index, files and sections that a lookup covers."""

import re
from collections.abc import Iterable

from siftkit.default_index import IndexChoice, choose_index
from siftkit.hits import Hit
from siftkit.index import Index
from siftkit.keywords import Keywords
from siftkit.request import Request, make_request

Paths = str | Iterable[str] | None


def open_scope(index: IndexChoice, path: Paths) -> tuple[Keywords, Request]:
    """Return what searches the index, and a request for everything under `path`."""
    if not isinstance(chosen := choose_index(index), Index):
        raise TypeError("the web has only retrieve; to look inside its pages, pass index=Index(fetch(hits))")
    return chosen._keywords, make_request("", None, None, None, None, None, None, "all", {"path": path})


def documents_in(index: IndexChoice, path: Paths) -> list[list[Hit]]:
    """Return the passages of each document, with the documents in version order."""
    keywords, request = open_scope(index, path)
    documents: list[list[Hit]] = []
    follows = None
    for passage in keywords.search(request, len(keywords)):
        # An index of another search's hits has only some of a document's passages.
        if (passage["url"], number := passage.get("passage")) != follows:
            documents.append([])
        documents[-1].append(passage)
        follows = (passage["url"], number + 1) if isinstance(number, int) else None
    return sorted(documents, key=lambda passages: version_order(passages[0].get("path") or passages[0]["url"]))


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
    headed = {id(each) for each in passages if pattern.search(str(each.get("heading") or _short_text(each)))}
    if passages and not headed:
        known = list(dict.fromkeys(str(each["heading"]) for each in passages if each.get("heading")))
        raise ValueError(f"no heading matches {heading!r}; they look like {known[:: len(known) // 6 + 1]}")
    return headed


def _short_text(passage: Hit) -> str:
    return "" if "passage" in passage else str(passage["text"])
