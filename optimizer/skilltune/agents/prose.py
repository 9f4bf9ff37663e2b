"""Answers in words. A prompt asks for one at its end, where every kind of agent reads it and no cache is upset."""

from skilltune.agents.fences import extract_code, without_code
from skilltune.sandbox import Execution

_NOTE = "Answer in words. Run code first only if you need to, and put the whole answer in your last reply."

# In characters. A shorter reply may only point at what was printed.
_SHORTEST_WHOLE_REPLY = 80


def in_words(prompt: str) -> str:
    return f"{prompt.rstrip()}\n\n{_NOTE}"


def wants_words(prompt: str) -> bool:
    return prompt.endswith(_NOTE)


def answer_in_words(reply: str, last: Execution | None) -> str:
    """From an agent's last reply and its last execution. Empty if there is nothing, or if a value was submitted."""
    if last and last.submitted:
        return ""
    words = without_code(reply)
    # What was printed on the way to a whole reply is no part of it, and may be the SDK's or the skill's own text.
    if extract_code(reply) is None and len(words) >= _SHORTEST_WHOLE_REPLY:
        return words
    return f"{words}\n\n{last.output.strip() if last and not last.error else ''}".strip()
