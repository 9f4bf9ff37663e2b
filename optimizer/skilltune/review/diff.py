"""Carries out `skilltune diff`: what a run changed, edit by edit."""

from pathlib import Path

from pydantic import Field
from rich.console import Console
from rich.text import Text

from skilltune.printable import printable
from skilltune.review.file_diffs import FileDiff, as_diffs, show_files
from skilltune.review.summaries import show_scripts, show_verdict
from skilltune.review.text import effort_change, grid, points
from skilltune.store import Cut, SectionWorth
from skilltune.store.run_reader import read_run
from skilltune.store.run_records import KeptEdit, RunResult, scripts_in
from skilltune.verdict.wording import describe_cut, describe_docstrings_seen

MOST_MOVED_SHOWN = 12


class EditDiff(KeptEdit):
    """A kept edit with its changes to files."""

    files: tuple[FileDiff, ...]  # on top of the edits before it
    is_cut: bool = Field(exclude=True)


class RunDiff(RunResult):
    """A run's result with its changes to files, which is also the command's JSON."""

    edits: tuple[EditDiff, ...]
    files: tuple[FileDiff, ...]


def read_diff(runs: Path, run: str | None) -> RunDiff:
    with read_run(runs, run) as record:
        result = record.result
        edits = tuple(
            EditDiff(**dict(edit), files=as_diffs(record.files_of(edit.id)), is_cut=bool(result.cut) and place == 0)
            for place, edit in enumerate(result.edits)
        )
        own = {"edits": edits, "scripts": scripts_in(record.files)}  # also of a run that has not ended
        return RunDiff(**dict(result) | own, files=as_diffs(record.files))


def show_diff(console: Console, diff: RunDiff) -> None:
    show_verdict(console, diff)
    if diff.baseline == "no skill":
        console.print("\nThe run measured the skill as it stood, and changed nothing.")
    show_scripts(console, diff.scripts)
    for edit in diff.edits:
        console.print()
        show_edit_heading(console, edit)
        if edit.is_cut and diff.cut:
            _show_cut(console, diff.cut, edit.id)
        else:
            show_files(console, edit.files)
    if any(edit.effect for edit in diff.edits):
        what = "Points and effort" if any(edit.saving for edit in diff.edits) else "Points"
        console.print(
            f"\n{what} are estimates on the training tasks, ± one standard deviation, and optimistic for edits that "
            "were chosen by them. The gate covers the set, not each edit.",
            style="dim",
        )


def show_edit_heading(console: Console, edit: KeptEdit) -> None:
    effort = f" and {effort_change(edit.saving)}" if edit.saving else ""
    effect = f"{points(edit.effect)} points{effort} in training" if edit.effect else "no estimate of its own"
    console.print(Text.assemble((edit.id, "bold yellow"), "  ", (printable(" ".join(edit.reason.split())), "bold")))
    console.print(f"{' ' * len(edit.id)}  {effect}, {edit.tokens:+,} tokens, from {edit.proposer}")
    for sentence in describe_docstrings_seen(edit):
        console.print(printable(f"{' ' * len(edit.id)}  {sentence}"))


def _show_cut(console: Console, cut: Cut, edit: str) -> None:
    """Shows a cut as a table of sections, since the text that it moves word for word would fill many screens."""
    console.print(describe_cut(cut))
    moved = sorted((section for section in cut.sections if not section.kept), key=lambda section: -section.worth)
    rows = [
        (f"{100 * s.worth:.0f}" if s.left_out else "?", f"{s.tokens:,}", _where(s), s.title)
        for s in [*(section for section in cut.sections if section.kept), *moved[:MOST_MOVED_SHOWN]]
    ]
    console.print(
        grid([("points", "tokens", "where", "section"), *rows]), soft_wrap=False, no_wrap=True, overflow="ellipsis"
    )
    more = f"{len(moved) - MOST_MOVED_SHOWN} more moved. " if len(moved) > MOST_MOVED_SHOWN else ""
    if not all(section.left_out for section in cut.sections):
        console.print("Points are estimates on the training tasks; ? is for a section never left out.", style="dim")
    console.print(f"{more}`skilltune show {edit}` has every line.", style="dim")


def _where(section: SectionWorth) -> str:
    return "stays" if section.kept else f"{Path(section.moved_to).name:.24}" if section.moved_to else "dropped"
