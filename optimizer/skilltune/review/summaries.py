"""The summaries that `run`, `try`, `eval` and `doctor` print when they end."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from rich.console import Console

from skilltune.printable import printable
from skilltune.review.budget_plan import show_advice, show_costs
from skilltune.review.tables import (
    show_difference_by_model,
    show_effort,
    show_run_by_model,
    show_scores_by_model,
    show_triggering,
    show_triggering_change,
)
from skilltune.review.text import counted, effort_change, facts, grid, points, share, spend
from skilltune.store.eval_records import Against, Diagnosis, Evaluation, Finding
from skilltune.store.run_records import EARLY_ENDS, SET_POINTER, RunResult, Scripts
from skilltune.tasks import SPLITS
from skilltune.verdict import objection
from skilltune.verdict.effort_wording import describe_effort
from skilltune.verdict.headline import (
    describe_wear,
    headline,
    is_about_saving,
    is_contradicted,
    is_cut,
    is_plain_win,
    is_win,
    may_beat_no_skill,
    verdict_details,
)
from skilltune.verdict.triggering_wording import describe_masking, describe_requests
from skilltune.verdict.wording import (
    describe_cut,
    describe_difference,
    describe_gate,
    describe_kinds,
    describe_score_shift,
    describe_scripts,
    describe_stop,
    describe_test,
    versions_of,
)
from skilltune.workspace import Budget

MOST_TASKS_NAMED = 10

FEW_PROPOSALS = 10

TRY_NO_SKILL = ("skilltune try --no-skill", "gate the skill as it stands against none, to publish it with that")

_FINDINGS: dict[Finding | None, str] = {
    "needs no skill": "With no skill, every one passed at once. If the rest are like them, the library needs no skill "
    "for these tasks, or they are too easy: add harder jobs of several steps before you pay for a run.",
    "too easy": "With the skill, every one passed at once. If the rest are like them, the tasks are too easy for a "
    "run: it has no score to gain, and little to save but the skill's own tokens.",
    "room to improve": "With the skill, some failed or took several steps, so a run may have something to improve.",
}


def show_run(console: Console, result: RunResult, how_to_resume: str | None = None) -> None:
    """Prints a run's verdict, edits, cost and next steps. `how_to_resume` is for a run that the API began."""
    console.print()
    show_verdict(console, result)
    show_run_by_model(console, result)
    if comparison := result.test or result.gate:
        tasks = f"on the {'sealed' if result.test else 'validation'} tasks"
        show_effort(console, comparison, f"Effort {tasks}", versions_of(result))
        show_triggering_change(console, comparison, f"Triggering, {tasks}", versions_of(result))
    show_edits(console, result)
    show_scripts(console, result.scripts)
    tokens, searched = result.skill_tokens, result.stopped != "tried"
    proposals = f"{counted(result.proposals, 'proposal')}, " if searched else ""
    lines = [
        describe_cut(result.cut) if result.cut else "",
        f"The skill goes from {tokens.before:,} to {tokens.after:,} tokens; the cap is {tokens.cap:,}."
        if result.edits
        else "",
        f"Spent {counted(result.rollouts, 'rollout')}, {proposals}{spend(result.usage, result.seconds)}."
        + (f" {describe_stop(result)}" if searched else ""),
        describe_wear(result),
    ]
    console.print("\n" + "\n".join(filter(None, lines)))
    console.print("\nNext:", style="bold")
    console.print(grid([*_next_steps(result, how_to_resume), *([TRY_NO_SKILL] if may_beat_no_skill(result) else [])]))


def show_verdict(console: Console, result: RunResult) -> None:
    console.print(headline(result), style="bold green" if is_plain_win(result) else "bold yellow")
    if details := verdict_details(result):
        console.print(" ".join(details))
    if result.gate:
        console.print(("Edits on top of the cut: " if is_cut(result) else "") + describe_gate(result.gate))
    if result.test:
        console.print(describe_test(result.test))
    if result.branch:
        console.print(f"It is on the branch {result.branch}.")
    if result.unconfirmed_branch:
        how = "; `diff` and `apply` take that name" if result.branch else ""
        console.print(f"The unconfirmed edits are kept on the branch {result.unconfirmed_branch}{how}.")


