"""The `publish` command."""

import click

from skilltune.cli.options import json_option, run_argument


@click.command()
@run_argument
@json_option
def publish(run_name: str | None, as_json: bool) -> None:
    """Write a skill pack that installs."""
    raise NotImplementedError
