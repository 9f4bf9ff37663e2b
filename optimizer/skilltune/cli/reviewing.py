"""The commands that read a stored run. They need no model, sandbox or valid config."""

from pathlib import Path

import click

from skilltune.cli.options import json_option, run_argument
from skilltune.cli.output import printing_result


@click.command()
@run_argument
@json_option
def status(run_name: str | None, as_json: bool) -> None:
    """Say how a run is going, or how it went."""
    with printing_result(as_json) as print_result:
        from skilltune import workspace
        from skilltune.review.status import read_status, show_status

        print_result(read_status(workspace.find_runs(Path()), run_name), show_status)


@click.command()
@run_argument
@json_option
def diff(run_name: str | None, as_json: bool) -> None:
    """Show each edit with its reason, cost and effect."""
    with printing_result(as_json) as print_result:
        from skilltune import workspace
        from skilltune.review.diff import read_diff, show_diff

        print_result(read_diff(workspace.find_runs(Path()), run_name), show_diff)


@click.command()
@click.argument("item", metavar="[ID]", required=False)
@run_argument
@json_option
def show(item: str | None, run_name: str | None, as_json: bool) -> None:
    """Show one edit, rollout or task.

    ID is an edit's id, a rollout's such as r12, or a task's. Without one, it lists every edit that the run tried.
    """
    with printing_result(as_json) as print_result:
        from skilltune import workspace
        from skilltune.review.show import read_item, show_item

        print_result(read_item(workspace.find_runs(Path()), item, run_name), show_item)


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
    with printing_result(as_json) as print_result:
        from skilltune import workspace
        from skilltune.review.apply import apply_edits, show_applied

        applied = apply_edits(workspace.find_runs(Path()), run_name, only=only, skip=skip, dry_run=dry_run)
        print_result(applied, show_applied)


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
    with printing_result(as_json) as print_result:
        from skilltune import workspace
        from skilltune.review.report.write import write_report

        written = write_report(workspace.find_runs(Path()), run_name, out)
        # As bytes, so that a pipe gets UTF-8 and a usable path in any locale.
        line = written.text or f"{written.path}\n"
        print_result(written, lambda *_: click.echo(line.encode(errors="surrogateescape"), nl=False))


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
    with printing_result(as_json) as print_result:
        from skilltune import workspace
        from skilltune.publish.publication import PublishOptions, show_publication
        from skilltune.publish.release import publish_run

        options = PublishOptions(
            out=out,
            install=install,
            into_package=into_package,
            version=version,
            owner=owner,
            force=force,
            overwrite=overwrite,
        )
        print_result(publish_run(workspace.find_runs(Path()), run_name, options), show_publication)
