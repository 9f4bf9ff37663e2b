"""The commands that read a run. They need no model, sandbox or valid config."""

from pathlib import Path

import click

from skilltune.cli.options import json_option, run_argument
from skilltune.cli.outcome import answering


@click.command()
@run_argument
@json_option
def status(run_name: str | None, as_json: bool) -> None:
    """Say how a run is going, or how it went."""
    with answering(as_json) as answer:
        from skilltune import review, workspace

        answer(review.read_status(workspace.find_runs(Path()), run_name), review.show_status)


@click.command()
@run_argument
@json_option
def diff(run_name: str | None, as_json: bool) -> None:
    """Show each edit with its reason, cost and effect."""
    with answering(as_json) as answer:
        from skilltune import review, workspace

        answer(review.read_diff(workspace.find_runs(Path()), run_name), review.show_diff)


@click.command()
@click.argument("item", metavar="[ID]", required=False)
@run_argument
@json_option
def show(item: str | None, run_name: str | None, as_json: bool) -> None:
    """Show one edit, rollout or task.

    ID is an edit's id, a rollout's such as r12, or a task's. Without one, it lists every edit that the run tried.
    """
    with answering(as_json) as answer:
        from skilltune import review, workspace

        answer(review.read_item(workspace.find_runs(Path()), item, run_name), review.show_item)


@click.command()
@run_argument
@click.option("--edit", "only", metavar="ID", multiple=True, help="Apply this edit, not all of them. Repeatable.")
@click.option("--skip", metavar="ID", multiple=True, help="Leave this edit out. Repeatable.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@json_option
def apply(run_name: str | None, only: tuple[str, ...], skip: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Bring a run's edits into the working tree.

    They are merged with what you have changed meanwhile. On a conflict, nothing is changed.
    """
    with answering(as_json) as answer:
        from skilltune import review, workspace

        applied = review.apply_edits(workspace.find_runs(Path()), run_name, only=only, skip=skip, dry_run=dry_run)
        answer(applied, review.show_applied)
