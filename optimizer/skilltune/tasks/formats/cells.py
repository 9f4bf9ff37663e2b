"""A task's fields as the text of a table's cells."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from pydantic import JsonValue

from skilltune.tasks.formats.bare_values import bare_value, reads_as_text
from skilltune.tasks.formats.json_suite import STRICT_JSON
from skilltune.tasks.task import CRITERIA_KEYS

_HOW_TO_QUOTE = "put double quotes around it inside the cell (three on each side in the raw file)"
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL|ERROR)!)")
_NULLS = ("null", "NULL")
_FORMULA_STARTS = ("=", "+", "-", "@")


def from_cell(field: str, cell: str) -> Any:
    text = cell.strip()
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise ValueError(f"{text} is a spreadsheet's error; type the value again")
    if field == "expected":
        return _answer(text)
    if field in ("rubric", *CRITERIA_KEYS):
        return _structure(text, "; or write one criterion on each line") if text[0] == "[" else text.split("\n")
    if field == "files" or (field in ("uses", "forbid") and text.startswith("[")):
        return _structure(text, "")
    return re.findall(r"[^\s,;]+", text) if field in ("uses", "forbid") else cell.lstrip(" ")


def to_cell(field: str, value: JsonValue) -> str:
    if isinstance(value, str) and (field != "expected" or _needs_no_quotes(value)):
        return f" {value}" if value.startswith(_FORMULA_STARTS) else value  # or a spreadsheet would run it
    return json.dumps(value, ensure_ascii=False)


def _needs_no_quotes(answer: str) -> bool:
    """Whether a cell is safe bare. A spreadsheet makes a number or a date of much that starts with no letter."""
    is_plain = answer[:1].isalpha() and answer.isprintable() and answer == answer.strip()
    return is_plain and answer not in _NULLS and reads_as_text(answer)


def _answer(text: str) -> Any:
    if text in _NULLS:
        raise ValueError(f"{text} could be text or no answer; empty the cell, or {_HOW_TO_QUOTE}")
    if text.startswith(("[", "{")):
        return _structure(text, f"; for text, {_HOW_TO_QUOTE}")
    with suppress(ValueError):
        if text.startswith('"'):
            return str(json.loads(text, strict=False))
        if text.startswith("(") and isinstance(items := _structure(text, ""), list):
            return items
    return bare_value(text, _HOW_TO_QUOTE)


def _structure(text: str, advice: str) -> Any:
    """Reads JSON, or the Python literal that pandas and the csv module write for a list or a dict."""
    try:
        return STRICT_JSON.decode(text)
    except json.JSONDecodeError as error:
        try:
            return STRICT_JSON.decode(json.dumps(ast.literal_eval(text)))
        except (ValueError, SyntaxError, TypeError, MemoryError):
            raise ValueError(f"{text!r:.40} is not valid JSON ({error.msg}){advice}") from None