def show_edits(console: Console, result: RunResult) -> None:
    earned: dict[str, float] = {}
    for edit in result.edits:
        if edit.effect:
            earned[edit.proposer] = earned.get(edit.proposer, 0.0) + edit.effect.mean
    if result.edits:
        effort = " and effort" if any(edit.saving for edit in result.edits) else ""
        estimates = f", with their estimated points{effort} on the training tasks" if earned else ""
        console.print(f"\nEdits{estimates}:", style="bold")
        rows = [
            (e.id, e.proposer, points(e.effect), effort_change(e.saving), f"{e.tokens:+} tokens", e.reason)
            for e in result.edits
        ]
        console.print(grid(rows))
    if earned and not is_about_saving(result):
        shares = (f"{name} {100 * earned[name]:+.0f}" for name in sorted(earned, key=lambda name: -earned[name]))
        console.print(f"By proposer: {', '.join(shares)}.")


def show_scripts(console: Console, scripts: Scripts) -> None:
    for warning in describe_scripts(scripts):
        console.print(printable(f"\n{warning}"), style="bold yellow")


def show_evaluation(console: Console, evaluation: Evaluation) -> None:
    results = evaluation.results
    statuses = Counter(result.status for result in results)
    mean = f", the mean of {len(evaluation.models)} models" if evaluation.models else ""
    tasks = counted(len(results) - statuses["fault"], "task") + describe_requests(evaluation.triggering)
    console.print(f"\nScore {evaluation.score:.1%} on {tasks}{mean}", style="bold")
    by_split = {s: [r.score for r in results if r.split == s and r.score is not None] for s in SPLITS}
    rows = [
        (
            "Splits",
            ", ".join(f"{split} {fmean(scores):.1%} of {len(scores)}" for split, scores in by_split.items() if scores),
        ),
        ("Results", _commonest(statuses)),
        ("Cause of them all", f"{results[0].problem:.400}" if len({r.problem for r in results}) == 1 else ""),
        ("A task took", describe_effort(evaluation.effort) if evaluation.effort else ""),
        ("Ran at first try", share(evaluation.ran_first_try)),
        ("Errors", _commonest(evaluation.errors)),
        ("Names the SDK lacks", _commonest(evaluation.missing_names)),
        ("Skill", counted(evaluation.skill_tokens, "token")),
        ("Spent", spend(evaluation.usage, evaluation.seconds)),
        ("Transcripts", f"skilltune show TASK {evaluation.run}"),
    ]
    console.print(facts(rows))
    if evaluation.handoff_note:
        console.print(evaluation.handoff_note)
    against = evaluation.against
    if against:
        _show_against(console, against)
    if against and against.comparison:
        show_effort(console, against.comparison, "Effort", (against.ref, evaluation.version))
        show_difference_by_model(console, against.comparison, "By model", (against.ref, evaluation.version))
        show_triggering_change(console, against.comparison, "Triggering", (against.ref, evaluation.version))
        if masking := describe_masking(against.comparison):
            console.print(" ".join(masking), style="bold yellow")
    else:
        show_scores_by_model(console, evaluation)
        show_triggering(console, evaluation.triggering)
    for failure in evaluation.failed_checks:
        console.print(printable(f"Check failed. {failure}"), style="bold red")


def show_diagnosis(console: Console, diagnosis: Diagnosis) -> None:
    _show_samples(console, diagnosis)
    if diagnosis.pointer_note:
        console.print(diagnosis.pointer_note, style="bold")
    show_costs(console, diagnosis)
    show_advice(console, diagnosis)
    if not diagnosis.short_of and (saving := diagnosis.confirmable_saving):
        console.print(f"With these tasks, a run is likely to confirm a saving only if it is {saving:.0%} or more.")


