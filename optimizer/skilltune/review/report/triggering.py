"""How often the skill was loaded, on each split that measured it."""

from typing import NamedTuple

from skilltune.skill.frontmatter import read_frontmatter
from skilltune.store import Triggering, measure_triggering
from skilltune.store.run_reader import RunRecord
from skilltune.tasks import Split
from skilltune.verdict.triggering_wording import triggering_table


class Column(NamedTuple):
    """The split and the version that one column of the table is of."""

    split: Split
    version: str


class TriggeringTable(NamedTuple):
    """The report's section on how often the skill was loaded."""

    columns: list[Column]
    rows: list[tuple[str, ...]]
    descriptions: dict[str, str]  # by version; the start's alone, unless the result has another


def read_triggering(record: RunRecord) -> TriggeringTable | None:
    """Reads how often the skill was loaded. None if the agent was always given it."""
    result, measured = record.result, dict[Column, Triggering]()
    held_out: list[Split] = ["test", "val"]
    for split, comparison in zip(held_out, (result.test, result.gate), strict=True):
        if comparison and (change := comparison.triggering):
            later = "unconfirmed" if split == "val" and result.outcome == "cut" else "result"
            measured |= {Column(split, "start"): change.before, Column(split, later): change.after}
    # Later candidates were run on the tasks that the search chose for them, so only the start has a fair sample.
    first = record.best_so_far[0].candidate
    rows = (row for row in record.rows if row.phase == "measure" and row.candidate == first)
    if in_training := measure_triggering(record.inputs.tasks, rows):
        measured[Column("train", "start")] = in_training
    if not measured:
        return None
    before, after = (read_frontmatter(side.skill).description or "" for side in (record.before, record.after))
    descriptions = {"Start": before} | ({"Result": after} if after != before else {})
    return TriggeringTable(list(measured), triggering_table(*measured.values()), descriptions)
