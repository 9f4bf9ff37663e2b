"""One readable transcript of all that a program and its model said, whatever conversations it was spread over."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from skilltune.models import Message
from skilltune.sandbox.execution import CappedOutput

_OPENING_LETTERS = 200


class Transcript:
    """The messages of one attempt by a program, and whether the skill was among them."""

    def __init__(self, task: str, skill: str, longest: int, on_message: Callable[[Message], None] | None) -> None:
        """`skill` is the body to look out for. What the program says after its first call is cut to `longest`."""
        self.messages: list[Message] = []
        self.loaded = False
        self.side_calls = 0
        self._instructions: set[str] = set()  # the first message of each call that offered tools
        self._task = task
        self._opening = _letters(skill)[:_OPENING_LETTERS]
        self._longest = longest
        self._on_message = on_message
        self._heard: Counter[tuple[str, str]] = Counter()
        self._lock = threading.Lock()

    def add(self, conversation: Sequence[Message], reply: str, *, has_tools: bool = False) -> None:
        """Keeps what is new in a call, which repeats its conversation so far.

        A program that works with tools also makes side calls, for a title or a summary. These offer none, and have
        instructions of their own.
        """
        heard = Counter((str(each.role), each.content) for each in conversation if each.role != "assistant")
        with self._lock:
            if has_tools:
                self._instructions.add(conversation[0].content)
            elif self._instructions and conversation[0].content not in self._instructions:
                self.side_calls += 1
                return
            news = [(role, _unwrapped(text)) for role, text in (heard - self._heard).elements()]
            self._heard |= heard
            self.loaded |= any(self._opening and self._opening in _letters(text) for _, text in news)
            if self.messages:
                added = [Message(role="user", content=self._cut(text)) for role, text in news if role == "user"]
            else:
                added = []
                around = (
                    text.rstrip().removesuffix(self._task.strip()) if role == "user" else text for role, text in news
                )
                told = "\n\n".join(filter(None, around))
                self.messages = [Message(role="system", content=told), Message(role="user", content=self._task)]
            for message in (*added, Message(role="assistant", content=reply or "(no reply)")):
                self.messages.append(message)
                if self._on_message:
                    self._on_message(message)

    def _cut(self, text: str) -> str:
        output = CappedOutput(self._longest)
        output.add(text.encode(errors="replace"))
        return output.text()


def describe_calls(reply: Mapping[str, Any]) -> str:
    """A reply that calls tools, in the form of chat completions, as text."""
    functions = (call["function"] for call in reply["tool_calls"])
    calls = [f"[{function.get('name')}]\n{_unwrapped(function.get('arguments', ''))}" for function in functions]
    return "\n\n".join(filter(None, [reply.get("content"), *calls]))


def _unwrapped(text: str) -> str:
    """A JSON object's fields as plain text, in which code and tracebacks have their lines."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return text
    if not isinstance(fields, dict) or not any(isinstance(value, str) for value in fields.values()):
        return text
    shown = ((name, value if isinstance(value, str) else json.dumps(value)) for name, value in fields.items())
    lines = (f"{name}:\n{value}" if "\n" in value else f"{name}: {value}" for name, value in shown)
    return "\n".join(lines).encode(errors="replace").decode()


def _letters(text: str) -> str:
    """What is left as it was by a tool that numbers or indents lines."""
    return "".join(filter(str.isalpha, text))
