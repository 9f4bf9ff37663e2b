"""An edit with its fate and its rollouts, and the list of a run's edits."""

from typing import Literal

from rich.console import Console

from skilltune.errors import UnusableEditError
from skilltune.frozen import Frozen
from skilltune.printable import printable
from skilltune.review.diff import show_edit_heading
from skilltune.review.file_diffs import FileDiff, as_diffs, show_files
from skilltune.review.show.rollouts import RolloutLine, as_lines, show_lines, show_means
from skilltune.review.text import effort_change, grid, points
from skilltune.store.run_reader import RunRecord
from skilltune.store.run_records import KeptEdit
from skilltune.verdict.wording import BREAKS_OTHERS

MOST_ROLLOUTS_SHOWN = 12

EditFate = Literal["kept", "unconfirmed", "suggested", "left out", "pruned", "rejected"]

_FATES: dict[EditFate, str] = {
    "kept": "Kept in the result",
    "unconfirmed": "In the best set, which the gate did not confirm",
    "suggested": "Only suggested",
    "left out": "Left out of the result",
    "pruned": "Pruned in screening",
    "rejected": "Rejected before any rollout",
}


class EditLine(KeptEdit):
    """An edit with what became of it, as one row of a list."""

    fate: EditFate
    detail: str


class EditList(Frozen):
    """Every edit that a run tried."""

    kind: Literal["edits"] = "edits"
    run: str
    edits: tuple[EditLine, ...]


class ShownEdit(EditLine):
    """One edit in full."""

    kind: Literal["edit"] = "edit"
    run: str
    failures: tuple[str, ...]  # the tasks that prompted it
    sources: tuple[str, ...]  # the tasks that it shows as examples
    text: str
    notes: str  # that its proposer kept
    files: tuple[FileDiff, ...]  # none if it could not be made
    rollouts: tuple[RolloutLine, ...]  # of every candidate that has it


def list_edits(record: RunRecord) -> EditList:
    lines = [_line(record, edit) for edit in record.edits]
    return EditList(run=record.id, edits=tuple(sorted(lines, key=lambda line: list(_FATES).index(line.fate))))


def read_edit(record: RunRecord, name: str) -> ShownEdit:
    edit = record.edits[name]
    try:
        files = record.files_of(name)
    except UnusableEditError:
        files = []
    return ShownEdit(
        **dict(_line(record, name)),
        run=record.id,
        failures=edit.failures,
        sources=edit.sources,
        text=edit.new_text,
        notes=edit.notes,
        files=as_diffs(files),
        rollouts=as_lines(row for row in record.rows if name in record.candidates[row.candidate].edits),
    )


def show_edit_list(console: Console, shown: EditList) -> None:
    if not shown.edits:
        console.print(f"The run {shown.run} has proposed no edit.")
        return
    rows = [
        (e.id, e.fate, e.proposer, points(e.effect), effort_change(e.saving), f"{e.tokens:+,}", f"{e.reason:.90}")
        for e in shown.edits
    ]
    console.print(grid([("edit", "fate", "from", "points", "", "tokens", "reason"), *rows]))
    console.print(
        "\nPoints are training estimates. `skilltune show ID` shows an edit, a task or a rollout.", style="dim"
    )


def show_edit(console: Console, shown: ShownEdit) -> None:
    show_edit_heading(console, shown)
    console.print(printable(f"{_FATES[shown.fate]}{f': {shown.detail}' if shown.detail else ''}."))
    rows = [("Prompted by", ", ".join(shown.failures)), ("Shows the tasks", ", ".join(shown.sources))]
    if rows := [row for row in rows if row[1]]:
        console.print(grid(rows))
    if shown.notes:
        console.print("\nIts proposer's notes:", style="bold")
        console.print(printable(shown.notes))
    console.print()
    if shown.files:
        show_files(console, shown.files)
    else:
        console.print(printable(shown.text))
    if shown.rollouts:
        first = shown.rollouts[:MOST_ROLLOUTS_SHOWN]
        console.print(f"\nThe first {len(first)} of {len(shown.rollouts):,} rollouts with it:", style="bold")
        show_lines(console, first)
        show_means(console, shown.rollouts)


def _line(record: RunRecord, name: str) -> EditLine:
    edit, estimates = record.edits[name], record.estimates
    proposals = [proposal for proposal in record.proposals if proposal.edit and proposal.edit.id == name]
    proposal = min(proposals, key=lambda proposal: proposal.outcome == "rejected", default=None)
    detail = BREAKS_OTHERS if name in estimates.harmful else proposal.detail if proposal else ""
    if kept := next((kept for kept in record.result.edits if kept.id == name), None):
        return EditLine(**dict(kept), fate="kept", detail=detail)
    as_survivor: EditFate = "unconfirmed" if name in record.best.edits else "left out"
    return EditLine(
        id=name,
        proposer=edit.proposer,
        reason=edit.reason,
        tokens=estimates.added_tokens[name] if name in estimates.added_tokens else _tokens_added(record, name),
        effect=estimates.effects.get(name),
        saving=estimates.savings.get(name),
        fate=proposal.outcome if proposal and proposal.outcome != "survived" else as_survivor,
        detail=detail,
    )


def _tokens_added(record: RunRecord, name: str) -> int:
    beneath = record.beneath(name)
    try:
        return record.build((*beneath, name)).tokens - record.build(beneath).tokens
    except UnusableEditError:
        return 0
