"""Finds what is wrong with a task's code, without running it. As a program, it reads tasks and writes JSON."""

from __future__ import annotations

import ast
import json
import re
import sys
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_ASSERTING = re.compile(r"assert\w*|fail|raises|warns|deprecated_call|raise_for_status|check_(call|output|returncode)")
# Such a function of a library raises where it disagrees, if it is called for nothing else.
_VERIFYING = re.compile(r"(check|ensure|expect|require|verify|(\w+_)?validate)(_\w+)?")
_SKIPS = ("skip", "skipTest", "SkipTest", "xfail")
_PYTEST_HOOK = re.compile(r"(setup|teardown)_(module|function|class|method)")
_CATCHES_ASSERTS = {"AssertionError", "Exception", "BaseException"}


def first_fault(tasks: list[dict[str, Any]]) -> tuple[int, str, str] | None:
    """The place of a task, its key, and the cause. Each has `setup`, `solution`, `check` and `modules`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return next(((place, *fault) for place, task in enumerate(tasks) for fault in _faults(task)), None)


def _faults(task: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key in ("check", "solution", "setup"):
        try:
            compile(task[key] or "", key, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            where = f" on its line {line}" if (line := getattr(error, "lineno", None)) else ""
            version = "{}.{}".format(*sys.version_info)
            yield key, f"not valid Python: {getattr(error, 'msg', error)}{where}, in the sandbox's Python {version}"
        except (RecursionError, MemoryError):
            yield key, "nested too deeply for Python"
    if task["check"]:
        yield from (("check", cause) for cause in _Check(task).faults())


class _Check:
    def __init__(self, task: dict[str, Any]) -> None:
        self._tree = ast.parse(task["check"])
        words = set(re.findall(r"\w+", task["check"]))
        self._modules = [_parsed(source) for name, source in task["modules"].items() if name in words]
        self._helpers: dict[str, list[ast.AST]] = {}
        for tree in (self._tree, ast.parse(task["setup"] or ""), *self._modules):
            for node in ast.walk(tree):
                if isinstance(node, _DEFINITIONS):
                    self._helpers.setdefault(node.name, []).append(node)
        self._read = {node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name)}
        imports = (node for node in ast.walk(self._tree) if isinstance(node, (ast.Import, ast.ImportFrom)))
        self._imported = {alias.asname or alias.name for node in imports for alias in node.names}
        self._tests = [node for node in _scope(self._tree) if self._is_test(node)]

    def faults(self) -> Iterator[str]:
        for line in _dropped_comparisons(self._tree):
            yield f"its line {line} compares and asserts nothing; put `assert` before the comparison"
        if not any(map(self._can_fail, self._reached())):
            idle = (node for node in _scope(self._tree) if isinstance(node, _DEFINITIONS) and node not in self._tests)
            if name := next((node.name for node in idle if any(map(self._can_fail, ast.walk(node)))), None):
                yield f"it asserts nothing, since `{name}` is never run; call it, or name it as a test"
            yield "it asserts nothing that could fail and is not skipped; add an `assert`"
        if (need := self._need_of_pytest()) and not find_spec("pytest"):
            yield f"{need}, which the sandbox's Python lacks; run `{sys.executable} -m pip install pytest`"

    def _is_test(self, node: ast.AST) -> bool:
        if isinstance(node, ast.ClassDef):
            return node.name.startswith("Test") or any(map(self._is_test_base, node.bases))
        if not (isinstance(node, _FUNCTIONS) and node.name.startswith("test")):
            return False
        return not (node.name in self._read and _arguments(node))

    def _is_test_base(self, base: ast.AST, depth: int = 0) -> bool:
        above = (each for node in self._helpers.get(_name(base), ()) for each in getattr(node, "bases", ()))
        return "TestCase" in _name(base) or (depth < 5 and any(self._is_test_base(each, depth + 1) for each in above))

    def _reached(self) -> Iterator[ast.AST]:
        """The nodes that may run: those at the top level, in tests, and in whatever those name."""
        marks = (node.value for node in _scope(self._tree) if _is_assignment_to("pytestmark", node))  # type: ignore[attr-defined]
        is_skipped = any(_name(mark) in _SKIPS for value in marks for mark in getattr(value, "elts", [value]))
        scopes: list[ast.AST] = [self._tree, *self._modules, *([] if is_skipped else self._tests)]
        seen = set(scopes)
        for scope in scopes:
            if any(_name(decorator) in _SKIPS for decorator in getattr(scope, "decorator_list", ())):
                continue
            for node in _scope(scope):
                yield node
                name = node.arg if isinstance(node, ast.arg) else _name(node)
                named = [] if isinstance(node, _DEFINITIONS) else self._helpers.get(name, [])
                if isinstance(node, _FUNCTIONS) and _is_run_unnamed(node, scope):
                    named = [node]
                scopes += (each for each in named if each not in seen)
                seen.update(named)

    def _can_fail(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Assert):
            is_true = isinstance(node.test, ast.Constant) and node.test.value
            return not (is_true or (isinstance(node.test, ast.Tuple) and node.test.elts))
        if isinstance(node, ast.Raise):
            return bool(node.exc) and _name(node.exc) not in _SKIPS and not _is_clean_exit(node.exc)
        if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            is_foreign = isinstance(call.func, ast.Attribute) or _name(call) in self._imported
            return is_foreign and _name(call) not in self._helpers and bool(_VERIFYING.fullmatch(_name(call)))
        if not isinstance(node, ast.Call):
            return False
        options = {word.arg: getattr(word.value, "value", None) for word in node.keywords}
        if ast.unparse(node.func) == "unittest.main":
            return bool(node.args or "module" in options)
        if _name(node) in ("exit", "quit"):
            return not _is_clean_exit(node)
        return options.get("check") is True or bool(_ASSERTING.fullmatch(_name(node)))

    def _need_of_pytest(self) -> str | None:
        for node in self._tree.body:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if "pytest" in (*modules, getattr(node, "module", None)):
                return "it imports pytest"
        for test in self._tests:
            is_class = isinstance(test, ast.ClassDef)
            if any(map(self._is_test_base, getattr(test, "bases", ()))):
                continue
            for node in [*(_scope(test) if is_class else [test]), *self._tree.body]:
                if isinstance(node, _FUNCTIONS) and _PYTEST_HOOK.fullmatch(node.name):
                    return f"`{node.name}` is a hook of pytest"
            for node in _scope(test) if is_class else [test]:
                is_plain = isinstance(node, _FUNCTIONS) and node.name.startswith("test") and not node.decorator_list
                if is_plain and _arguments(node) > is_class:
                    return f"`{_name(node)}` takes a fixture of pytest"
        return None


def _scope(scope: ast.AST) -> Iterator[ast.AST]:
    """What runs with it, and can fail it: not the inside of what it defines, nor what follows a skip."""
    nodes = list(ast.iter_child_nodes(scope))
    for place, node in enumerate(nodes):
        if (
            isinstance(node, (ast.Expr, ast.Raise))
            and _name(getattr(node, "value", getattr(node, "exc", None))) in _SKIPS
        ):
            del nodes[place:]
    for node in nodes:
        yield node
        if not isinstance(node, _DEFINITIONS):
            hidden = node.body if isinstance(node, ast.Try) and any(map(_swallows, node.handlers)) else []
            nodes += (
                child for child in ast.iter_child_nodes(node) if not (child in hidden and isinstance(child, ast.Assert))
            )


def _swallows(handler: ast.ExceptHandler) -> bool:
    caught = {_name(kind) for kind in getattr(handler.type, "elts", [handler.type])}
    is_caught = handler.type is None or bool(caught & _CATCHES_ASSERTS)
    return is_caught and not any(isinstance(node, ast.Raise) for node in ast.walk(handler))


def _is_run_unnamed(function: ast.FunctionDef | ast.AsyncFunctionDef, scope: ast.AST) -> bool:
    """A test runner or Python itself calls it."""
    if isinstance(scope, ast.ClassDef):
        return function.name.lower().startswith(("test", "runtest", "setup", "teardown", "async", "__"))
    return any(word.arg == "autouse" for each in function.decorator_list for word in getattr(each, "keywords", ()))


def _dropped_comparisons(tree: ast.AST) -> Iterator[int]:
    """But not where an error is awaited, which may be the comparison's."""
    nodes = [tree]
    for node in nodes:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Compare):
            yield node.lineno
        expects_error = isinstance(node, ast.With) and any("aises" in _name(item.context_expr) for item in node.items)
        if not (expects_error or isinstance(node, ast.Try)):
            nodes += (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))


def _is_clean_exit(node: ast.AST | None) -> bool:
    statuses = getattr(node, "args", [])
    is_zero = all(isinstance(status, ast.Constant) and not status.value for status in statuses)
    return _name(node) in ("exit", "quit", "SystemExit") and is_zero


def _is_assignment_to(name: str, node: ast.AST) -> bool:
    return isinstance(node, ast.Assign) and _name(node.targets[0]) == name


def _arguments(function: Any) -> int:
    return len(function.args.args) - len(function.args.defaults)


def _name(node: ast.AST | None) -> str:
    """The last word of what is named, called or defined."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "name", ""))


def _parsed(source: str) -> ast.Module:
    """A task's file need not be valid: mending it may be the task."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.parse("")


if __name__ == "__main__":
    print(json.dumps(first_fault(json.load(sys.stdin))))
