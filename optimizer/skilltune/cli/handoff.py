"""The `handoff` command, by which the user's own coding agent answers a command's model calls."""

import os
import sys
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from skilltune.cli.options import json_option
from skilltune.cli.output import printing_result
from skilltune.errors import InputError, SkilltuneError
from skilltune.printable import printable

if TYPE_CHECKING:
    from skilltune.handoff.queue import Queue
    from skilltune.handoff.worker import Worker

seconds_option = click.option(
    "--seconds",
    type=click.IntRange(min=0),
    metavar="N",
    default=90,  # a coding agent's commands time out after about two minutes
    help="The longest wait; 90 by default.",
)
ticket_argument = click.argument("ticket")


@click.group(invoke_without_command=True, subcommand_metavar="[COMMAND]")
@click.option("--wait", is_flag=True, help="First wait until a worker is needed, or the command has ended.")
@seconds_option
@json_option
def handoff(wait: bool, seconds: int, as_json: bool) -> None:
    """Let your own coding agent answer as the model.

    With model = "handoff", a command queues its conversations. This says how they stand, and prints a prompt for
    each fresh worker that is needed. `skilltune handoff skill` teaches a coding agent the rest.
    """
    if click.get_current_context().invoked_subcommand:
        return
    with printing_result(as_json, needs_git=False) as print_result:
        from skilltune.handoff.dispatch import describe_dispatch, dispatch

        print_result(dispatch(_queue(), seconds if wait else 0), lambda _, found: click.echo(describe_dispatch(found)))


@handoff.command()
@ticket_argument
def take(ticket: str) -> None:
    """For a worker: print a conversation, and how to answer."""
    _as_worker(ticket, 0, lambda worker: worker.take())


@handoff.command()
@ticket_argument
@click.argument("number", type=click.IntRange(min=1))
@click.argument("file", type=click.File("rb"), default="-")
@seconds_option
def reply(ticket: str, number: int, file: BinaryIO, seconds: int) -> None:
    """For a worker: send a reply, and print the next message.

    The reply to message NUMBER is the exact text of FILE, or else of standard input.
    """
    _as_worker(ticket, seconds, lambda worker: worker.reply(number, file.read().decode(errors="replace")))


@handoff.command()
@ticket_argument
@click.argument("page", type=click.IntRange(min=1), default=1)
@seconds_option
def read(ticket: str, page: int, seconds: int) -> None:
    """For a worker: wait for the next message, or print a page of it."""
    _as_worker(ticket, seconds, lambda worker: worker.read(page))


@handoff.command()
@ticket_argument
def drop(ticket: str) -> None:
    """Give up a worker that has stopped, so that a fresh one begins again."""
    with printing_result(False, needs_git=False):
        if mailbox := _queue().find(ticket):
            mailbox.close()
        click.echo("It is dropped, and a fresh worker will be asked for." if mailbox else "It was over already.")


@handoff.command()
@click.option("--out", metavar="DIR", type=click.Path(path_type=Path), help="Install it in this folder of skills.")
def skill(out: Path | None) -> None:
    """Print the skill that teaches a coding agent to use skilltune."""
    with printing_result(False, needs_git=False):
        text = (files("skilltune.handoff") / "skills/skilltune/SKILL.md").read_bytes()
        if out is None:
            click.echo(text, nl=False)
            return
        file = out / "skilltune" / "SKILL.md"
        if file.exists() and file.read_bytes() != text:
            raise InputError("is there already, with other text; remove it first", file=file)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text)
        click.echo(f"Installed {printable(str(file))}.")


def _queue() -> "Queue":
    from skilltune.handoff.launcher import RUNS_VARIABLE
    from skilltune.handoff.queue import Queue

    if runs := os.environ.get(RUNS_VARIABLE):
        return Queue(Path(runs))
    from skilltune.workspace import find_runs

    return Queue(find_runs(Path()))


def _as_worker(ticket: str, seconds: int, step: Callable[["Worker"], str]) -> None:
    with printing_result(False, needs_git=False):
        from skilltune.handoff.launcher import LAUNCHER_VARIABLE
        from skilltune.handoff.worker import Worker

        try:
            queue = _queue()
        except InputError:
            raise InputError("run the command exactly as it was given, with the whole path of `skilltune`") from None
        try:
            text = step(Worker(queue, ticket, os.environ.get(LAUNCHER_VARIABLE, "skilltune"), seconds))
        except OSError as error:  # its own message would name the workspace
            raise SkilltuneError(f"the queue cannot be used: {error.strerror}") from None
        # As bytes, since a model is sent its messages exactly, whatever the locale.
        click.echo((printable(text) if sys.stdout.isatty() else text).encode())
