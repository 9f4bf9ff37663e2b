"""The end of `ask`, whose turns were shown as they happened."""

import json

from rich.console import Console

from skilltune.review.show.transcript import TranscriptView
from skilltune.review.text import counted, grid, spend
from skilltune.run.answer import Answer


def show_answer(console: Console, shown: Answer) -> None:
    if shown.answered:
        text = shown.answer if isinstance(shown.answer, str) else json.dumps(shown.answer, ensure_ascii=False)
        TranscriptView(console).block("Answer", text)
    replies = sum(message.role == "assistant" for message in shown.transcript)
    rows = [
        ("Then" if shown.answered else "No answer", shown.problem),
        ("Spent", f"{counted(replies, 'turn')}, {spend(shown.usage, shown.seconds)}"),
    ]
    console.print(f"\n{grid([row for row in rows if row[1]])}")
