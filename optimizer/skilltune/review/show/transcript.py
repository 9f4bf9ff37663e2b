"""Shows what an agent, its sandbox and the judge said, as it happens or afterwards."""

import json

from rich.console import Console

from skilltune.models import Message
from skilltune.printable import printable
from skilltune.review.text import counted, facts, price, spend
from skilltune.store import Judgement
from skilltune.store.eval_records import Answer

_SPEAKERS = {"assistant": "Agent", "user": "Sandbox"}


class TranscriptView:
    """Prints the messages of a transcript as titled blocks."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def said(self, message: Message, *, is_the_task: bool = False) -> None:
        self.block("Task" if is_the_task else _SPEAKERS[message.role], message.content)

    def traced(self, lines: tuple[str, ...]) -> None:
        if lines:
            self.block("Trace, which the agent does not see", "\n".join(lines), style="dim")

    def block(self, title: str, text: str, style: str = "") -> None:
        self._console.print(f"\n{title}", style="bold cyan")
        lines = printable(text.replace("\r\n", "\n")).split("\n")
        self._console.print("\n".join(f"  {line}".rstrip() for line in lines), style=style)


def show_judgement(view: TranscriptView, judgement: Judgement) -> None:
    usage = judgement.usage
    cost = counted(usage.tokens, "token") + (f", {price(usage.dollars)}" if usage.dollars else "")
    lines = [
        f"{'met' if finding.met else 'NOT MET':<8} {' '.join(finding.criterion.split())}\n{'':<8} {finding.reason}"
        for finding in judgement.findings
    ]
    view.block(f"Judge ({cost})", "\n".join(lines))


def show_answer(console: Console, shown: Answer) -> None:
    """Shows the end of `skilltune ask`, whose turns were shown as they happened."""
    if shown.answered:
        text = shown.answer if isinstance(shown.answer, str) else json.dumps(shown.answer, ensure_ascii=False)
        TranscriptView(console).block("Answer", text)
    replies = sum(message.role == "assistant" for message in shown.transcript)
    rows = [
        ("Then" if shown.answered else "No answer", shown.problem),
        ("Spent", f"{counted(replies, 'turn')}, {spend(shown.usage, shown.seconds)}"),
    ]
    console.print(f"\n{facts(rows)}")
