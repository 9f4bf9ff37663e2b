"""The `report` command."""

import click

from skilltune.cli.options import json_option, run_argument


@click.command()
@run_argument
@json_option
def report(run_name: str | None, as_json: bool) -> None:
    """Write a run's report as HTML, or as a pull request body."""
    raise NotImplementedError
