"""The functions that a task author calls. They only note a request, which the host carries out once the code ends."""

from __future__ import annotations

import json
from typing import Any

__all__ = ["deliver", "draft", "drafts", "plan"]

drafts: dict[str, dict[str, Any]] = {}

_topics: dict[str, str] = {}
_drafted: dict[str, object] = {}
_delivered: list[str] = []


def plan(topics: dict[str, str]) -> None:
    """Shares out topics, each a name with what it covers, among the authors."""
    _topics.update({str(name): str(words) for name, words in topics.items()})


def draft(name: str, **fields: Any) -> None:
    """Has a task checked. For a name that was drafted before, only the fields that change are needed."""
    fields = drafts[str(name)] = {**drafts.get(str(name), {}), **fields}
    sent = {key: value for key, value in fields.items() if value is not None}
    for key in sent.keys() & {"wrong", "also"}:
        sent[key] = [_as_code(each) for each in (sent[key] if isinstance(sent[key], (list, tuple)) else [sent[key]])]
    if "solution" in sent:
        sent["solution"] = _as_code(sent["solution"])
    # What JSON cannot hold should raise here, where the author sees it.
    _drafted[str(name)] = json.loads(json.dumps(sent, allow_nan=False))


def deliver(*names: str) -> None:
    """Adds sound drafts to the suite."""
    _delivered.extend(map(str, names))


def take_requests() -> object:
    requests = {"topics": dict(_topics), "drafts": dict(_drafted), "deliveries": _delivered[:]}
    for notes in (_topics, _drafted, _delivered):
        notes.clear()
    return requests


def _as_code(solution: object) -> object:
    """A solution that is given as files, as the program that writes them."""
    if not isinstance(solution, dict):
        return solution
    lines = ["from pathlib import Path"]
    for name, text in solution.items():
        if "/" in name:
            lines.append(f"Path({name!r}).parent.mkdir(parents=True, exist_ok=True)")
        is_plain = text.endswith("\n") and "'''" not in text and "\r" not in text
        literal = f"r'''{text}'''" if is_plain else repr(text)
        lines.append(f"Path({name!r}).write_text({literal}, encoding='utf-8')")
    return "\n".join(lines)
