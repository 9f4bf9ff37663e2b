"""The commands of the first ten minutes."""

from pathlib import Path

import click

from skilltune.cli.options import json_option
from skilltune.cli.outcome import answering
from skilltune.errors import InputError


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--example", metavar="NAME", help="The bundled example to copy: search.")
@json_option
def init(folder: Path, example: str | None, as_json: bool) -> None:
    """Make a workspace from a bundled example.

    It also makes a git repo if there is none.
    """
    with answering(as_json) as answer:
        from skilltune import onboarding

        if example is None:
            raise InputError(f"name an example to start from: --example {' or '.join(onboarding.example_names())}")
        answer(onboarding.write_example(example, folder), onboarding.show_new_workspace)


COMMANDS = (init,)
