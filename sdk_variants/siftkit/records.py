"""The part of a page that fields are read from: all of it, or one of its many records."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from siftkit.hits import Hit, content_of

# Fenced code and front matter are matched too, so that a line in them is not taken for a heading.
_HEADING = re.compile(
    r"""
      (?P<skipped> ^(?P<fence>```|~~~) (?s:.*?) ^(?P=fence) | \A---\r?\n (?s:.*?) ^--- )
    | ^\#{1,6} [ \t]
    | ^(?:[-=~^*]{3,}\r?\n)? \S.*\n [-=~^*]{3,} [ \t\r]*$
    """,
    re.VERBOSE | re.MULTILINE,
)


class Record(NamedTuple):
    """A record, and what is needed of the page around it."""

    # The hit that it becomes.
    hit: Hit
    # What patterns read.
    content: str
    # The page's whole text, for paths.
    page: str
    # What the page says outside its records, and so of them all.
    shared: str = ""
    # Where a path found it, and what it found; for "@" in other paths.
    key: str | int | None = None
    data: Any = None
    # The CVE that it is the entry of.
    cve: str | None = None


Reader = Callable[[Record], Any]


def whole(hit: Hit) -> Record:
    """Return a page as one record."""
    return Record(hit, content_of(hit), hit.get("text") or "")


def part(hit: Hit, text: str, **known: Any) -> Record:
    """Return a record whose hit is the page's, with only this text."""
    return Record({**hit, "text": text}, text, hit.get("text") or "", **known)


def cut(hit: Hit, spans: list[tuple[int, int]]) -> list[Record]:
    """Return the records at these places in the text, which are in order and do not overlap."""
    text = hit.get("text") or ""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    shared = "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [_piece(hit, start, end, shared) for start, end in spans]


def split_at(hit: Hit, starts: Iterable[int]) -> list[Record]:
    """Return a record from each place up to the next, after one for any text before the first."""
    text = hit.get("text") or ""
    edges = [*starts, len(text)]
    opening = text[: edges[0]]
    spans = [(start, end) for start, end in pairwise([0, *edges]) if text[start:end].strip()]
    return [_piece(hit, start, end, opening if start else "") for start, end in spans]


def section_starts(text: str) -> list[int]:
    """Return where each heading is, in Markdown or reStructuredText."""
    return [match.start() for match in _HEADING.finditer(text) if not match["skipped"]]


def _piece(hit: Hit, start: int, end: int, shared: str) -> Record:
    text = hit.get("text") or ""
    record = part(hit, text[start:end].rstrip(), shared=shared)
    match hit.get("lines"):
        # Text that was taken out of markup does not have its file's lines, so it keeps the whole range.
        case [int(first), int(last)] if text.rstrip("\n").count("\n") == last - first:
            first += text.count("\n", 0, start)
            record.hit["lines"] = [first, first + record.content.count("\n")]
    return record
