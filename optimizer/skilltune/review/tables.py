"""The terminal's tables of effort, of scores by model, and of how often the skill was loaded.

Each prints nothing where it does not apply: where effort was not measured, with one model, or where the agent was
always given the skill.
"""

from rich.console import Console

from skilltune.models import Usage
from skilltune.printable import printable
from skilltune.review.text import grid, price, share
from skilltune.store import Comparison, Triggering
from skilltune.store.eval_records import Evaluation
from skilltune.store.run_records import RunResult
from skilltune.verdict.effort_wording import describe_unearned, effort_table
from skilltune.verdict.triggering_wording import triggering_table
from skilltune.verdict.wording import describe_difference, describe_losses


def show_effort(console: Console, comparison: Comparison, title: str, versions: tuple[str, str]) -> None:
    if effort := comparison.effort:
        console.print(f"\n{title}, with 95% intervals", style="bold")
        console.print(grid(effort_table(effort, versions, comparison.no_skill)))
        for sentence in describe_unearned(effort):
            console.print(sentence)


def show_difference_by_model(console: Console, comparison: Comparison, title: str, versions: tuple[str, str]) -> None:
    if not comparison.models:
        return
    rows = [
        (model, f"{own.before:.1%}", f"{own.after:.1%}", str(own.better), str(own.worse), describe_difference(own))
        for model, own in [*comparison.models.items(), ("mean", comparison)]
    ]
    console.print(f"\n{title}", style="bold")
    console.print(grid([("model", *versions, "better", "worse", "difference"), *rows]))
    for loss in describe_losses(comparison):
        console.print(printable(loss), style="bold yellow")


def show_run_by_model(console: Console, result: RunResult) -> None:
    versions = ("no skill" if result.baseline == "no skill" else "before", "after")
    for title, comparison in (("Gate", result.gate), ("Sealed test", result.test)):
        if comparison:
            show_difference_by_model(console, comparison, f"{title}, by model", versions)
    rows = [
        (
            model,
            "not measured" if own.start is None else f"{own.start:.1%}",
            f"{own.rollouts:,}",
            f"{own.faults:,}",
            _spent(own.usage),
        )
        for model, own in result.models.items()
    ]
    if rows:
        console.print("\nThe whole run, by model", style="bold")
        console.print(grid([("model", "start, in training", "rollouts", "faults", "spent"), *rows]))


def show_scores_by_model(console: Console, evaluation: Evaluation) -> None:
    if not evaluation.models:
        return
    rows = [
        (model, f"{own.score:.1%}", share(own.ran_first_try), _spent(own.usage))
        for model, own in evaluation.models.items()
    ]
    mean = ("mean", f"{evaluation.score:.1%}", share(evaluation.ran_first_try), "")
    console.print("\nBy model", style="bold")
    console.print(grid([("model", evaluation.version, "ran at first try", "spent"), *rows, mean]))


def _spent(usage: Usage) -> str:
    return f"{usage.tokens:,} tokens, {price(usage.dollars)}"


def show_triggering(console: Console, triggering: Triggering | None) -> None:
    if triggering:
        console.print("\nTriggering", style="bold")
        console.print(grid(triggering_table(triggering)))


def show_triggering_change(console: Console, comparison: Comparison, title: str, versions: tuple[str, str]) -> None:
    if change := comparison.triggering:
        console.print(f"\n{title}", style="bold")
        console.print(grid([("", *versions), *triggering_table(change.before, change.after)]))
