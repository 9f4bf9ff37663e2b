"""Finds an edit by the id that a person typed."""

from skilltune.errors import InputError
from skilltune.store.run_reader import RunRecord

SHORTEST_PREFIX = 3


def edits_named(record: RunRecord, name: str) -> list[str]:
    return [edit for edit in record.edits if len(name) >= SHORTEST_PREFIX and edit.startswith(name)]


def find_edit(record: RunRecord, name: str) -> str:
    """The full id of the one edit whose id begins with `name`."""
    found = edits_named(record, name)
    if len(found) > 1:
        raise InputError(f"{name!r} begins the ids of several edits: {', '.join(found)}")
    if not found:
        kept = f"it kept {', '.join(record.after.edits)}" if record.after.edits else "it kept none"
        raise InputError(f"the run {record.id} has no edit {name!r}; {kept}")
    return found[0]
