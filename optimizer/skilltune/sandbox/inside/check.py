"""Runs a task's check as a file of its own, which sees the agent's names and cannot be misled by them."""

from __future__ import annotations

import _ast
import builtins
import sys
from types import ModuleType

from .check_tests import CheckTests
from .imports import suppress
from .setup_state import SetupState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_NAME = "skilltune_check"
_LISTS_NAMES = {"dir", "globals", "locals", "vars"}
# Python itself looks for these, as when it imports or pickles, without asking `__missing__`.
_SOUGHT_DIRECTLY = {"__import__", "__build_class__", "getattr", "iter", "reversed"}


class _Fallback(dict):  # type: ignore[type-arg]
    """In the place of the check's built-in names. It looks in the real ones, and then in the agent's."""

    def __init__(self, modules: dict[str, Any], agents: dict[str, Any], redefined: set[str]) -> None:
        super().__init__(modules, **{name: getattr(builtins, name) for name in _SOUGHT_DIRECTLY - redefined})
        self._agents = agents
        self._redefined = redefined

    def __missing__(self, name: str) -> object:
        is_built_in = name in vars(builtins) and name not in self._redefined
        return vars(builtins)[name] if is_built_in else self._agents[name]


class CheckRunner:
    """Runs one check, with its statements and its tests."""

    def __init__(self, setup_state: SetupState, answer: object, wait: Callable[[Any], object]) -> None:
        self._setup_state = setup_state
        self._wait = wait
        self._module = sys.modules[_NAME] = ModuleType(_NAME)
        self._names = vars(self._module)
        self._names.update(answer=answer, __file__=f"{setup_state.home}/{_NAME}.py")

    def run(self, code: str, tree: Any, execute: Callable[[Any, dict[str, Any]], object]) -> None:
        """Its statements, and then each test that they did not run. Raises unless all of it passes."""
        nodes = list(_walk(tree))
        read = {node.id for node in nodes if isinstance(node, _ast.Name) and isinstance(node.ctx, _ast.Load)}
        called = {getattr(node.func, "id", "") for node in nodes if isinstance(node, _ast.Call)}
        self._names["__builtins__"] = self._fallback(called)
        if called & _LISTS_NAMES:
            for name in self._setup_state.names:
                self._names.setdefault(name, self._names["__builtins__"][name])
        tests = CheckTests(self._module, code, read, self._setup_state, self._wait)
        self._names.update({"<imported>": self._share, "<running>": tests.running})
        for node in nodes:
            _run_as_main(node)
        _instrument(tree, tests)
        if "__file__" in read:
            with suppress(OSError), open(self._names["__file__"], "w", encoding="utf-8") as file:  # noqa: PTH123
                file.write(code)
        sys.argv[:] = [self._names["__file__"]]
        with tests:
            try:
                execute(tree, self._names)
            except SystemExit as stop:
                if stop.code not in (None, 0) or not _is_own_exit(stop, self._names, nodes):
                    raise
            tests.run_the_rest()

    def _fallback(self, called: set[str]) -> _Fallback:
        agents, from_setup = self._setup_state.names, self._setup_state.from_setup
        # A built-in name keeps its meaning, unless the task gives it another that suits the check's use of it.
        asked_for = agents.keys() & {*from_setup, *agents.get("__asked_for__", ())}
        redefined = {name for name in asked_for if callable(agents[name]) or name not in called}
        modules = {name: value for name, value in from_setup.items() if isinstance(value, ModuleType)}
        return _Fallback(modules, agents, redefined)

    def _share(self, *imported: str) -> None:
        """As in one file, the agent's functions may use what the check imports."""
        for name in [name for name in self._names if name.isidentifier()] if "*" in imported else imported:
            if name not in self._setup_state.builtins and name not in ("answer", "__file__"):
                self._setup_state.names.setdefault(name, self._names[name])


def _walk(tree: Any) -> Iterator[Any]:
    nodes = [tree]
    for node in nodes:
        if isinstance(node, list):
            nodes += node
        elif isinstance(node, _ast.AST):
            nodes += vars(node).values()
            yield node


def _run_as_main(node: Any) -> None:
    """Makes `__name__ == "__main__"` true. The module of that name stays the agent's."""
    if isinstance(node, _ast.Compare):
        sides = [node.left, *node.comparators]
        if any(getattr(side, "value", None) == "__main__" for side in sides):
            node.left, *node.comparators = (
                _ast.Constant("__main__", **_place(side)) if getattr(side, "id", "") == "__name__" else side
                for side in sides
            )


def _instrument(node: Any, tests: CheckTests) -> None:
    """Follows each import at the top level with `<imported>(...)`, and puts each test's body in `with <running>`."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        statements = []
        for statement in getattr(node, field, ()):
            statements.append(statement)
            if isinstance(statement, (_ast.FunctionDef, _ast.AsyncFunctionDef, _ast.ClassDef)):
                tests.defined.append(statement.name)
                if statement.name.startswith("test") and not isinstance(statement, _ast.ClassDef):
                    item = _ast.withitem(_call("<running>", [statement.name], statement), None)
                    statement.body = [_ast.With([item], statement.body, **_place(statement))]
            elif not isinstance(statement, (_ast.Import, _ast.ImportFrom)):
                _instrument(statement, tests)
            elif getattr(statement, "module", "") != "__future__":
                names = [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
                statements.append(_ast.Expr(_call("<imported>", names, statement), **_place(statement)))
        if statements:
            setattr(node, field, statements)


def _call(function: str, arguments: list[str], at: Any) -> Any:
    place = _place(at)
    given: list[Any] = [_ast.Constant(argument, **place) for argument in arguments]
    return _ast.Call(_ast.Name(function, _ast.Load(), **place), given, [], **place)


def _place(node: Any) -> dict[str, Any]:
    return {name: getattr(node, name) for name in ("lineno", "col_offset", "end_lineno", "end_col_offset")}


def _is_own_exit(stop: SystemExit, names: dict[str, Any], nodes: list[Any]) -> bool:
    """Whether the check itself exited. An exit of the agent's code cuts it short, whatever the status."""
    step: Any = stop.__traceback__
    while step.tb_next:
        step = step.tb_next
    spellings = ("exit", "quit", "SystemExit")
    lines = {node.lineno for node in nodes if getattr(node, "attr", getattr(node, "id", "")) in spellings}
    return step.tb_frame.f_globals is names and step.tb_lineno in lines
