"""A check's tests and helpers, and which of its code may run."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
EXITS = ("exit", "quit", "sys.exit", "SystemExit")

_SKIPS = ("pytest.skip", "pytest.xfail", "self.skipTest", "unittest.SkipTest", "SkipTest")
_CATCHES_ASSERTS = {"AssertionError", "Exception", "BaseException"}
_METHODS_RUN_UNNAMED = ("test", "runtest", "setup", "teardown", "async", "__")


class CheckOutline:
    """What a check defines, as far as reading it can tell."""

    def __init__(self, code: str, setup: str, modules: dict[str, str]) -> None:
        """Helpers may also be in the `setup`, or in those of the task's `modules` that the check names."""
        self.code = code
        self.tree = ast.parse(code)
        words = set(re.findall(r"\w+", code))
        self._modules = [_parsed(source) for name, source in modules.items() if name in words]
        self.definitions: dict[str, list[ast.AST]] = {}
        for tree in (self.tree, ast.parse(setup), *self._modules):
            for node in statements(tree):
                if isinstance(node, DEFINITIONS):
                    self.definitions.setdefault(node.name, []).append(node)
        imports = (node for node in statements(self.tree) if isinstance(node, (ast.Import, ast.ImportFrom)))
        self.imported = {alias.asname or alias.name: alias.name for node in imports for alias in node.names}
        self.tests = [node for node in own_nodes(self.tree) if self.is_test(node)] if self.definitions else []

    @cached_property
    def _read(self) -> set[str]:
        names = (node for node in ast.walk(self.tree) if isinstance(node, ast.Name))
        return {name.id for name in names if isinstance(name.ctx, ast.Load)}

    def is_test(self, node: ast.AST) -> bool:
        if isinstance(node, ast.ClassDef):
            return node.name.startswith("Test") or self.is_unittest(node)
        # One that takes arguments, and that the check names itself, is a helper.
        is_named_so = isinstance(node, FUNCTIONS) and node.name.startswith("test")
        return is_named_so and not (arguments(node) and name_of(node) in self._read)

    def is_unittest(self, node: ast.AST) -> bool:
        bases = [name_of(base) for base in getattr(node, "bases", ())]
        for name in bases:
            above = (base for each in self.definitions.get(name, ()) for base in getattr(each, "bases", ()))
            bases += {name_of(base) for base in above}.difference(bases)
        return any("TestCase" in self.imported.get(name, name) for name in bases)

    def reached(self) -> Iterator[ast.AST]:
        """The nodes that may run: those at the top level, in tests, and in whatever those name."""
        assigned = (node for node in self.tree.body if isinstance(node, ast.Assign))
        marks = (node.value for node in assigned if name_of(node.targets[0]) == "pytestmark")
        is_skipped = any(_skips(mark) for value in marks for mark in getattr(value, "elts", [value]))
        scopes: list[ast.AST] = [self.tree, *self._modules, *([] if is_skipped else self.tests)]
        seen = set(scopes)
        for scope in scopes:
            for node in () if any(map(_skips, getattr(scope, "decorator_list", ()))) else own_nodes(scope):
                yield node
                called = [each for each in self._leads_to(node, scope) if each not in seen]
                scopes += called
                seen.update(called)

    def _leads_to(self, node: ast.AST, scope: ast.AST) -> list[ast.AST]:
        if isinstance(node, DEFINITIONS):
            options = (word.arg for each in node.decorator_list for word in getattr(each, "keywords", ()))
            is_hook = isinstance(scope, ast.ClassDef) and node.name.lower().startswith(_METHODS_RUN_UNNAMED)
            return [node] if is_hook or "autouse" in options else []
        if isinstance(node, ast.arg):  # it may name a fixture
            return self.definitions.get(node.arg, [])
        name = "" if isinstance(node, ast.alias) else name_of(node)
        return self.definitions.get(self.imported.get(name, name), [])


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """What runs with it, and can fail it: not the inside of what it defines, nor what follows a skip or an exit."""
    nodes = list(ast.iter_child_nodes(scope))
    del nodes[next((place for place, node in enumerate(nodes) if _ends_it(node)), len(nodes)) :]
    for node in nodes:
        yield node
        if not isinstance(node, DEFINITIONS):
            idle = set(_without_effect(node))
            nodes += (child for child in ast.iter_child_nodes(node) if child not in idle)


def statements(tree: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, without the expressions, which are most of a check that lists its data."""
    nodes = [tree]
    for node in nodes:
        yield node
        nodes += (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))


def is_clean_exit(node: ast.AST | None) -> bool:
    statuses = getattr(node, "args", [])
    return dotted(node) in EXITS and all(isinstance(status, ast.Constant) and not status.value for status in statuses)


def arguments(function: ast.AST) -> int:
    """How many arguments a function needs."""
    return len(function.args.args) - len(function.args.defaults) if isinstance(function, FUNCTIONS) else 0


def name_of(node: ast.AST | None) -> str:
    """The last word of what is named, called or defined."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "name", ""))


def dotted(node: ast.AST | None) -> str:
    """The last two words of what is named or called, such as `sys.exit`."""
    node = node.func if isinstance(node, ast.Call) else node
    return f"{name_of(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else name_of(node)


def _ends_it(statement: ast.AST) -> bool:
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    ending = getattr(statement, "value" if is_call else "exc", None)
    return dotted(ending) in _SKIPS or is_clean_exit(ending)


def _skips(mark: ast.AST) -> bool:
    name, condition = name_of(mark).lower(), next(iter(getattr(mark, "args", ())), None)
    return name in ("skip", "xfail") or (name == "skipif" and getattr(condition, "value", None) is True)


def _without_effect(node: ast.AST) -> list[ast.stmt]:
    """The statements that never run, and the asserts whose failure is swallowed."""
    if isinstance(node, ast.If) and isinstance(node.test, ast.Constant) and not node.test.value:
        return node.body
    if isinstance(node, ast.Try) and any(map(_swallows, node.handlers)):
        return [statement for statement in node.body if isinstance(statement, ast.Assert)]
    return []


def _swallows(handler: ast.ExceptHandler) -> bool:
    caught = {name_of(kind) for kind in getattr(handler.type, "elts", [handler.type])}
    is_caught = handler.type is None or bool(caught & _CATCHES_ASSERTS)
    return is_caught and not any(isinstance(node, ast.Raise) for node in ast.walk(handler))


def _parsed(source: str) -> ast.Module:
    """A task's file as a tree. It need not be valid: mending it may be the task."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.parse("")
