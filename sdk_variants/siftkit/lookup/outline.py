"""A document as lines and entries, so that any stretch of its text can be named and cited."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, compress, pairwise
from typing import NamedTuple

from siftkit.dates import is_dateline, only_date
from siftkit.hits import Hit
from siftkit.snippets import LEADER

OPENING_PASSAGES = 3
_OPENING, _LONGEST_NAME, _MOST_NAMES = 400, 120, 4
_RULE = re.compile(r"[-=~^*_#+]{3,}")
_BULLET = re.compile(r"[-*•] ")
_PERMALINK = re.compile(r"(?: ?[¶§])+$", re.MULTILINE)
# A remark in brackets, such as a ticket's number, belongs to the sentence before.
_SENTENCE_END = re.compile(r"[.!?]\s(?![a-z(])|[。\uff01\uff1f]")
_CODE = r"(?:--?\w|[$\\]\w|\w*[a-zA-Z][_.]\w|[a-z]+[A-Z]|[A-Z][a-z]+[A-Z]|[A-Z][A-Z\d]{2})[^\s,;:()=]*+(?<!\.)"
# Brackets must pair up, or "f() now works (#12)" would be one call. Those of a Markdown link hold no argument.
_ROUND = r"\((?:[^()]|\([^()]*\))*+\)"
_ARGUMENTS = rf"(?:[ ]?(?:(?:,[ ]\w+)?{_ROUND}|<[^>]*>|\[.*\](?!\()|=[^\s\d]\S*))*+"
# The shapes of the term in a list of definitions, which is all that is left of it once a file is text.
_NAME = re.compile(
    rf"""
      (?!\.\.) \S+ (?:[ ]\S+){{0,2}} (?=(?:::|;;)$)                        # AsciiDoc's
    | .+? (?=(?:[ ]?[¶§])+$)                                               # one that can be linked to
    | --?\w(?!\w*=\d)\S* (?:[ ]\S+){{0,3}} (?<![.,:]) $                         # an option
    | `* (?:{_CODE} | [a-z][\w-]*+) `* {_ARGUMENTS} $                 # a name on its own line
    | {_CODE} {_ARGUMENTS} (?=[ ][A-Z][a-z]*[ ][a-z])                 # a name before its description
    """,
    re.VERBOSE,
)
# A name with its type or its value's placeholder. Two words could be anything, so a description must follow them.
_TYPED_NAME = re.compile(
    rf"""
      [a-z][\w/.*-]*+ [ ]-[ ] (?:[a-z\d]+[ ]){{0,3}} [A-Z]{{4}} .{{0,40}} (?<!\.) $
    | (?:{_CODE} | [a-z][\w-]*+) (?:,[ ]\w+)* [ ][a-z][\w|/-]*+ (?:[ ]\(.{{1,30}}\))? (?=\n[A-Z][a-z]*,?[ ][^=])
    """,
    re.VERBOSE | re.MULTILINE,
)


class Entry(NamedTuple):
    """A term with its description, or else a passage's text that is under no term."""

    start: int
    end: int
    name: str


