"""JSON Lines, or a JSON list. The content tells them apart, since each is often saved under the other's name."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, NoReturn

from skilltune.tasks.formats.row import CANNOT_EXTEND_EVALS, Fields, LineError, Row, on_line, with_last_line_ended
from skilltune.user_files import line_at

_ADVICE = 'write one whole JSON object on each line, or a list of them, alone or as {"tasks": [...]}'
_OPENING = re.compile(r'\s*(\{\s*"tasks"\s*:\s*)?\[')
_KEY = re.compile(r'(?:\A\s*\{|(?!\A)\s*,)\s*"([^"\\]*)"\s*:\s*')
_SPACE = re.compile(r"\s*")


class _Opening(NamedTuple):
    end: int
    key: str | None  # that holds the list


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {key!r:.60} is given twice")
        fields[key] = value
    return fields


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f'{name} is not JSON; write "{name}" in quotes, or use a check')


STRICT_JSON = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)


def rows(text: str) -> Iterator[Row]:
    if opening := _opening(text):
        yield from (row for row, _, _ in _items(text, opening))
        return
    # Not splitlines(), which also splits at separators that JSON allows inside a string.
    for line, written in enumerate(text.split("\n"), 1):
        if written := written.lstrip("\ufeff").rstrip():  # files that were joined have a mark each
            with on_line(line):
                try:
                    value = STRICT_JSON.decode(written)
                except json.JSONDecodeError as error:
                    raise ValueError(f"{_described(error)}; {_ADVICE}") from None
            yield _row(line, value)


def extended(text: str, fields: Fields, suffix: str) -> str:
    if suffix == ".json" and not text.strip():
        text = "[]\n"
    written = json.dumps(fields, ensure_ascii=False)
    if not (opening := _opening(text)):
        return f"{with_last_line_ended(text)}{written}\n"
    if opening.key == "evals":
        raise LineError(CANNOT_EXTEND_EVALS, None)
    if not (items := list(_items(text, opening))):
        return f"{text[: opening.end]}\n  {written}\n{text[opening.end :].lstrip()}"
    _, start, end = items[-1]
    if "\n" in text[start:end]:
        written = json.dumps(fields, ensure_ascii=False, indent=2)
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    return text[:end] + f",\n{written}".replace("\n", f"\n{indent}" if indent.isspace() else "\n") + text[end:]


def _opening(text: str) -> _Opening | None:
    """Where a list of tasks opens. skill-creator's stands among other keys."""
    if plain := _OPENING.match(text):
        return _Opening(plain.end(), plain[1] and "tasks")
    position = 0
    with suppress(ValueError, RecursionError):
        while key := _KEY.match(text, position):
            if key[1] == "evals" and text.startswith("[", key.end()):
                return _Opening(key.end() + 1, "evals")
            position = STRICT_JSON.raw_decode(text, key.end())[1]
    if re.match(r"\s*\{[ \t]*\n", text):  # no line of JSON Lines, so the fault lies further down
        _decoded(text, _past_space(text, 0), 1)
    return None


def _decoded(text: str, start: int, line: int) -> tuple[object, int]:
    """The value that starts there, and its end."""
    with on_line(line):
        try:
            return STRICT_JSON.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise LineError(_described(error), error.lineno) from None


def _items(text: str, opening: _Opening) -> Iterator[tuple[Row, int, int]]:
    """Each with its start and end, which the json module gives only for one value at a time."""
    start, line, counted = _past_space(text, opening.end), 1, 0
    while not text.startswith("]", start):
        line, counted = line + text.count("\n", counted, start), start
        value, end = _decoded(text, start, line)
        yield _row(line, value), start, end
        start = _past_space(text, end)
        if text.startswith(",", start):
            start = _past_space(text, start + 1)
        elif not text.startswith("]", start):
            raise LineError("not valid JSON: a comma or ] should follow this task", line_at(text, end))
    rest = start + 1
    while opening.key == "evals" and (key := _KEY.match(text, rest)) and key[1] != "evals":
        _, rest = _decoded(text, key.end(), line_at(text, key.end()))
    if not re.fullmatch(r"\s*(,\s*)?\}\s*" if opening.key else r"\s*", text[rest:]):
        raise LineError(f"the file should end with its list of tasks; {_ADVICE}", line_at(text, start))


def _past_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _row(line: int, value: object) -> Row:
    if not isinstance(value, dict):
        raise LineError(f"not a task; {_ADVICE}", line)
    return Row(line, value)


def _described(error: json.JSONDecodeError) -> str:
    return f"not valid JSON at column {error.colno} ({error.msg.removesuffix(' at')})"
