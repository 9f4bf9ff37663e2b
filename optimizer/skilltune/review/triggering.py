"""Load rates in the terminal. Where the agent was given no choice, they print nothing."""

from rich.console import Console

from skilltune.review.text import grid
from skilltune.store import Comparison, Triggering
from skilltune.verdict.triggering_wording import triggering_table


def show_triggering(console: Console, triggering: Triggering | None) -> None:
    if triggering:
        console.print("\nTriggering", style="bold")
        console.print(grid(triggering_table(triggering)))


def show_triggering_change(console: Console, comparison: Comparison, title: str, versions: tuple[str, str]) -> None:
    if change := comparison.triggering:
        console.print(f"\n{title}", style="bold")
        console.print(grid([("", *versions), *triggering_table(change.before, change.after)]))
