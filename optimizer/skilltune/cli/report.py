"""The `report` command."""

from pathlib import Path

import click

from skilltune.cli.options import json_option, run_argument
from skilltune.cli.outcome import answering


@click.command()
@run_argument
@click.option(
    "--out",
    metavar="FILE",
    help="FILE.html is a page, FILE.md a pull request body, and - prints that body. "
    "By default report.html in the run's folder.",
)
@json_option
def report(run_name: str | None, out: str | None, as_json: bool) -> None:
    """Write a run's report as a page, or as a pull request body.

    The latest run unless one is named. The page is one file that works offline.
    """
    with answering(as_json) as answer:
        from skilltune import workspace
        from skilltune.review.report import write_report

        written = write_report(workspace.find_runs(Path()), run_name, out)
        # As bytes, so that a pipe gets UTF-8 and a usable path in any locale.
        line = written.text or f"{written.path}\n"
        answer(written, lambda *_: click.echo(line.encode(errors="surrogateescape"), nl=False))