class Outline:
    """A run of one document's passages as one text, without blank lines, indentation or runs of spaces."""

    def __init__(self, passages: list[Hit], opening: list[Hit] | None = None, *, verbatim: bool = False) -> None:
        """`opening` has the document's first passages, if the run does not start with it.

        With `verbatim` the lines stay as they are written, and none is taken for a name.
        """
        self.verbatim = verbatim
        self._opening = opening or passages
        self.passages = passages
        self._lines: list[str] = []
        # For each line, which passage it is in, and which line of that it is.
        self._origins: list[tuple[int, int]] = []
        opens_block = []
        for number, passage in enumerate(passages):
            # Text that was taken out of markup has a line for each block. Other text is wrapped.
            from_markup, after_gap = not passage.get("page") and not _has_own_lines(passage), True
            for row, written in enumerate(passage["text"].split("\n")):
                is_text = (line := " ".join(written.split())) and not _RULE.fullmatch(line)
                if is_text or verbatim:
                    tidy = LEADER.sub(" ...", line) if ". ." in line or ".." in line else line
                    self._lines.append(written.removesuffix("\r") if verbatim else tidy)
                    self._origins.append((number, row))
                    opens_block.append(after_gap or from_markup or bool(_BULLET.match(line)))
                after_gap = not is_text
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._blocks = list(compress(self._starts, opens_block))
        self.text = "\n".join(self._lines)

    @cached_property
    def entries(self) -> list[Entry]:
        """The entries, which cover the text. One with a name runs on to the next name or heading."""
        names: dict[int, list[str]] = {}
        current: list[str] = []
        described, heading = True, None
        for line, (number, _) in enumerate(self._origins):
            start, before, heading = self._starts[line], heading, self.passages[number].get("heading")
            if not line or (number != self._origins[line - 1][0] and (not current or heading != before)):
                current, described = names.setdefault(start, []), True
            if (name := self._name_on(line)) and not str(heading).endswith(name):
                # Names in a row share the description that follows.
                current = names.setdefault(start, []) if described else current
                current.append(name)
                described = len(self._lines[line]) > len(name) + len("``::") or self._lines[line][-1] in "¶§"
            else:
                described = True
        # A long row of names is a list of them.
        return [
            Entry(start, end - 1, ", ".join(names[start]) if len(names[start]) <= _MOST_NAMES else "")
            for start, end in pairwise([*names, len(self.text) + 1])
        ]

    def sentences(self, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
        """Yield where each sentence of a stretch starts and ends, and whether it opens a block."""
        inner = self._blocks[bisect_right(self._blocks, start) : bisect_left(self._blocks, end)]
        for first, last in pairwise([start, *inner, end]):
            ends = (found.end() for found in _SENTENCE_END.finditer(self.text, first, last))
            yield from ((*span, span[0] == first) for span in pairwise([first, *ends, last]) if span[0] < span[1])

    def block_around(self, start: int, end: int) -> tuple[int, int]:
        """Return where the paragraphs, items or rows that a stretch lies in start and end."""
        after = bisect_left(self._blocks, end)
        return self._blocks[bisect_right(self._blocks, start) - 1], (
            self._blocks[after] - 1 if after < len(self._blocks) else len(self.text)
        )

    def quote(self, start: int, end: int) -> str:
        """Return a stretch on one line."""
        return " ".join(_PERMALINK.sub("", self.text[start:end]).split())

    def entry_at(self, place: int) -> Entry:
        return self.entries[bisect_right(self.entries, place, key=lambda entry: entry.start) - 1]

    def passage_at(self, place: int) -> Hit:
        return self.passages[self._origin(place)[0]]

    def span_of(self, passage: Hit) -> tuple[int, int]:
        """Return where the text of one of the passages starts and ends."""
        number = bisect_left(self.passages, passage.get("passage") or 0, key=lambda each: each.get("passage") or 0)
        first, after = (bisect_right(self._origins, (each, -1)) for each in (number, number + 1))
        return self._starts[first], self._starts[after] - 1

    def cite(self, start: int, end: int, text: str) -> Hit:
        """Return a hit with this text, whose place is that of the stretch from `start` to `end`."""
        passage = self.passage_at(start)
        first, last = self._source_lines(start), self._source_lines(max(start, end - 1))
        return {
            "page": None,
            "heading": None,
            **passage,
            # A table's column is often called so.
            **({"own_name": passage["name"]} if "name" in passage else {}),
            "path": passage.get("path") or passage["url"],
            "lines": [first[0], last[1]] if first and last else None,
            "date": passage["date"] or self._date_of(passage),
            "name": self.entry_at(start).name or None,
            "text": text,
        }

    def _date_of(self, passage: Hit) -> str | None:
        """Return the day in a passage's title or outermost heading, or else that of a dateline above it."""
        if not passage.get("heading") and (passage.get("passage") or 0) >= OPENING_PASSAGES:
            return only_date(passage["title"])  # in a log with no headings, an older entry may have begun since
        headings = f"{passage.get('heading') or ''} > "
        above = (day for under, day in self._dateline if not under or headings.startswith(f"{under} > "))
        return only_date(passage["title"]) or only_date(headings.partition(" > ")[0]) or next(above, None)

    @cached_property
    def _dateline(self) -> list[tuple[str | None, str]]:
        """The heading and day of each dateline that opens the document. Several days make it a log, which has none."""
        opening = Outline(self._opening[:OPENING_PASSAGES])
        # A label such as "Last update:" may have a line of its own.
        labelled = re.finditer(r"(?:.*:\n)?.+", opening.text)
        lines = {found.start(): line for found in labelled if is_dateline(line := found[0].replace("\n", " "))}
        day = only_date("\n".join(lines.values()))
        return [(opening.passage_at(start).get("heading"), day) for start in lines if day and start < _OPENING]

    def _origin(self, place: int) -> tuple[int, int]:
        return self._origins[bisect_right(self._starts, place) - 1]

    def _source_lines(self, place: int) -> tuple[int, int] | None:
        number, row = self._origin(place)
        passage = self.passages[number]
        match passage.get("lines"):
            case [int(first), int(last)]:
                return (first + row, first + row) if _has_own_lines(passage) else (first, last)
        return None

    def _name_on(self, line: int) -> str:
        text = self._lines[line]
        if self.verbatim:
            return ""
        # The middle of a wrapped sentence can have any shape.
        after_an_end, start = not line or self._lines[line - 1][-1] in ".:)", self._starts[line]
        typed = _TYPED_NAME.match(self.text, start)
        if typed and (after_an_end or "_" in text or " - " in text) and self.block_around(start, start)[0] == start:
            return text
        if (
            len(text) > _LONGEST_NAME * (1 + (text[-1] in "¶§"))
            or line + 1 == len(self._lines)
            or not (found := _NAME.match(text))
        ):
            return ""
        before_a_start = found.end() + len("::") >= len(text) and not self._lines[line + 1][0].islower()
        return (
            found[0].replace("`", "").strip()
            if after_an_end or before_a_start or text[0] == "-" or text[-1] in "¶§"
            else ""
        )


def _has_own_lines(passage: Hit) -> bool:
    """Tell whether a passage's lines are those of its file."""
    match passage.get("lines"):
        case [int(first), int(last)] if not str(passage.get("path")).endswith((".html", ".htm", ".xhtml")):
            return bool(passage["text"].rstrip("\n").count("\n") == last - first)
    return False
