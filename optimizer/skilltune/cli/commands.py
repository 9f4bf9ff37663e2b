"""Each command is a thin call into the layers below, imported late so that --help answers at once."""

from pathlib import Path
from typing import Literal

import click

from skilltune.cli.lint import lint
from skilltune.cli.options import json_option
from skilltune.cli.outcome import answering
from skilltune.cli.publish import publish
from skilltune.cli.report import report
from skilltune.errors import InputError

explore_option = click.option(
    "--explore", is_flag=True, help="Search without the gate or the sealed test, on a suite of any size."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="skilltune", message="%(package)s %(version)s")
def main() -> None:
    """Tune an SDK's Agent Skill and docstrings, and commit only what is shown to help.

    Start with `skilltune init --example search`, then `skilltune run`.
    """


@main.command()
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


@main.command()
@explore_option
@json_option
def doctor(explore: bool, as_json: bool) -> None:
    """Check that a run can work, and estimate its cost.

    The estimate takes up to nine rollouts.
    """
    with answering(as_json) as answer:
        from skilltune import review, runner, workspace
        from skilltune.cli.display import Display

        with Display() as display:
            diagnosis = runner.diagnose(workspace.open_workspace(Path()), display, explore=explore)
        answer(diagnosis, review.show_diagnosis)


@main.command(name="eval")
@click.option("--split", type=click.Choice(["train", "val", "test"]), help="One split, not every task.")
@click.option("--ref", metavar="REF", help="The skill and SDK at this git ref, not in the working tree.")
@click.option("--no-skill", is_flag=True, help="Give the agent no skill.")
@json_option
def evaluate(split: Literal["train", "val", "test"] | None, ref: str | None, no_skill: bool, as_json: bool) -> None:
    """Score one version of the skill and the SDK."""
    with answering(as_json) as answer:
        from skilltune import review, runner, workspace
        from skilltune.cli.display import Display

        with Display() as display:
            here = workspace.open_workspace(Path())
            evaluation = runner.evaluate(here, display, split=split, ref=ref, with_skill=not no_skill)
        answer(evaluation, review.show_evaluation)


@main.command()
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="Seeds the search; 0 by default."
)
@explore_option
@json_option
def run(seed: int, explore: bool, as_json: bool) -> None:
    """Search for edits, and commit a confirmed win.

    It goes to a new branch. Your working tree, index and current branch are never touched.
    """
    with answering(as_json) as answer:
        from skilltune import review, runner, workspace
        from skilltune.cli.display import Display

        with Display() as display:
            result = runner.run(workspace.open_workspace(Path()), display, seed=seed, explore=explore)
        answer(result, review.show_run)


@main.command()
@click.argument("run_name", metavar="[RUN]", required=False)
@json_option
def diff(run_name: str | None, as_json: bool) -> None:
    """Show what a run changed, and why. The latest run unless one is named."""
    with answering(as_json) as answer:
        from skilltune import review, workspace

        answer(review.read_diff(workspace.find_runs(Path()), run_name), review.show_diff)


for command in (lint, publish, report):
    main.add_command(command)
