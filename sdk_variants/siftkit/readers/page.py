"""What every reader gives: a file's text, with the parts that it is made of."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from types import MappingProxyType
from typing import Any, NamedTuple

from siftkit.dates import day_or_none

_HEADING_LENGTH = 120
# Hits have these keys already, so a column or a key of front matter with such a name gets a prefix.
_TAKEN = frozenset(
    ("url", "text", "path", "site", "score", "query", "partial", "record", "lines", "page", "heading", "passage")
)


class UnreadableError(ValueError):
    """Says why a file gave no text."""


class Section(NamedTuple):
    """A stretch of a text that no passage runs out of, and the fields that its passages get."""

    start: int
    end: int
    fields: Mapping[str, Any]


class Heading(NamedTuple):
    """Where a section starts, where its heading ends, how deep it lies and what it is called."""

    start: int
    end: int
    level: int
    name: str


class Page(NamedTuple):
    """A file as text, with what is needed to cut it into passages and to cite them."""

    text: str
    # What it says of itself, such as its title and date.
    fields: Mapping[str, Any] = MappingProxyType({})
    sections: Sequence[Section] = ()
    # The first and last line of the file for each line of the text. None: they are the same. Empty: it has no lines.
    source_lines: Sequence[tuple[int, int]] | None = None
    # The most characters with which it is one hit, whatever its sections.
    whole_up_to: int = 1500
    # What could not be read, if the rest could.
    fault: str | None = None


def check_size(size: int, most_bytes: int) -> None:
    """Raise if a file, or what it unpacks to, is too large to hold in memory."""
    if size > most_bytes:
        raise UnreadableError(f"it holds more than {most_bytes:,} bytes")


def sections_under(headings: Iterable[Heading], text: str) -> list[Section]:
    """Cut a text at its headings. A heading with nothing under it goes with the next."""
    sections: list[Section] = []
    above: list[Heading] = []
    start = 0
    for heading, following in pairwise([Heading(0, 0, 0, ""), *headings, Heading(len(text), len(text), 0, "")]):
        above = [*(outer for outer in above if outer.level < heading.level), heading]
        if text[heading.end : following.start].strip() or following.start == len(text):
            name = " > ".join(" ".join(outer.name.split())[:_HEADING_LENGTH] for outer in above if outer.name)
            sections.append(Section(start, following.start, {"heading": name} if name else {}))
            start = following.start
    return sections


def by_page(sections: Iterable[Section], text: str) -> list[Section]:
    """Cut sections that cover a text at its form feeds, and give each its page."""
    cut, number = [], 1
    for section in sections:
        start, pieces = section.start, text[section.start : section.end].split("\f")
        for page, piece in enumerate(pieces, start=number):
            cut.append(Section(start, start + len(piece), {"page": page, **section.fields}))
            start += len(piece) + 1
        number += len(pieces) - 1
    return cut


def own_fields(stated: Mapping[str, Any]) -> dict[str, Any]:
    """Return a row's cells or a page's front matter as fields of a hit."""
    fields = {}
    for key, value in stated.items():
        if key.lower() == "date":
            day = day_or_none(value)
            fields["date" if day else "own_date"] = day or value
        elif key.lower() == "title" and value and isinstance(value, str):
            fields["title"] = value
        elif key == "source" and isinstance(value, str):
            fields[key] = value
        elif key:
            fields[f"own_{key}" if key in _TAKEN or key in ("title", "source") else key] = value
    return fields
