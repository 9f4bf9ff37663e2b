"""Runs in the sandbox, on Python 3.9 or later: evaluates an example, and says what it called and gave."""

from __future__ import annotations

import inspect
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

_MOST_ITEMS = 100
# How tables and columns of the common libraries become plain data.
_CONVERSIONS = (
    ("{}.to_dict(as_series=False)", "table"),
    ("{}.collect().to_dict(as_series=False)", "table"),
    ("{}.to_dict('list')", "table"),
    ("{}.to_list()", "plain"),
    ("{}.tolist()", "plain"),
)


def observe(setup: str, expression: str, reference: tuple[str, str] | None) -> dict[str, Any]:
    """Evaluates an example, and returns the fields of an `Observation`. Each callee `f` comes as `_note(n, f)`."""
    callees: dict[int, dict[str, Any]] = {}

    def note(number: int, callee: Any) -> Any:
        callees[number] = _describe(callee)
        return callee

    names: dict[str, Any] = {"_note": note, "__name__": "__main__"}
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        exec(setup, names)
        inputs = {name: _kind(value) for name, value in names.items() if not name.startswith("_")}
        value = eval(expression, names)
    equal = None
    if reference:
        others: dict[str, Any] = {}
        exec(reference[0], others)
        with suppress(Exception):
            equal = bool(value == eval(reference[1], others))
    shown = [repr(value)[:5000], str(value)[:5000]]
    conversion, form, answer = _convert(value)
    if not _is_plain(answer):
        form, answer = "opaque", None
    return {
        "callees": callees,
        "inputs": inputs,
        "deprecated": any("Deprecat" in warning.category.__name__ for warning in warned),
        "equal": equal,
        "shown": shown,
        "conversion": conversion,
        "form": form,
        "answer": answer,
    }


def _describe(callee: Any) -> dict[str, Any]:
    parameters = []
    with suppress(TypeError, ValueError):
        for parameter in inspect.signature(callee).parameters.values():
            parameters.append(("*" if parameter.kind is parameter.VAR_POSITIONAL else "") + parameter.name)
    named = callee if hasattr(callee, "__qualname__") and isinstance(callee.__qualname__, str) else type(callee)
    return {
        "module": str(getattr(named, "__module__", "")),
        "name": named.__qualname__,
        "doc": (inspect.getdoc(callee) or "")[:1000],
        "parameters": parameters,
    }


def _kind(value: Any) -> dict[str, Any]:
    columns: list[str] = []
    if hasattr(type(value), "columns"):
        with suppress(Exception):
            columns = [str(column) for column in value.columns]
    return {"type": type(value).__name__, "columns": columns}


def _is_plain(value: Any) -> bool:
    """Whether it is plain data. An SDK's own object would be compared by its repr, which no prompt can describe."""
    if isinstance(value, (Mapping, list, tuple, Set)):
        return all(map(_is_plain, value.values() if isinstance(value, Mapping) else value))
    is_known = type(value).__module__ in ("builtins", "itertools", "collections", "datetime", "decimal", "fractions")
    return isinstance(value, (str, int, float)) or (is_known and not callable(value) and not isinstance(value, bytes))


def _convert(value: Any) -> tuple[str, str, Any]:
    if isinstance(value, Iterator):
        items = list(itertools.islice(value, _MOST_ITEMS + 1))
        return "list({})", "plain" if len(items) <= _MOST_ITEMS else "opaque", items
    if isinstance(value, Set):
        return "{}", "set", value
    if isinstance(value, (str, int, float, Mapping, list, tuple, type(None))):
        return "{}", "plain", value
    if type(value).__module__ in ("datetime", "decimal", "fractions"):
        return "{}", type(value).__name__, value
    for conversion, form in _CONVERSIONS:
        with suppress(Exception):
            return conversion, form, eval(conversion.format("value"), {"value": value})
    if isinstance(value, Sequence) and not isinstance(value, (bytes, bytearray)):
        return "list({})", "plain", list(itertools.islice(value, _MOST_ITEMS + 1))
    has_own_text = any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])
    if has_own_text and "\n" not in str(value) and not isinstance(value, bytes):
        return "str({})", "text", str(value)
    return "{}", "opaque", None
