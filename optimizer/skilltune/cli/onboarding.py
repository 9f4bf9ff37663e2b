"""The commands that set up a workspace: `init`, `tasks` and `render`."""

import sys
from pathlib import Path

import click

from skilltune.cli.options import json_option
from skilltune.cli.output import plain_console, printing_result
from skilltune.errors import InputError
from skilltune.printable import printable


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--package", "packages", metavar="NAME", multiple=True, help="The package to tune, by name or folder; repeatable."
)
@click.option(
    "--program", "programs", metavar="COMMAND", multiple=True, help="Tune a skill for this program; repeatable."
)
@click.option("--model", metavar="NAME", help="Have this model write the skill, and set it in the config.")
@click.option("--skill", metavar="FOLDER", type=click.Path(path_type=Path), help="The skill to use, of several.")
@click.option("--example", metavar="NAME", help="Copy a bundled example instead: search or sqlite-utils.")
@json_option
def init(
    folder: Path,
    packages: tuple[str, ...],
    programs: tuple[str, ...],
    model: str | None,
    skill: Path | None,
    example: str | None,
    as_json: bool,
) -> None:
    """Make a workspace for the library or program found here.

    It writes a config and a first skill, and makes a git repo if there is none. It writes over nothing of yours.
    """
    with printing_result(as_json) as print_result:
        if example is not None and (packages or programs or model or skill):
            raise InputError("--package, --program, --model and --skill are for your own library, not for --example")
        if packages and programs:
            raise InputError("--program tunes the skill alone, so it does not go with --package")
        if model is not None and not (model.strip() and model.isprintable()):
            raise InputError('--model needs a name as litellm spells it, or "handoff"')
        from skilltune.onboarding.init.from_example import show_new_workspace, write_example
        from skilltune.onboarding.init.from_library import show_library_workspace, start_workspace

        if example is not None:
            print_result(write_example(example, folder), show_new_workspace)
            return
        from skilltune.cli.display import Display

        with Display() as display:
            new = start_workspace(folder, display, packages=packages, programs=programs, skill=skill, model=model)
        print_result(new, show_library_workspace)


@click.command()
@click.option("--count", type=click.IntRange(1), metavar="N", help="The size to reach; 100 by default.")
@click.option(
    "--seconds", type=click.IntRange(1), metavar="N", default=120, help="For drafting from examples; 120 by default."
)
@click.option("--model", metavar="NAME", help="The model that writes tasks; proposer.model by default.")
@click.option("--no-model", is_flag=True, help="Use no model, even if the config names one.")
@click.option("--about", metavar="TEXT", multiple=True, help="Have the model write tasks on this; may be repeated.")
@click.option("--since", metavar="REF", help="Show what changed in the SDK since a git ref, and draft tasks on it.")
@click.option("--reword", is_flag=True, help="Have the model reword the drafts too, at one call each.")
@click.option(
    "--from",
    "suites",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    metavar="FILE",
    help="Import a HumanEval, promptfoo or `claude plugin eval` suite.",
)
@click.option(
    "--measure",
    type=click.IntRange(0),
    metavar="N",
    help="Try N tasks on the agent with no skill, and favour the hard; 10 by default if a model writes them.",
)
@click.option(
    "--transcripts",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    metavar="PATH",
    help="Draw lessons and tasks from Claude Code's or Codex's transcripts.",
)
@click.option("--check", is_flag=True, help="Only check the suite, and exit with 3 on any problem.")
@json_option
def tasks(
    count: int | None,
    seconds: int,
    model: str | None,
    no_model: bool,
    about: tuple[str, ...],
    since: str | None,
    reword: bool,
    suites: tuple[Path, ...],
    measure: int | None,
    transcripts: tuple[Path, ...],
    check: bool,
    as_json: bool,
) -> None:
    """Draft tasks from the library's docs, examples and tests.

    Sound ones are added to the suite, whose own tasks are never changed. It needs no model.
    """
    with printing_result(as_json) as print_result:
        if model == "":
            raise InputError("--model is empty; name one as litellm spells it")
        if (model or reword) and (no_model or check):
            raise InputError(f"--model and --reword do not go with {'--check' if check else '--no-model'}")
        if about and (no_model or check or reword):
            raise InputError(
                "--about has a model write new tasks, so it does not go with --no-model, --check or --reword"
            )
        if not all(map(str.strip, about)):
            raise InputError("--about is empty; say what the tasks should be about")
        if since is not None and (check or reword):
            raise InputError("--since does not go with --check or --reword")
        if measure and check:
            raise InputError("--measure does not go with --check, which calls no model")
        if check and (suites or transcripts):
            raise InputError("--check adds nothing, so it does not go with --from or --transcripts")
        from skilltune import workspace
        from skilltune.cli.display import Display
        from skilltune.onboarding.drafting.commands import check_suite, draft_tasks
        from skilltune.onboarding.drafting.drafts import DraftingOptions
        from skilltune.onboarding.drafting.results import show_drafting, show_suite_check

        here = workspace.open_workspace(Path())
        if check:
            with Display() as display:
                checked = check_suite(here, display)
            print_result(checked, show_suite_check)
            sys.exit(3 if checked.problems else 0)
        model = None if no_model else model or here.config.proposer.model
        if (reword or about) and not model:
            raise InputError(f"{'--about' if about else '--reword'} needs --model, or proposer.model in the config")
        options = DraftingOptions(
            count=count,
            seconds=seconds,
            model=model,
            reword=reword,
            about=about,
            since=since,
            suites=suites,
            measure=measure,
            transcripts=transcripts,
        )
        with Display() as display:
            drafting = draft_tasks(here, display, options)
        print_result(drafting, show_drafting)


@click.command()
@click.option("--out", metavar="DIR", type=click.Path(file_okay=False), help="Write the skill's whole folder here.")
@json_option
def render(out: str | None, as_json: bool) -> None:
    """Print the skill as an agent would read it.

    It needs no run, model or sandbox, and writes over nothing.
    """
    with printing_result(as_json) as print_result:
        if out == "":
            raise InputError("--out is empty; name a folder")
        from skilltune import workspace
        from skilltune.onboarding.render import render_skill, show_written_skill

        rendered = render_skill(workspace.open_workspace(Path()), Path(out) if out else None)
        if out or as_json:
            print_result(rendered, show_written_skill)
        else:  # a pipe gets the very bytes
            click.echo(printable(rendered.skill) if sys.stdout.isatty() else rendered.skill.encode(), nl=False)
        for note in () if as_json else rendered.notes:
            plain_console(stderr=True).print(printable(note), style="yellow")
