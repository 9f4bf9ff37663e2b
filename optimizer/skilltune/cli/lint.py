"""The `lint` command."""

from pathlib import Path

import click

from skilltune.cli.options import json_option


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option("--fix", is_flag=True, help="Mend what is safe to mend.")
@json_option
def lint(path: Path | None, fix: bool, as_json: bool) -> None:
    """Check a skill, with no model or sandbox."""
    raise NotImplementedError
