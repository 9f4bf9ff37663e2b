"""Finds the answer in a reply that calls no tool."""

import ast
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from skilltune.agents.tools.calls import UNREADABLE
from skilltune.models.json_replies import repaired_json

_NUMBER = r"-?\d+(?:\.\d+)?"
_STATED = r"the (?:final )?answer is:?(.+)"
_WRAPPERS = (
    r"<answer>(.*?)(?:</answer>|\Z)",
    r"```\w*\n(.*?)(?:```|\Z)",
    r"^\W*(?:final )?answer\**:\**(.+)",
    f"^{_STATED}",
)


class StatedAnswer(NamedTuple):
    """The value that a reply gives as its answer."""

    value: Any
    numeral: str | None = None  # a lone number as it was written, since 128.10 may be a version


def find_answer(reply: str) -> StatedAnswer | None:
    """Gives None for prose, in which only a reader could tell the answer from the words around it."""
    if keyed := re.search(r"""\{\s*["']?answer["']?\s*:\s*(.*)""", reply, re.DOTALL | re.IGNORECASE):
        # Unquoted, a version such as 8.4.0 is no JSON at all, and a repair would guess at it.
        if (bare := re.match(r"([\w.+-]+)\s*(?:[,}]|\Z)", keyed[1])) and (answer := _whole(bare[1])):
            return answer
        found = repaired_json(keyed[0])
        holder = found[0] if isinstance(found, list) and found else found
        if not (isinstance(holder, dict) and holder):
            return None
        value = next(iter(holder.values()))
        stated = isinstance(value, str) and re.fullmatch(_STATED, value, re.IGNORECASE)
        return (stated and _whole(stated[1].strip())) or StatedAnswer(value)
    for wrapper in _WRAPPERS:
        if found := re.findall(wrapper, reply, re.DOTALL | re.IGNORECASE | re.MULTILINE):
            reply = found[-1]
    return _whole(reply.strip())


def _whole(text: str) -> StatedAnswer | None:
    if re.fullmatch(_NUMBER, text):
        with suppress(ValueError):  # 007 is a name
            return StatedAnswer(json.loads(text), numeral=text)
    for parse in (json.loads, ast.literal_eval):
        with suppress(*UNREADABLE):
            value = parse(text)
            if isinstance(value, str | list | dict | tuple | set | bool | None):
                return StatedAnswer(json.loads(json.dumps(value, default=list)))
    if text.startswith(("[", "{")) and (value := repaired_json(text)):
        return StatedAnswer(value)
    word = text.removesuffix(".").strip("*`")
    if len(word.split()) != 1 or "<" in word:
        return None
    return StatedAnswer(word) if word == text else _whole(word)
