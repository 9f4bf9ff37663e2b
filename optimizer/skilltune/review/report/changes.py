"""The report's changed files, side by side, and cut to a size that a page can hold."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from skilltune.errors import UnusableEditError
from skilltune.review.report.redaction import Redactor
from skilltune.review.word_diff import DiffRow, hunks
from skilltune.store.run_reader import RunRecord
from skilltune.store.run_records import ChangedFile
from skilltune.verdict.wording import script_label

MOST_FILES = 100
MOST_ROWS = 4000  # of all files
MOST_ROWS_OF_A_FILE = 1500
MOST_ROWS_OF_AN_EDIT = 120
MOST_EDITS = 40
MOST_BYTES = 500_000  # of a file that is compared


class FileChange(NamedTuple):
    """One changed file as the report shows it."""

    path: str
    kind: Literal["added", "removed", "changed"]
    note: str = ""  # in place of rows
    hunks: Sequence[list[DiffRow]] = ()
    gained: int = 0
    lost: int = 0
    rows_left_out: int = 0
    script: str = ""  # its label, if agents will run it


def read_changes(files: Sequence[ChangedFile], redact: Redactor, most_rows: int = MOST_ROWS) -> list[FileChange]:
    """Compares the files, with scripts and then the skill's own first, until `most_rows` are used."""
    changes = []
    ordered = sorted(files, key=lambda f: (not f.is_script, not f.path.endswith(("SKILL.md", "SKILL.md.j2"))))
    for file in ordered[:MOST_FILES]:
        changes.append(_compare(file, redact, min(most_rows, MOST_ROWS_OF_A_FILE))._replace(script=script_label(file)))
        most_rows -= sum(map(len, changes[-1].hunks))
    return changes


def changes_by_edit(record: RunRecord, redact: Redactor) -> dict[str, list[FileChange]]:
    """The changes that each kept edit makes. It is empty for a lone edit, which is the whole diff."""
    edits, found = record.result.edits, {}
    for edit in edits[:MOST_EDITS] if len(edits) > 1 else ():
        with suppress(UnusableEditError):  # the edits up to this one may not stand without a later one
            found[edit.id] = read_changes(record.files_of(edit.id), redact, MOST_ROWS_OF_AN_EDIT)
    return found


def _compare(file: ChangedFile, redact: Redactor, room: int) -> FileChange:
    change = FileChange(file.path, "removed" if file.after is None else "added" if file.before is None else "changed")
    before, after = len(file.before or b""), len(file.after or b"")
    sizes = f"{before:,} to {after:,} bytes" if change.kind == "changed" else f"{before + after:,} bytes"
    if max(before, after) > MOST_BYTES:
        return change._replace(note=f"Too large to compare here: {sizes}.")
    if (texts := file.texts) is None:
        return change._replace(note=f"A binary file: {sizes}.")
    whole = hunks(redact(texts[0]), redact(texts[1]))
    if not whole:
        return change._replace(note=f"No line that can be shown differs: {sizes}.")
    shown = []
    for hunk in whole:
        if room > 0:
            shown.append(hunk[:room])
        room -= len(hunk)
    changed = [row for hunk in whole for row in hunk if row.changed]
    return change._replace(
        hunks=shown,
        gained=sum(row.new is not None for row in changed),
        lost=sum(row.old is not None for row in changed),
        rows_left_out=max(0, -room),
    )
