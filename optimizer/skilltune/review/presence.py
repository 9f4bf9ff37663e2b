"""Which of a run's edits the working tree already has, so that applying the rest gives the set that was measured."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from skilltune.review.merge import ConflictError, merge
from skilltune.skill import UnusableEditError
from skilltune.store.run_reader import RunRecord
from skilltune.store.run_records import ChangedFile
from skilltune.workspace import read_if_there


def already_in(record: RunRecord, root: Path) -> list[str]:
    if _holds(record.files, root):
        return list(record.after.edits)
    order = list(dict.fromkeys([*record.after.edits, *record.best.edits, *sorted(record.once_applied)]))
    present: list[str] = []
    for edit in order:
        if _holds(_adding(record, order, present, edit), root):
            present.append(edit)
    # One that was applied and then reworded must not come in a second time, though one that was undone must.
    for edit in order:
        if (
            edit in record.once_applied
            and edit not in present
            and _is_nearer(_adding(record, order, present, edit), root)
        ):
            present.append(edit)
    return [edit for edit in order if edit in present]


def _adding(record: RunRecord, order: Sequence[str], present: Sequence[str], edit: str) -> list[ChangedFile]:
    try:
        return record.files_between([e for e in order if e in present], [e for e in order if e in (*present, edit)])
    except UnusableEditError:
        return []


def _holds(changes: Sequence[ChangedFile], root: Path) -> bool:
    try:
        return bool(changes) and all(merge(c, now := read_if_there(root / c.path)) == now for c in changes)
    except ConflictError:
        return False


def _is_nearer(changes: Sequence[ChangedFile], root: Path) -> bool:
    """Whether the files are more like what the changes make of them than like what they were."""

    def distance(one: bytes | None, other: bytes | None) -> int:
        ones, others = (Counter((content or b"").split()) for content in (one, other))
        return ((ones - others) + (others - ones)).total()

    now = {change.path: read_if_there(root / change.path) for change in changes}
    return sum(distance(now[c.path], c.after) - distance(now[c.path], c.before) for c in changes) < 0