def _show_samples(console: Console, diagnosis: Diagnosis) -> None:
    if not diagnosis.no_skill:
        return
    console.print(f"\nOn {counted(diagnosis.with_skill.tasks, 'training task')}, once each", style="bold")
    sides = {"with the skill": diagnosis.with_skill, "no skill": diagnosis.no_skill}
    rows = [(name, f"{s.score:.0%}", describe_effort(s.effort) if s.effort else "") for name, s in sides.items()]
    console.print(grid([("", "score", "a task took"), *rows]))
    console.print(_FINDINGS[diagnosis.finding], style="" if diagnosis.finding == "room to improve" else "bold yellow")
    if diagnosis.skill_helps:
        console.print("The skill did better than none, which `skilltune try --no-skill` can confirm.")
    console.print(
        "So few rollouts are only a hint. `skilltune eval --split train`, with and without --no-skill, tries them all.",
        style="dim",
    )


def _show_against(console: Console, against: Against) -> None:
    console.print(printable(f"\nAgainst {against.ref}"), style="bold")
    if not (change := against.comparison):
        console.print("  The skill and the SDK are the same there, so it was not run.")
        return
    rows = [
        ("Score", describe_score_shift(change)),
        ("Difference", describe_difference(change)),
        ("Not ruled out", f"a loss of {-100 * change.low:.0f} points" if change.low < -0.005 else ""),
        ("Better", _some(against.fixed)),
        ("Worse", _some(against.broken)),
        ("Worse when run again", _some(against.stay_broken)),
        ("Kinds", " ".join(describe_kinds(change))),
    ]
    console.print(facts(rows))


def _some(tasks: Sequence[str]) -> str:
    more = f" and {len(tasks) - MOST_TASKS_NAMED} more" if len(tasks) > MOST_TASKS_NAMED else ""
    return ", ".join(tasks[:MOST_TASKS_NAMED]) + more


def _next_steps(result: RunResult, how_to_resume: str | None) -> list[tuple[str, str]]:
    steps = [("skilltune diff", "read the changes")] if result.edits else []
    steps.append(("skilltune report", "a page with the charts and the transcripts"))
    if result.resumable:
        first = "" if result.stopped in EARLY_ENDS else f", once budget.{result.stopped} is raised"
        return [(how_to_resume or f"skilltune run --resume {result.run}", f"go on from here{first}"), *steps]
    if is_contradicted(result):
        return [*steps, *([("edit skilltune.toml", "raise skill.max_tokens")] if is_cut(result) else [])]
    if result.baseline == "no skill" and is_win(result):
        return [*steps, ("skilltune publish --out DIR", "write the pack, with this evidence")]
    if result.branch:
        keep = "git commit" if result.is_by_hand else "skilltune apply"
        return [
            *steps,
            (keep, "keep them"),
            *([("skilltune publish --out DIR", "write the pack")] if is_win(result) else []),
        ]
    if SET_POINTER in (result.pointer_note or ""):  # no edit and no larger suite helps a skill that is not read
        return [*steps, ("edit skilltune.toml", "set agent.pointer = true, and run this again")]
    if result.baseline == "no skill":
        steps.append(("skilltune run", "search for edits that make the skill help"))
    if objection(result.gate, None) in ("loss", "score fell", "small saving", "costlier"):
        return steps  # more tasks would not change that
    if result.gate:
        return [*steps, ("add tasks", "a larger suite confirms a smaller gain; `skilltune doctor` says how small")]
    if result.is_by_hand:
        return [*steps, ("skilltune try", "put them through the gate again")]
    if result.baseline == "no skill":
        return steps
    if result.edits:
        return [*steps, ("skilltune run", "confirm a gain, given enough tasks and budget and no --explore")]
    if result.stopped in Budget.model_fields and result.proposals < FEW_PROPOSALS:
        return [*steps, ("edit skilltune.toml", f"raise budget.{result.stopped}, which ended the search early")]
    return [*steps, ("edit skilltune.toml", "give proposer.model a strong model, or give tasks a solution")]


def _commonest(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in Counter(counts).most_common(6))
