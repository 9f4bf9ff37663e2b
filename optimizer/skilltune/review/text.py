"""Small pieces of wording that every view shares."""

import math
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size

from skilltune.models import Usage
from skilltune.printable import printable
from skilltune.store import Effect
from skilltune.verdict.effort_wording import describe_edits_saving

SPLIT_NAMES = {"train": "training", "val": "validation", "test": "sealed"}


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def time_left(seconds: float, done: int, expected: float | None) -> float | None:
    """The seconds that the expected rollouts will still take, or None until enough are done to tell."""
    if done < 8 or not expected or math.isinf(expected):
        return None
    return round(seconds / done * max(0, expected - done), 1)


def price(dollars: float | None) -> str:
    if dollars is None:
        return "price unknown"
    return "under $0.01" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


def spend(usage: Usage, seconds: float) -> str:
    return f"{usage.tokens:,} tokens, {price(usage.dollars)}, {duration(seconds)}"


def share(part: float | None) -> str:
    return "" if part is None else f"{part:.0%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def points(effect: Effect | None) -> str:
    return f"{round(100 * effect.mean):+} ± {100 * effect.deviation:.0f}" if effect else ""


def effort_change(saving: Effect | None) -> str:
    return f"{describe_edits_saving(saving)} effort" if saving else ""


def facts(rows: Iterable[tuple[str, str]]) -> str:
    """Aligns labels and their values, and leaves out those that have none."""
    return grid([row for row in rows if row[1]])


def grid(rows: Sequence[Sequence[str]]) -> str:
    """Aligns rows in plain columns, so that a long last cell wraps in the terminal and a log has no padding."""
    cells = [[printable(" ".join(cell.split("\n"))) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(filter(None, map(set_cell_size, row, widths))).rstrip() for row in cells)
