"""Carries out `skilltune show`: one edit, rollout or task of a run, or with none named, a list to choose from."""

import re
from contextlib import closing
from pathlib import Path

from rich.console import Console

from skilltune.errors import InputError
from skilltune.review.edit_ids import edits_named, find_edit
from skilltune.review.show.edits import EditList, ShownEdit, list_edits, read_edit, show_edit, show_edit_list
from skilltune.review.show.rollouts import (
    RolloutList,
    ShownRollout,
    list_rollouts,
    read_rollout,
    show_rollout,
    show_rollout_list,
)
from skilltune.store import open_run, run_names
from skilltune.store.run_reader import RunRecord

Shown = EditList | ShownEdit | RolloutList | ShownRollout


def read_item(runs: Path, item: str | None, run: str | None) -> Shown:
    """Finds what `item` names: an edit, a rollout or a task. The two arguments may come in either order."""
    names = run_names(runs, with_evals=True)
    if item and Path(item).name in names:
        item, run = run, item
    if run is None and not run_names(runs):  # then there are only evals, as for an agent with tools
        run = max(names, default=None)
    with closing(open_run(runs, run)) as store:
        record = None if store.is_eval else RunRecord(store)
        if item is None:
            return list_edits(record) if record else list_rollouts(store, None, task=None)
        number = re.fullmatch(r"(r?)([0-9]{1,18})", item)
        if record and item in record.edits:
            return read_edit(record, item)
        if number and number[1]:
            return read_rollout(store, record, int(number[2]))
        if any(row.task == item for row in store.rollout_rows()):
            return list_rollouts(store, record, task=item)
        if record and edits_named(record, item):
            return read_edit(record, find_edit(record, item))
        if number:
            return read_rollout(store, record, int(number[2]))
        raise InputError(
            f"{store.id} has no edit {item!r}, and ran no such task; `skilltune show {store.id}` lists what it has"
        )


def show_item(console: Console, shown: Shown) -> None:
    match shown:
        case EditList():
            show_edit_list(console, shown)
        case ShownEdit():
            show_edit(console, shown)
        case RolloutList():
            show_rollout_list(console, shown)
        case ShownRollout():
            show_rollout(console, shown)
