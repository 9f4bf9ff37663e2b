"""Scores a serialised answer against a task's `expected`."""

import ast
import json
from typing import Any

from pydantic import JsonValue

from skilltune.tasks.equality import alternatives, by_key, same
from skilltune.tasks.formats.bare_values import BOOLEANS
from skilltune.tasks.pairing import count_pairs
from skilltune.tasks.task import Match
from skilltune.user_files import is_too_deep


def match_answer(answer: JsonValue, expected: JsonValue, match: Match) -> float:
    """Scores an answer from 0 to 1."""
    if options := alternatives(expected):
        return max(match_answer(answer, option, match) for option in options)
    if isinstance(answer, str) and not isinstance(expected, str):
        answer = _read_printed(answer)
    if match == "exact":
        return float(same(answer, expected))
    if isinstance(answer, dict) != isinstance(expected, dict) or not isinstance(answer, list | dict | tuple):
        return 0.0
    given, wanted = _rows(answer), _rows(expected)
    if match == "unordered":
        return float(len(given) == len(wanted) == count_pairs(given, wanted))
    total = len(given) + len(wanted)
    return 2 * count_pairs(given, wanted) / total if total else 1.0


def _read_printed(text: str) -> Any:
    """The value that a text spells, so that `print(json.dumps(rows))` answers as well as `print(rows)`."""
    if text.strip() in BOOLEANS:  # a suite's TRUE is read as a boolean, so the same text must be
        return BOOLEANS[text.strip()]
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return text if is_too_deep(value) else _in_order(value) if isinstance(value, set) else value
    return text


def _in_order(items: set[Any]) -> list[Any]:
    """As the sandbox orders a set."""
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def _rows(value: Any) -> list[Any]:
    return list(by_key(value).items() if isinstance(value, dict) else value)
