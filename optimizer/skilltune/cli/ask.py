"""`skilltune ask`."""

import sys
from pathlib import Path

import click

from skilltune.cli.options import json_option
from skilltune.cli.outcome import answering, plain_console
from skilltune.errors import InputError


@click.command()
@click.argument("question")
@json_option
def ask(question: str, as_json: bool) -> None:
    """Watch the agent answer one question.

    It has the skill and the SDK of the working tree. Nothing is scored or stored. Exits with 1 if it gives no answer.
    """
    with answering(as_json) as answer:
        if not question.strip():
            raise InputError("the question is empty")
        from skilltune import workspace
        from skilltune.cli.display import Display
        from skilltune.review.show.answer import show_answer
        from skilltune.review.show.transcript import TranscriptView
        from skilltune.run.ask import ask

        text = question.encode(errors="replace").decode()  # an argument need not be UTF-8
        with Display() as display:
            result = ask(workspace.open_workspace(Path()), display, text, TranscriptView(plain_console(stderr=as_json)))
        answer(result, show_answer)
        if not result.answered:
            sys.exit(1)
