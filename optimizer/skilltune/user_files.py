"""Reading the files that users write, with errors that fit on one line."""

import difflib
import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from skilltune.errors import InputError


def read_text(path: Path) -> str:
    """UTF-8, or whatever a byte-order mark says."""
    try:
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise InputError((error.strerror or "cannot be read").lower(), file=path) from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError("not UTF-8 text; save the file as UTF-8", file=path, line=line) from None


def first_problem(error: ValidationError, known_keys: Iterable[str]) -> tuple[tuple[str, ...], str]:
    """The keys that lead to a problem, and its cause. A misspelt key comes before the gap that it leaves."""
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    keys = tuple(key for key in problem["loc"] if isinstance(key, str) and key != "[key]")
    name = ".".join(keys)
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(keys[-1].lower(), list(known_keys), n=1)
        hint = f"; did you mean {close[0]!r}?" if close and close[0] != keys[-1] else ""
        return keys, f"unknown key {name!r}{hint}"
    if problem["type"] == "missing":
        return keys, f"{name!r} is missing"
    if problem["type"] == "value_error":
        cause = problem["msg"].removeprefix("Value error, ")
    else:
        expectation = _PLAINER.get(problem["type"]) or problem["msg"].removeprefix("Input ")
        cause = f"{expectation[0].lower()}{expectation[1:]}, not {problem['input']!r:.60}"
    return keys, f"{name}: {cause}" if name else cause


_PLAINER = {
    "tuple_type": "should be a list",
    "model_type": "should be a table of keys",
    "path_type": "should be a path in quotes",
    "string_too_short": "should be some text",
    "too_short": "should have at least one item",
}
