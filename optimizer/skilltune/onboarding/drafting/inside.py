"""Runs in the sandbox, on Python 3.9 or later: runs an example, and says what it called and gave."""

from __future__ import annotations

import inspect
import io
import itertools
import json
import math
import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import redirect_stdout, suppress
from typing import Any

_MOST_ITEMS = 100
_LONGEST_TEXT = 5000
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
    callees, names = _noting_namespace()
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
    shown = [repr(value)[:_LONGEST_TEXT], str(value)[:_LONGEST_TEXT]]
    conversion, form, answer = _convert(value)
    if not _is_plain(answer):
        form, answer = "opaque", None
    return {
        "callees": callees,
        "inputs": inputs,
        "deprecated": bool(_deprecation(warned)),
        "equal": equal,
        "shown": shown,
        "conversion": conversion,
        "form": form,
        "answer": answer,
    }


def run_script(imports: list[str], steps: list[tuple[str, bool]]) -> Any:
    """Runs a script in a process of its own, since examples change global settings, and returns a `ScriptRun`'s fields.

    The imports are made here first, so that later scripts need not wait for them.
    """
    for line in imports:
        with suppress(Exception):
            exec(line, {})
    with tempfile.TemporaryDirectory(dir=".") as folder, tempfile.TemporaryFile("w+", dir=".") as report:
        if child := os.fork():
            os.waitpid(child, 0)
            report.seek(0)
            return json.load(report)
        try:
            os.chdir(folder)
            callees, names = _noting_namespace()
            results = [_run_step(*step, names) for step in [*((line, False) for line in imports), *steps]]
            json.dump({"callees": callees, "results": results}, report)
            report.flush()
        finally:
            os._exit(0)


def _run_step(code: str, is_expression: bool, names: dict[str, Any]) -> dict[str, str]:
    printed, value, error = io.StringIO(), "", ""
    with warnings.catch_warnings(record=True) as warned, redirect_stdout(printed):
        warnings.simplefilter("always")
        try:
            result = eval(compile(code, "<example>", "eval" if is_expression else "exec"), names)
            value = "" if result is None else repr(result)
        except BaseException as raised:  # such as an exit, or a panic in Rust
            error = f"{type(raised).__name__}: {raised}"
    texts = {"printed": printed.getvalue(), "value": value, "error": error, "deprecation": _deprecation(warned)}
    return {key: text[:_LONGEST_TEXT] for key, text in texts.items()}


def _noting_namespace() -> tuple[dict[int, dict[str, Any]], dict[str, Any]]:
    callees: dict[int, dict[str, Any]] = {}

    def note(number: int, callee: Any) -> Any:
        if number not in callees:
            callees[number] = _describe(callee)
        return callee

    return callees, {"_note": note, "__name__": "__main__"}


def _deprecation(warned: list[warnings.WarningMessage]) -> str:
    kinds = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
    found = (each for each in warned if issubclass(each.category, kinds) or "Deprecat" in each.category.__name__)
    return next((str(each.message) or each.category.__name__ for each in found), "")


def _describe(callee: Any) -> dict[str, Any]:
    parameters = []
    with suppress(TypeError, ValueError):
        for parameter in inspect.signature(callee).parameters.values():
            parameters.append(("*" if parameter.kind is parameter.VAR_POSITIONAL else "") + parameter.name)
    named = callee if hasattr(callee, "__qualname__") and isinstance(callee.__qualname__, str) else type(callee)
    return {
        "module": str(getattr(named, "__module__", "")),
        "name": named.__qualname__,
        # An inherited docstring would not tell a class from its base.
        "doc": ((callee.__doc__ if isinstance(callee, type) else inspect.getdoc(callee)) or "")[:1000],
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
    if isinstance(value, float):
        return math.isfinite(value)
    is_known = type(value).__module__ in ("builtins", "itertools", "collections", "datetime", "decimal", "fractions")
    return isinstance(value, (str, int)) or (is_known and not callable(value) and not isinstance(value, bytes))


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
