"""The closing words of `run`, `eval` and `doctor`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from rich.console import Console

from skilltune.history import KeptEdit, RunResult, describe_gate, describe_test
from skilltune.printable import printable
from skilltune.review.text import counted, duration, price, spend
from skilltune.runner import Diagnosis, Evaluation
from skilltune.tasks import SPLITS

_STOPPED = {
    "exhausted": "the proposers had nothing more to try",
    "stalled": "a long row of proposals did nothing",
    "interrupted": "it was interrupted",
    "error": "of an error",
}


def show_run(console: Console, result: RunResult) -> None:
    console.print()
    show_verdict(console, result)
    tokens = result.skill_tokens
    stopped = _STOPPED.get(result.stopped, f"its budget of {result.stopped} was spent")
    lines = [
        f"The skill goes from {tokens.before:,} to {tokens.after:,} tokens; the cap is {tokens.cap:,}."
        if result.edits
        else "",
        f"Spent {counted(result.rollouts, 'rollout')}, {counted(result.proposals, 'proposal')}, "
        f"{spend(result.usage, result.seconds)}. The search stopped because {stopped}.",
        _wear(result),
    ]
    console.print("\n".join(filter(None, lines)))
    console.print("\nNext:", style="bold")
    console.print(_grid(_next_steps(result)))


def show_verdict(console: Console, result: RunResult) -> None:
    console.print(_headline(result), style="bold green" if result.outcome == "win" else "bold yellow")
    if result.gate:
        console.print(describe_gate(result.gate))
    if result.test:
        console.print(describe_test(result.test))
    if result.edits:
        console.print("\nEdits, with their estimated points on the training tasks:", style="bold")
        console.print(
            _grid([(edit.proposer, _effect(edit), f"{edit.tokens:+} tokens", edit.reason) for edit in result.edits])
        )
    earned: dict[str, float] = {}
    for edit in result.edits:
        if edit.effect:
            earned[edit.proposer] = earned.get(edit.proposer, 0.0) + edit.effect.mean
    if earned:
        shares = (f"{name} {100 * earned[name]:+.0f}" for name in sorted(earned, key=lambda name: -earned[name]))
        console.print(f"By proposer: {', '.join(shares)}.")
    console.print()


def show_evaluation(console: Console, evaluation: Evaluation) -> None:
    results = evaluation.results
    statuses = Counter(result.status for result in results)
    console.print(
        f"\nScore {evaluation.score:.1%} on {counted(len(results) - statuses['fault'], 'task')}", style="bold"
    )
    by_split = {s: [r.score for r in results if r.split == s and r.score is not None] for s in SPLITS}
    rows = [
        (
            "Splits",
            ", ".join(f"{split} {fmean(scores):.1%} of {len(scores)}" for split, scores in by_split.items() if scores),
        ),
        ("Results", _commonest(statuses)),
        ("Ran at first try", f"{evaluation.ran_first_try:.0%}"),
        ("Errors", _commonest(evaluation.errors)),
        ("Names the SDK lacks", _commonest(evaluation.missing_names)),
        ("Skill", counted(evaluation.skill_tokens, "token")),
        ("Spent", spend(evaluation.usage, evaluation.seconds)),
        ("Transcripts", f"runs/{evaluation.run}/run.db"),
    ]
    console.print(_grid([row for row in rows if row[1]]))


def show_diagnosis(console: Console, diagnosis: Diagnosis) -> None:
    estimate = diagnosis.estimate
    if diagnosis.short_of:
        limits = " and ".join(f"budget.{limit}" for limit in diagnosis.short_of)
        console.print(f"\nRaise {limits}: it would run out before the search began.", style="bold yellow")
        return
    console.print("\nReady for `skilltune run`.", style="bold green")
    console.print(
        f"Expect up to {counted(estimate.rollouts, 'rollout')}: about {duration(estimate.hours * 3600)}, "
        f"{estimate.tokens:,} tokens, {price(estimate.dollars)}. That is from {counted(diagnosis.sampled, 'rollout')} "
        "of the start; a longer skill and the proposers add to it."
    )


def _headline(result: RunResult) -> str:
    if result.outcome == "win":
        return f"Confirmed a win. It is on the branch {result.branch}."
    if result.outcome == "cut":
        return f"No win. The skill was over its cap, and the branch {result.branch} cuts it to fit."
    if result.outcome == "unconfirmed":
        return f"No confirmed win. The best candidate is kept on the branch {result.unconfirmed_branch}."
    return "No win. The search found no edit worth keeping, so nothing was committed."


def _wear(result: RunResult) -> str:
    if not any(result.uses.values()):
        return ""
    caution = " Each use makes a lucky win likelier." if result.uses["val"] > 1 else ""
    return (
        f"This workspace has used its validation tasks {counted(result.uses['val'], 'time')} "
        f"and its sealed tasks {counted(result.uses['test'], 'time')}.{caution}"
    )


def _next_steps(result: RunResult) -> list[tuple[str, str]]:
    steps = [("skilltune diff", "read the changes")] if result.edits else []
    if result.branch:
        return [*steps, (f"git merge {result.branch}", "keep them")]
    if result.gate:
        return [*steps, ("add tasks", "a larger suite confirms a smaller gain; `skilltune doctor` says how small")]
    if result.edits:
        return [*steps, ("skilltune run", "confirm a gain, given enough tasks and budget and no --explore")]
    return [
        ("skilltune eval --split train", "see how the agent fails"),
        ("edit skilltune.toml", "give proposer.model a strong model, or give tasks a solution"),
    ]


def _effect(edit: KeptEdit) -> str:
    return f"{100 * edit.effect.mean:+3.0f} ± {100 * edit.effect.deviation:.0f}" if edit.effect else ""


def _commonest(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in Counter(counts).most_common(6))


def _grid(rows: Sequence[Sequence[str]]) -> str:
    """Plain columns, so that a long last cell wraps in the terminal and a log has no padding."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
