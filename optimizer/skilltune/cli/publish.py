"""The `publish` command."""

from pathlib import Path

import click

from skilltune.cli.options import json_option, run_argument
from skilltune.cli.outcome import answering


@click.command()
@run_argument
@click.option("--out", metavar="DIR", type=click.Path(path_type=Path), help="Write the pack to this folder.")
@click.option("--install", is_flag=True, help="Put the skill in the repository's .agents/skills and .claude/skills.")
@click.option("--into-package", is_flag=True, help="Put the skill in the SDK's package, so that its wheel carries it.")
@click.option("--version", metavar="X.Y.Z", help="This version, in place of the next one.")
@click.option("--owner", metavar="NAME", help="The owner that the plugin marketplace shows.")
@click.option("--force", is_flag=True, help="Publish a result that is no confirmed win. The pack will say so.")
@click.option("--overwrite", is_flag=True, help="Replace files that skilltune did not write, or that were edited.")
@json_option
def publish(
    run_name: str | None,
    out: Path | None,
    install: bool,
    into_package: bool,
    version: str | None,
    owner: str | None,
    force: bool,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Write a skill pack that installs, and tag its version.

    It holds the skill that a run measured, with the evidence. The latest run unless one is named.
    """
    with answering(as_json) as answer:
        from skilltune import workspace
        from skilltune.publish import Request, publish_run, show_publication

        request = Request(
            out=out,
            install=install,
            into_package=into_package,
            version=version,
            owner=owner,
            force=force,
            overwrite=overwrite,
        )
        answer(publish_run(workspace.find_runs(Path()), run_name, request), show_publication)
