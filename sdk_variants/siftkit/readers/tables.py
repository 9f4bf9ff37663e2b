"""CSV and TSV files, in which each row is a section and its cells are fields."""

import csv
import io
from collections import Counter
from contextlib import suppress
from itertools import accumulate, islice

from siftkit.readers.page import Page, Section, own_fields

_SAMPLED_ROWS = 30


def read_table(text: str) -> Page:
    """Read the rows under the header, which is the first row that fills most of the table's width."""
    lines = io.StringIO(text).readlines()
    starts = [0, *accumulate(map(len, lines))]
    delimiter = max(",\t;|", key=lambda delimiter: _shape(lines, delimiter))
    width = _shape(lines, delimiter)[1]
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    names: list[str] = []
    sections, first, header = [], 0, ""
    try:
        for row in rows:
            cells, start, end = [cell.strip() for cell in row], starts[first], starts[rows.line_num]
            if text.count('"', start, end) % 2 and rows.line_num > first + 1:
                raise csv.Error("a quote is not closed")
            first = rows.line_num
            if not any(cells):
                continue
            if names:
                sections.append(
                    Section(start, end, {**own_fields(dict(zip(names, cells, strict=False))), "heading": header})
                )
            # A first column of row labels often has no name.
            elif 1 + sum(map(bool, cells[1:])) > width / 2:
                names, header = _distinct(cells), text[start:end].strip()
            else:
                sections.append(Section(start, end, {}))
    except csv.Error as error:
        return Page(text, fault=f"it was read as plain text, because of line {first + 1}: {error}")
    return Page(text, sections=sections, whole_up_to=0)


def _shape(lines: list[str], delimiter: str) -> tuple[int, int]:
    """Return how many of the first rows agree on a width of several cells, and that width."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        rows = islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), _SAMPLED_ROWS)
        widths.update(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _distinct(names: list[str]) -> list[str]:
    return [f"{name}_{place + 1}" if name and name in names[:place] else name for place, name in enumerate(names)]
