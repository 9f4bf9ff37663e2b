"""The `skilltune` command, and its subcommands that run an agent.

Each is a thin call into the layers below, imported late so that --help answers at once.
"""

import atexit
import gc
import sys
from pathlib import Path
from typing import Literal

import click

from skilltune.cli.handoff import handoff
from skilltune.cli.lint import lint
from skilltune.cli.onboarding import init, render, tasks
from skilltune.cli.options import Share, json_option
from skilltune.cli.output import plain_console, printing_result
from skilltune.cli.reviewing import apply, diff, publish, report, show, status
from skilltune.errors import InputError

seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="Seeds random choices; 0 by default."
)
explore_option = click.option(
    "--explore", is_flag=True, help="Search without the gate or the sealed test, on a suite of any size."
)


def _is_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) != click.core.ParameterSource.DEFAULT


class _InWorkingOrder(click.Group):
    """Lists the commands in the order that they are used in, not by name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InWorkingOrder, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="skilltune", message="%(package)s %(version)s")
def main() -> None:
    """Tune an SDK's Agent Skill and docstrings, and commit only what is shown to help.

    In your library, start with `skilltune init` and `skilltune tasks`; to see it work first, with
    `skilltune init --example search`. Then `skilltune run`. The commands that read a run take
    the latest unless one is named.
    """
    # By default the collector walks the libraries' objects again and again as they load, and once more at exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


main.add_command(init)
main.add_command(tasks)


@main.command()
@explore_option
@json_option
def doctor(explore: bool, as_json: bool) -> None:
    """Check that a run can work and is worth its cost.

    It tries five training tasks with the skill and without it, which is ten rollouts for each model.
    """
    with printing_result(as_json) as print_result:
        from skilltune import workspace
        from skilltune.cli.display import Display
        from skilltune.review.summaries import show_diagnosis
        from skilltune.run.commands.doctor import diagnose

        with Display() as display:
            diagnosis = diagnose(workspace.open_workspace(Path()), display, explore=explore)
        print_result(diagnosis, show_diagnosis)


@main.command(name="eval")
@click.option("--split", type=click.Choice(["train", "val", "test"]), help="One split, not every task.")
@click.option("--ref", metavar="REF", help="The skill and SDK at this git ref, not in the working tree.")
@click.option("--no-skill", is_flag=True, help="Give the agent no skill.")
@click.option("--against", metavar="REF", help="Compare with this git ref, and exit with 3 if worse.")
@click.option(
    "--max-drop",
    type=Share(),
    metavar="X",
    help="With --against, the largest drop or share of broken tasks that passes.",
)
@click.option("--fail-under", type=Share(), metavar="X", help="Exit with 3 if the score, from 0 to 1, is lower.")
@json_option
def evaluate(
    split: Literal["train", "val", "test"] | None,
    ref: str | None,
    no_skill: bool,
    against: str | None,
    max_drop: float | None,
    fail_under: float | None,
    as_json: bool,
) -> None:
    """Score one version of the skill and the SDK."""
    with printing_result(as_json) as print_result:
        # An unset variable in a workflow must not turn the check off.
        if "" in (ref, against):
            raise InputError(f"{'--ref' if ref == '' else '--against'} is empty; name a commit, branch or tag")
        if max_drop is not None and not against:
            raise InputError("--max-drop needs --against")
        from skilltune import workspace
        from skilltune.cli.display import Display
        from skilltune.review.summaries import show_evaluation
        from skilltune.run.commands.evaluate import Thresholds, score_version

        thresholds = Thresholds(against=against, max_drop=max_drop, fail_under=fail_under)
        with Display() as display:
            here = workspace.open_workspace(Path())
            evaluation = score_version(
                here, display, split=split, ref=ref, with_skill=not no_skill, thresholds=thresholds
            )
        print_result(evaluation, show_evaluation)
        if evaluation.failed_checks:
            sys.exit(3)


@main.command()
@seed_option
@explore_option
@click.option(
    "--from", "earlier_run", metavar="RUN", help="First check this run's edits again, as after a new release."
)
@click.option(
    "--resume",
    metavar="[RUN]",
    is_flag=False,
    flag_value="",
    help="Go on with a run that ended early; the latest unless one is named.",
)
@json_option
def run(seed: int, explore: bool, earlier_run: str | None, resume: str | None, as_json: bool) -> None:
    """Search for edits, and commit a confirmed win.

    It goes to a new branch. Your working tree, index and current branch are never touched.
    """
    with printing_result(as_json) as print_result:
        from skilltune import workspace
        from skilltune.cli.display import Display
        from skilltune.review.summaries import show_run
        from skilltune.run.commands.start import start_run
        from skilltune.run.resuming.resume import resume_run
        from skilltune.store.checking import RunOptions

        request = RunOptions(seed=seed if _is_given("seed") else None, explore=explore, earlier_run=earlier_run)
        with Display() as display:
            here = workspace.open_workspace(Path())
            result = start_run(here, display, request) if resume is None else resume_run(here, display, resume, request)
        print_result(result, show_run)


@main.command(name="try")
@click.option("--against", metavar="REF", default="HEAD", help="What the edits were made to; HEAD by default.")
@click.option("--reason", "-m", metavar="TEXT", default="Edited by hand", help="Goes into the commit and the report.")
@click.option("--no-skill", is_flag=True, help="Gate the skill as it stands against no skill, not edits.")
@seed_option
@json_option
def try_edits(against: str, reason: str, no_skill: bool, seed: int, as_json: bool) -> None:
    """Put the working tree's edits through the gate.

    The result is a run like any other, to review and to publish.
    """
    with printing_result(as_json) as print_result:
        for option in ("against", "reason"):
            if no_skill and _is_given(option):
                raise InputError(f"--{option} is for edits, and --no-skill measures the skill as it stands")
        from skilltune import workspace
        from skilltune.cli.display import Display
        from skilltune.review.summaries import show_run
        from skilltune.run.commands.by_hand import try_against_no_skill, try_working_tree

        with Display() as display:
            here = workspace.open_workspace(Path())
            if no_skill:
                result = try_against_no_skill(here, display, seed=seed)
            else:
                result = try_working_tree(here, display, against=against, reason=reason, seed=seed)
        print_result(result, show_run)


@main.command()
@click.argument("question")
@json_option
def ask(question: str, as_json: bool) -> None:
    """Watch the agent answer one question.

    It has the skill and the SDK of the working tree. Nothing is scored or stored. Exits with 1 if it gives no answer.
    """
    with printing_result(as_json) as print_result:
        if not question.strip():
            raise InputError("the question is empty")
        from skilltune import workspace
        from skilltune.cli.display import Display
        from skilltune.review.show.transcript import TranscriptView, show_answer
        from skilltune.run.commands.ask import ask

        text = question.encode(errors="replace").decode()  # an argument need not be UTF-8
        with Display() as display:
            result = ask(workspace.open_workspace(Path()), display, text, TranscriptView(plain_console(stderr=as_json)))
        print_result(result, show_answer)
        if not result.answered:
            sys.exit(1)


for command in (handoff, status, diff, show, report, apply, render, lint, publish):
    main.add_command(command)
