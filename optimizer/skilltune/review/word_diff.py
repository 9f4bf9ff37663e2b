"""Differences between two texts by line, and within a changed line by word."""

import difflib
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

CONTEXT = 3
# Lines that share less than this are shown as replaced, which reads better than a patchwork.
LEAST_IN_COMMON = 0.4
MOST_WORDS = 4000  # of a changed passage: comparing by word is quadratic

# Chinese and Japanese are compared by character, since they put no spaces between words.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\r\n|[ \t]+|.", re.S)


class DiffSpan(NamedTuple):
    """A stretch of a line, whose words all changed or all stayed."""

    text: str
    changed: bool  # marked as one of the words that differ


class DiffLine(NamedTuple):
    """A numbered line on one side of a diff."""

    number: int
    spans: tuple[DiffSpan, ...]  # without the line's ending


class DiffRow(NamedTuple):
    """One row of a side-by-side view."""

    old: DiffLine | None
    new: DiffLine | None
    changed: bool


def split_lines(text: str) -> list[str]:
    """The lines of a text with their endings. Unlike `str.splitlines`, it does not end one at a form feed."""
    return io.StringIO(text, newline="").readlines()


def hunks(before: str, after: str, context: int = CONTEXT) -> list[list[DiffRow]]:
    """Compares two texts, and returns each stretch of changed rows with the `context` around it."""
    old, new = split_lines(before), split_lines(after)
    groups = difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(context)
    return [[row for step in group for row in _rows(old, new, *step)] for group in groups]


def in_unified_order(rows: Sequence[DiffRow]) -> Iterator[tuple[str, DiffLine]]:
    """The lines of a hunk in one column, each with its mark: "-", "+" or " "."""
    for changed, group in itertools.groupby(rows, lambda row: row.changed):
        stretch = list(group)
        yield from (("-", row.old) for row in stretch if changed and row.old)
        yield from (("+" if changed else " ", row.new) for row in stretch if row.new)


def _rows(old: list[str], new: list[str], kind: str, i: int, i_end: int, j: int, j_end: int) -> Iterator[DiffRow]:
    left, right = _marked(old[i:i_end], new[j:j_end]) if kind == "replace" else (None, None)
    sides = (_lines(left or _plain(old[i:i_end]), i + 1), _lines(right or _plain(new[j:j_end]), j + 1))
    return (DiffRow(gone, come, kind != "equal") for gone, come in itertools.zip_longest(*sides))


def _plain(lines: Sequence[str]) -> list[DiffSpan]:
    return [DiffSpan(line, False) for line in lines]


def _marked(old: Sequence[str], new: Sequence[str]) -> tuple[list[DiffSpan] | None, list[DiffSpan] | None]:
    """Marks the words that differ, across the whole passage, so that wrapping a paragraph anew marks nothing."""
    left, right = (_WORD.findall("".join(lines)) for lines in (old, new))
    if len(left) + len(right) > MOST_WORDS:
        return None, None
    spaceless = [[" " if word.isspace() else word for word in side] for side in (left, right)]
    matches = difflib.SequenceMatcher(str.isspace, spaceless[0], spaceless[1], autojunk=False).get_matching_blocks()
    shared = "".join(word for match in matches for word in spaceless[0][match.a : match.a + match.size] if word != " ")
    if len(shared) < LEAST_IN_COMMON * min(len("".join(side).replace(" ", "")) for side in spaceless):
        return None, None
    same_left = {place for match in matches for place in range(match.a, match.a + match.size)}
    same_right = {place for match in matches for place in range(match.b, match.b + match.size)}
    return (
        [DiffSpan(word, place not in same_left) for place, word in enumerate(left)],
        [DiffSpan(word, place not in same_right) for place, word in enumerate(right)],
    )


def _lines(spans: Sequence[DiffSpan], first: int) -> Iterator[DiffLine]:
    numbers, pending = itertools.count(first), list[DiffSpan]()
    for place, span in enumerate(spans, 1):
        pending.append(DiffSpan(span.text.rstrip("\r\n"), span.changed))
        if span.text.endswith(("\r", "\n")) or place == len(spans):
            runs = itertools.groupby((span for span in pending if span.text), lambda span: span.changed)
            yield DiffLine(
                next(numbers), tuple(DiffSpan("".join(s.text for s in run), changed) for changed, run in runs)
            )
            pending = []
