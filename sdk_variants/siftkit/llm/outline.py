"""Which of a page's records a place in it is about, going by the page's layout."""

import functools
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from siftkit.records import section_starts

Span = tuple[int, int]

# What ends a sentence, a line and a paragraph. What is indented goes on with the paragraph above it.
_BREAKS = (r"[.!?;]\s+|[\n。]", r"\n", r"\n\s*\n(?=\S)")
_LEVELS = {"=": 1, "-": 2}


class _Block(NamedTuple):
    start: int
    end: int
    # Whether its first line is a heading for the rest.
    is_headed: bool = False


class Outline:
    """A page's sentences, lines, paragraphs, indented blocks, JSON objects and sections, and the records they name.

    A place is about the records that are named by the smallest of these around it that names any, and by the headings
    above it. So a version in a page's opening, or under a heading of its own, is about all the records.
    """

    def __init__(self, text: str, mentions: Mapping[str, Sequence[int]]) -> None:
        self._text = text
        self._mentions = sorted((place, name) for name, places in mentions.items() for place in places)
        firsts = sorted({place for place, _ in self._mentions if place == 0 or text[place - 1] == "\n"})
        openings = [place for place in firsts if len(self._named(place, _line_end(text, place))) == 1]
        blocks = [*_runs(text), *_indented(text), *_objects(text), *_sections(text), *_entries(text, openings)]
        self._blocks = sorted(blocks, key=lambda block: block.end - block.start)
        self._owners = functools.cache(self._find_owners)

    def is_about(self, name: str, place: int) -> bool:
        """Return whether a place is in this record's part of the page, or in a part that the records share."""
        return name in (self._owners(place) or [name])

    def _find_owners(self, place: int) -> set[str]:
        around = [block for block in self._blocks if block.start <= place < block.end]
        nearest = next(filter(None, (self._named(block.start, block.end) for block in around)), set[str]())
        headings = (self._named(block.start, _line_end(self._text, block.start)) for block in around if block.is_headed)
        return nearest.union(*headings)

    def _named(self, start: int, end: int) -> set[str]:
        first, after = (bisect_left(self._mentions, (place, "")) for place in (start, end))
        return {name for _, name in self._mentions[first:after]}


def _line_end(text: str, start: int) -> int:
    return end if (end := text.find("\n", start)) >= 0 else len(text)


def _runs(text: str) -> Iterator[_Block]:
    for pattern in _BREAKS:
        edges = [0, *(match.end() for match in re.finditer(pattern, text)), len(text)]
        yield from (_Block(*span) for span in pairwise(edges))


def _nested(starts: list[tuple[int, int]], end: int) -> Iterator[_Block]:
    """Yield a block from each start up to the next one that is no deeper."""
    opened: list[tuple[int, int]] = []
    for start, depth in [*starts, (end, -1)]:
        while opened and opened[-1][1] >= depth:
            yield _Block(opened.pop()[0], start, is_headed=True)
        opened.append((start, depth))


def _indented(text: str) -> Iterator[_Block]:
    blocks = _nested([(line.start(), len(line[1])) for line in re.finditer(r"(?m)^([ \t]*)\S", text)], len(text))
    # A line with nothing under it heads nothing.
    return (block for block in blocks if text[_line_end(text, block.start) : block.end].strip())


def _sections(text: str) -> Iterator[_Block]:
    def level(start: int) -> int:
        end = _line_end(text, start)
        line = text[start:end]
        return len(line) - len(line.lstrip("#")) or _LEVELS.get(text[end + 1 : end + 2], len(_LEVELS) + 1)

    return _nested([(start, level(start)) for start in section_starts(text)], len(text))


def _objects(text: str) -> Iterator[_Block]:
    opened = []
    for brace in re.finditer(r"[{}]", text):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            yield _Block(opened.pop(), brace.end())


def _entries(text: str, starts: list[int]) -> Iterator[_Block]:
    """Yield the text from each line that opens with one record's name to the next such line or heading.

    The last has only its paragraph, since what follows may be about them all.
    """
    headings = section_starts(text)
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        end = following or start + len(re.split(_BREAKS[-1], text[start:], maxsplit=1)[0])
        yield _Block(start, min([end, *(heading for heading in headings if heading > start)]), is_headed=True)
