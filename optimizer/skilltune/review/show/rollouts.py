"""A rollout with its transcript, and lists of them."""

import json
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Literal

from rich.console import Console

from skilltune.frozen import Frozen
from skilltune.printable import printable
from skilltune.review.show.transcript import TranscriptView, show_judgement
from skilltune.review.text import SPLIT_NAMES, counted, facts, grid, spend
from skilltune.store import Phase, Rollout, RolloutRow, RunStore, Status
from skilltune.store.run_reader import RunRecord
from skilltune.tasks import Split
from skilltune.verdict.effort_wording import describe_effort


class RolloutLine(Frozen):
    """A rollout as one row of a list."""

    id: str
    task: str
    phase: Phase
    candidate: str
    model: str
    status: Status
    score: float | None
    problem: str
    loaded: bool | None


class ShownRollout(Rollout):
    """One rollout in full."""

    kind: Literal["rollout"] = "rollout"
    run: str
    id: str
    split: Split | None  # None in an eval, whose JSON has it
    edits: tuple[str, ...]  # of its candidate


class RolloutList(Frozen):
    """The rollouts of one task, or of a whole eval."""

    kind: Literal["rollouts"] = "rollouts"
    run: str
    rollouts: tuple[RolloutLine, ...]
    latest: ShownRollout | None  # where the list is of one task


def as_lines(rows: Iterable[RolloutRow]) -> tuple[RolloutLine, ...]:
    fields = RolloutLine.model_fields.keys() - {"id"}
    return tuple(RolloutLine(id=f"r{row.number}", **{name: getattr(row, name) for name in fields}) for row in rows)


def read_rollout(store: RunStore, record: RunRecord | None, number: int) -> ShownRollout:
    rollout = store.rollout(number)
    candidate = next(c for c in store.candidates.all() if c.id == rollout.candidate)
    split = next(task.split for task in record.inputs.tasks if task.id == rollout.task) if record else None
    return ShownRollout(**dict(rollout), run=store.id, id=f"r{number}", split=split, edits=candidate.edits)


def list_rollouts(store: RunStore, record: RunRecord | None, *, task: str | None) -> RolloutList:
    rows = [row for row in store.rollout_rows() if task in (None, row.task)]
    latest = read_rollout(store, record, rows[-1].number) if task else None
    return RolloutList(run=store.id, rollouts=as_lines(rows), latest=latest)


def _result(rollout: RolloutLine | Rollout) -> str:
    return rollout.status + {None: "", True: " (loaded)", False: " (not loaded)"}[rollout.loaded]


def show_lines(console: Console, lines: Sequence[RolloutLine]) -> None:
    rows = [("rollout", "step", "task", "candidate", "model", "result", "")]
    rows += [(r.id, r.phase, r.task, r.candidate, r.model, _result(r), f"{r.problem:.80}") for r in lines]
    console.print(grid(rows if len({line.model for line in lines}) > 1 else [row[:4] + row[5:] for row in rows]))


def show_means(console: Console, lines: Sequence[RolloutLine]) -> None:
    """Shows each model's mean score, if there are several models."""
    scored = [line for line in lines if line.score is not None and line.phase not in ("replay", "pointer")]
    scores = {model: [r.score or 0 for r in scored if r.model == model] for model in sorted({r.model for r in scored})}
    if len(scores) > 1:
        console.print("\nMean score, by model", style="bold")
        console.print(
            grid([(model, f"{fmean(own):.1%}", counted(len(own), "rollout")) for model, own in scores.items()])
        )


def show_rollout_list(console: Console, shown: RolloutList) -> None:
    show_lines(console, shown.rollouts)
    show_means(console, shown.rollouts)
    if shown.latest:
        console.print()
        show_rollout(console, shown.latest)


def show_rollout(console: Console, shown: ShownRollout) -> None:
    split = f"{SPLIT_NAMES[shown.split]} " if shown.split else ""
    style = "bold green" if shown.status == "passed" else "bold red"
    console.print(printable(f"{shown.id}: {_result(shown)} on the {split}task {shown.task}"), style=style)
    turns = sum(message.role == "assistant" for message in shown.transcript)
    rows = [
        ("Why", shown.problem),
        ("Score", f"{shown.score:.2f}" if shown.status == "partial" else ""),
        ("Answer", f"{json.dumps(shown.answer, ensure_ascii=False):.400}" if shown.answer is not None else ""),
        ("Step", shown.phase),
        ("Model", shown.model),
        ("Candidate", f"{shown.candidate}, with {', '.join(shown.edits) or 'no edit'}"),
        ("Effort", describe_effort(shown.effort) if shown.effort else ""),
        ("Spent", f"{counted(turns, 'turn')}, {spend(shown.usage, shown.seconds)}"),
    ]
    console.print(facts(rows))
    view = TranscriptView(console)
    # The system message is the skill, which is the same in every rollout. --json has it.
    said = [(place, message) for place, message in enumerate(shown.transcript) if message.role != "system"]
    for place, message in said:
        view.said(message, is_the_task=place == said[0][0])
        view.traced(shown.trace.get(place, ()))
    if shown.judgement:
        show_judgement(view, shown.judgement)
