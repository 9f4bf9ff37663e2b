"""Finds what is wrong with a task's code, without running it."""

from __future__ import annotations

import ast
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from .assertions import can_fail, dropped_comparisons
from .outline import DEFINITIONS, FUNCTIONS, CheckOutline, arguments, dotted, name_of, own_nodes, statements

_PYTEST_HOOKS = {
    f"{when}_{what}" for when in ("setup", "teardown") for what in ("module", "function", "class", "method")
}


def first_fault(tasks: list[dict[str, Any]]) -> tuple[int, str, str] | None:
    """The place of a task, its key, and the cause. Each has `setup`, `solution`, `check` and `modules`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return next(((place, *fault) for place, task in enumerate(tasks) for fault in _faults(task)), None)


def _faults(task: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key in ("check", "solution", "setup"):
        if task[key] and (cause := _syntax_error(task[key])):
            yield key, cause
            return
    if task["check"]:
        check = CheckOutline(task["check"], task["setup"] or "", task["modules"])
        for causes in (_idle_code(check), _no_assertion(check), _no_pytest(check)):
            yield from (("check", cause) for cause in causes)


def _syntax_error(code: str) -> str | None:
    try:
        compile(code, "<task>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        where = f" on its line {line}" if (line := getattr(error, "lineno", None)) else ""
        version = "{}.{}".format(*sys.version_info)
        return f"not valid Python: {getattr(error, 'msg', error)}{where}, in the sandbox's Python {version}"
    except (RecursionError, MemoryError):
        return "nested too deeply for Python"
    return None


def _idle_code(check: CheckOutline) -> Iterator[str]:
    """What was surely meant to test something, and does not."""
    for line in dropped_comparisons(check.tree):
        yield f"its line {line} compares and asserts nothing; put `assert` before the comparison"
    for body in (check.tree.body, *(test.body for test in check.tests if isinstance(test, ast.ClassDef))):
        names = Counter(name_of(node) for node in body if check.is_test(node))
        yield from (f"`{name}` is defined twice, so one is never run" for name in names if names[name] > 1)
    coroutines = {n.name for n in check.tree.body if isinstance(n, ast.AsyncFunctionDef) and not check.is_test(n)}
    for node in statements(check.tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and dotted(node.value) in coroutines:
            yield f"`{dotted(node.value)}` is never run; put `await` before the call"


def _no_assertion(check: CheckOutline) -> Iterator[str]:
    if any(can_fail(node, check) for node in check.reached()):
        return
    for node in own_nodes(check.tree):
        is_helper = isinstance(node, DEFINITIONS) and not check.is_test(node)
        if is_helper and any(can_fail(part, check) for part in ast.walk(node)):
            yield f"it asserts nothing, since `{name_of(node)}` is never run; call it, or name it as a test"
    yield "it asserts nothing that is run and could fail; add an `assert`"


def _no_pytest(check: CheckOutline) -> Iterator[str]:
    for need in _needs_of_pytest(check):
        if not find_spec("pytest"):
            yield f"{need}, which the sandbox's Python lacks; run `{sys.executable} -m pip install pytest`"


def _needs_of_pytest(check: CheckOutline) -> Iterator[str]:
    for node in check.tree.body:
        modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if "pytest" in (*modules, getattr(node, "module", None)):
            yield "it imports pytest"
    plain = [test for test in check.tests if not check.is_unittest(test)]
    functions = [(node, False) for node in check.tree.body if plain]
    functions += [(node, True) for test in plain if isinstance(test, ast.ClassDef) for node in test.body]
    for node, is_method in functions:
        if not isinstance(node, FUNCTIONS):
            continue
        if node.name in _PYTEST_HOOKS:
            yield f"`{node.name}` is a hook of pytest"
        # A decorator may supply the arguments.
        elif check.is_test(node) and not node.decorator_list and arguments(node) > is_method:
            yield f"`{node.name}` takes a fixture of pytest"
