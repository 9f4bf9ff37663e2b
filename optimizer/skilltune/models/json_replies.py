"""Finds the JSON in a model's reply, whatever prose or fence surrounds it."""

# ruff: noqa: TID251

import json
import re
from collections.abc import Iterator
from typing import Any

import json_repair

_OPENING = re.compile(r"[{\[]")
_DECODER = json.JSONDecoder(strict=False)  # models leave line breaks in strings unescaped


def json_in(reply: str, *, nested: bool = False) -> Iterator[Any]:
    """Each whole object or list, in the order of their openings; with `nested`, those inside another too.

    Nothing is repaired, so a value that was cut off is never given, though a whole one inside it is.
    """
    position = 0
    while opening := _OPENING.search(reply, position):
        position = opening.end()
        try:
            value, end = _DECODER.raw_decode(reply, opening.start())
            # Through UTF-8, because JSON can spell half of a surrogate pair and a file cannot.
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError):
            continue
        yield value
        if not nested and isinstance(value, dict):
            position = end


def repaired_json(reply: str) -> Any:
    """A guess at JSON with single quotes, stray commas or its end missing. An empty string if there is none.

    It completes a reply that was cut off, so it is only for an agent's own calls and answers, which are then graded.
    """
    try:
        return json_repair.loads(reply)
    except (ValueError, TypeError, RecursionError, MemoryError):
        return ""
