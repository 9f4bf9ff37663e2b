"""Builds a workspace on public data: `python -m evals.real advisories DIR`, from the repository's root."""

import shlex
import tempfile
from collections import Counter
from pathlib import Path

import click

from evals.real.backports import fetch_changelog
from evals.real.build import YEARS, Built, build_advisories, build_backports, build_jobs, build_musique
from evals.real.jobs import YEARS as JOB_YEARS
from evals.real.manuals import read_manuals
from evals.real.musique import MUSIQUE
from evals.real.publishers import clone_advisories, read_advisories
from evals.real.request import skill_request
from evals.real.research import build_research
from evals.real.sources import GITHUB, clone, read_data
from evals.real.workspace import require_free
from skilltune.cli.output import printing_result
from skilltune.printable import printable

folder_argument = click.argument("folder", type=click.Path(path_type=Path))
data_option = click.option(
    "--data",
    type=click.Path(path_type=Path),
    help="An archive, its folder, or what it unpacks to. Without it, the repositories are cloned from GitHub.",
)
packages_option = click.option(
    "--packages",
    type=click.Path(path_type=Path, file_okay=False),
    help="A folder that keeps Debian's packages between builds. Those that it lacks are downloaded with apt-get.",
)


@click.group()
def main() -> None:
    """Build a workspace on public data in a new FOLDER."""


@main.command()
@folder_argument
@data_option
@click.option("--year", "years", type=click.IntRange(2000, 2099), multiple=True, default=YEARS, show_default=True)
def advisories(folder: Path, data: Path | None, years: tuple[int, ...]) -> None:
    """Security advisories, with tasks about the CVEs of each --year."""
    with printing_result(False):
        require_free(folder)
        files = read_advisories(data) if data else clone_advisories(years, _say)
        _show(build_advisories(folder, files, sorted(set(years))), folder)


@main.command()
@folder_argument
@data_option
def jobs(folder: Path, data: Path | None) -> None:
    """Multi-step jobs over the security advisories, for a capable agent."""
    with printing_result(False):
        require_free(folder)
        _show(build_jobs(folder, read_advisories(data) if data else clone_advisories(JOB_YEARS, _say)), folder)


@main.command()
@folder_argument
@data_option
@packages_option
def research(folder: Path, data: Path | None, packages: Path | None) -> None:
    """Jobs over software manuals and the advisories, for siftkit's general skill and for its two rivals."""
    with printing_result(False), tempfile.TemporaryDirectory() as scratch:
        require_free(folder)
        files = read_advisories(data) if data else clone_advisories(JOB_YEARS, _say)
        tasks = build_research(folder, files, read_manuals(), packages or Path(scratch), _say)
        splits = ", ".join(f"{count} {split}" for split, count in Counter(task.split for task in tasks).items())
        click.echo(f"Tasks: {splits}.")
        _show_next(folder, "run")
        click.echo("  (cd tool_caller && skilltune eval)\n  (cd plain_python && skilltune eval)")


@main.command()
@folder_argument
@data_option
@packages_option
def backports(folder: Path, data: Path | None, packages: Path | None) -> None:
    """Sealed jobs that join unlabelled advisories to a Debian changelog, for `skilltune eval`."""
    with printing_result(False), tempfile.TemporaryDirectory() as scratch:
        require_free(folder)
        files = read_advisories(data) if data else clone_advisories(JOB_YEARS, _say)
        _show(build_backports(folder, files, fetch_changelog(packages or Path(scratch))), folder, "eval")


@main.command()
def request() -> None:
    """Print a request for a model to write siftkit's skill from its source and docs alone."""
    click.echo(skill_request())


@main.command()
@folder_argument
@data_option
def musique(folder: Path, data: Path | None) -> None:
    """Multi-hop questions from MuSiQue (Trivedi et al., 2022; CC BY 4.0)."""
    with printing_result(False):
        require_free(folder)
        files = read_data(data, "musique", [MUSIQUE]) if data else clone(MUSIQUE, [MUSIQUE.pattern], GITHUB)
        _show(build_musique(folder, files), folder)


def _say(line: str) -> None:
    click.echo(line, err=True)


def _show(built: Built, folder: Path, command: str = "run") -> None:
    suites = " and ".join(f"{count} in evals/{name}.jsonl" for name, count in built.tasks.items())
    click.echo(f"Indexed {built.pages:,} pages. Tasks: {suites}.")
    _show_next(folder, command)


def _show_next(folder: Path, command: str) -> None:
    click.echo("\nNext:")
    click.echo(printable(f"  cd {shlex.quote(str(folder))}") + f"\n  skilltune doctor\n  skilltune {command}")


if __name__ == "__main__":
    main()
