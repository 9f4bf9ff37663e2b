"""Carries out `skilltune status`: how a run is going, or how it went."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import Field
from rich.console import Console

from skilltune.errors import SkilltuneError
from skilltune.frozen import Frozen
from skilltune.handoff.dispatch import QueueCounts, count_conversations
from skilltune.handoff.queue import Queue
from skilltune.review.summaries import show_edits, show_run
from skilltune.review.tables import show_run_by_model
from skilltune.review.text import counted, duration, facts, grid, spend, time_left
from skilltune.store import Phase, run_names
from skilltune.store.checking import is_checking
from skilltune.store.run_reader import RunState, read_run
from skilltune.store.run_records import RunResult
from skilltune.verdict.headline import describe_verdict, headline
from skilltune.verdict.wording import describe_resuming
from skilltune.workspace import Budget

RECENT = 5

_STEPS: dict[Phase | None, str] = {
    None: "waiting for its first rollout",
    "weigh": "weighing the skill's sections",
    "measure": "measuring the start",
    "screen": "screening edits",
    "replay": "replaying the agent's code",
    "combine": "combining edits",
    "gate": "at the gate",
    "test": "in the sealed test",
    "no-skill": "in the sealed test, with no skill",
    "pointer": "in the sealed test, with a pointer to the skill",
    "recheck": "running lost tasks again",
}


class Checking(Frozen):
    """The status of a run that is still making its first checks, and has no name yet."""

    state: Literal["checking"] = "checking"
    run: None = None
    handoff: QueueCounts | None = None


class TrainingProgress(Frozen):
    """The search's first and latest estimates of the best score, which are optimistic."""

    before: float
    after: float
    saving: float | None  # the share of the effort that the best set saves


class RecentProposal(Frozen):
    """One of the latest proposals, and what came of it."""

    outcome: str
    proposer: str
    reason: str


class OtherRun(Frozen):
    """Another run of the workspace, with its verdict in one line."""

    run: str
    verdict: str


class RunStatus(RunResult):
    """A run's result so far with its progress, which is also the command's JSON."""

    state: RunState
    began: datetime
    phase: Phase | None  # of the latest rollout
    idle_seconds: float | None  # since then
    expected_rollouts: int | None
    seconds_left: float | None
    budget: Budget
    training: TrainingProgress | None
    recent: tuple[RecentProposal, ...]
    other_runs: tuple[OtherRun, ...]
    how_to_resume: str = Field(exclude=True)
    successor: str | None = None  # the run that took it over
    handoff: QueueCounts | None = None  # of the whole workspace, while the run goes on through the hand-off


def read_status(runs: Path, run: str | None) -> RunStatus | Checking:
    if not run and is_checking(runs):
        return Checking(handoff=count_conversations(Queue(runs)))
    with read_run(runs, run) as record:
        heartbeat = record.heartbeat
        live = heartbeat if record.state == "running" else None
        estimates = [best.estimate for best in record.best_so_far if best.estimate is not None]
        efforts = [best.effort for best in record.best_so_far if best.effort]
        saving = 1 - efforts[-1] / efforts[0] if efforts else None
        recent = record.proposals[-RECENT:]
        is_served = record.state == "running" and record.inputs.config.handed_off
        return RunStatus(
            **dict(record.result),
            state=record.state,
            began=record.inputs.began,
            phase=heartbeat.phase if heartbeat else None,
            idle_seconds=round((datetime.now().astimezone() - live.at).total_seconds(), 1) if live else None,
            expected_rollouts=live.expected_rollouts if live else None,
            seconds_left=time_left(live.seconds, live.rollouts, live.expected_rollouts) if live else None,
            budget=record.inputs.config.budget,
            training=TrainingProgress(before=estimates[0], after=estimates[-1], saving=saving) if estimates else None,
            recent=tuple(
                RecentProposal(outcome=v.outcome, proposer=v.proposer, reason=v.edit.reason if v.edit else v.detail)
                for v in recent
            ),
            other_runs=tuple(_other_runs(runs, record.id)),
            successor=record.successor,
            handoff=count_conversations(Queue(runs)) if is_served else None,
            how_to_resume=record.inputs.how_to_resume(record.id),
        )


def show_status(console: Console, status: RunStatus | Checking) -> None:
    if isinstance(status, Checking):
        console.print("A run is making its checks, and has spent no rollout yet.", style="bold")
        if status.handoff:
            console.print(status.handoff.with_advice)
        return
    console.print(f"Run {status.run}, begun {status.began:%Y-%m-%d %H:%M}", style="dim")
    if status.state in ("finished", "interrupted"):
        show_run(console, status, status.how_to_resume)
    else:
        _show_unfinished(console, status)
    if status.successor:
        console.print(f"\nIt went on as the run {status.successor}.", style="bold", markup=False)
    if status.other_runs:
        console.print("\nOther runs:", style="bold")
        console.print(grid([(other.run, other.verdict) for other in status.other_runs]))


def _show_unfinished(console: Console, status: RunStatus) -> None:
    console.print(describe_verdict(status), style="bold" if status.state == "running" else "bold red")
    expected = f" of about {status.expected_rollouts:,}" if status.expected_rollouts else ""
    idle = f"; the latest ended {duration(status.idle_seconds)} ago" if status.idle_seconds is not None else ""
    training = status.training
    effort = f" and {-training.saving:+.0%} effort" if training and training.saving else ""
    rows = [
        ("Step", _STEPS.get(status.phase, "")),
        ("Rollouts", f"{status.rollouts:,}{expected}{idle}"),
        ("Hand-off", status.handoff.with_advice if status.handoff else ""),
        ("Time left", f"about {duration(status.seconds_left)}" if status.seconds_left is not None else ""),
        ("Spent", f"{counted(status.proposals, 'proposal')}, {spend(status.usage, status.seconds)}"),
        ("Budget", ", ".join(f"{limit} {allowed:,.10g}" for limit, allowed in status.budget if allowed)),
        (
            "Training",
            f"{training.before:.0%} to {training.after:.0%}{effort}, an optimistic estimate" if training else "",
        ),
    ]
    console.print(facts(rows))
    show_run_by_model(console, status)
    show_edits(console, status)
    if status.recent:
        console.print("\nLatest proposals:", style="bold")
        console.print(grid([(p.outcome, p.proposer, f"{p.reason:.100}") for p in status.recent]))
    if status.resumable:
        console.print(f"\n{describe_resuming(status.how_to_resume)}", style="bold")


def _other_runs(runs: Path, shown: str) -> list[OtherRun]:
    others = []
    for name in [name for name in reversed(run_names(runs)) if name != shown][:RECENT]:
        with suppress(SkilltuneError), read_run(runs, name) as record:
            others.append(OtherRun(run=name, verdict=headline(record.result)))
    return others
