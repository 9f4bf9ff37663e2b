"""Runs the tests that a check defines, each of them once. Plain functions and `unittest` need no pytest."""

from __future__ import annotations

import os
import sys
from types import CoroutineType, FunctionType, GeneratorType, ModuleType

from .check_pytest import run_with_pytest
from .check_unittest import UnittestCases, is_case
from .setup_state import SetupState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_PYTEST_HOOKS = {
    f"{when}_{what}" for when in ("setup", "teardown") for what in ("module", "function", "class", "method")
}


class _Running:
    def __init__(self, on_success: Callable[[], None]) -> None:
        self._on_success = on_success

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self._on_success()


class CheckTests:
    """Finds and runs a check's tests.

    To be entered for the whole check, since its statements may run some of the tests themselves.
    """

    def __init__(
        self, module: ModuleType, code: str, read: set[str], setup_state: SetupState, wait: Callable[[Any], object]
    ) -> None:
        """`read` has the names that the check's code reads, and `wait` runs a coroutine."""
        self.defined: list[str] = []  # at its top level; what it imports may be the agent's own tests
        self._module = module
        self._code = code
        self._read = read
        self._conftest = setup_state.conftest
        self._agents_names = setup_state.names
        self._wait = wait
        self._done: set[str] = set()
        self._outcomes: set[str] = set()
        self._failed_in_threads: list[BaseException] = []
        self._cases = UnittestCases(module, wait, self.note)
        self._replaced: list[tuple[object, str, object]] = []

    def __enter__(self) -> None:
        replacements = self._cases.replacements() if "unittest" in self._code or "unittest" in sys.modules else []
        if "pytest" in self._code and "main" in self._code and _has_pytest():
            import pytest

            replacements.append((pytest, "main", self._pytest_main(pytest.main)))
        if "doctest" in self._code and ">>>" in self._code:
            import doctest

            replacements.append((doctest, "testmod", self._testmod(doctest.testmod)))
        if "threading" in self._code:
            import threading

            replacements.append((threading, "excepthook", self._note_thread_failure))
        for owner, name, replacement in replacements:
            self._replaced.append((owner, name, getattr(owner, name)))
            setattr(owner, name, replacement)

    def __exit__(self, *_: object) -> None:
        for owner, name, original in self._replaced:
            setattr(owner, name, original)

    def running(self, name: str) -> _Running:
        return _Running(lambda: self.note(name))

    def note(self, name: str, outcome: str = "passed") -> None:
        """Records that a function, or a test of a class, has "passed", was "skipped", or has "xfailed"."""
        self._done.add(name)
        self._outcomes.add(outcome)

    def run_the_rest(self) -> None:
        self._cases.raise_failures()
        pending = {name: test for name, test in self._tests() if name not in self._done}
        self._done.update(pending)
        for case in filter(is_case, pending.values()):
            self._cases.make_synchronous(case)
        if pending and self._needs_pytest(pending):
            self.__exit__()
            run_with_pytest(self._module, set(pending), self._conftest, self._wait, self._settle, self.note)
        else:
            for name, test in pending.items():
                self._run_plainly(name, test)
        for failure in self._failed_in_threads:
            raise failure
        if (pending or self._outcomes) and "passed" not in self._outcomes:
            raise AssertionError("every test was skipped" if self._outcomes else "no test was run")
        if "skipped" in self._outcomes and "skip" not in f"{self._code}{self._conftest!r}".lower():
            raise AssertionError("a test was skipped, though the check skips none")

    def _pytest_main(self, main: Callable[..., object]) -> Callable[..., object]:
        """Replaces `pytest.main`, which would import the check a second time, without the agent's names."""

        def own_main(args: Any = None, *more: Any, **options: Any) -> object:
            others = (str(word).partition("::")[0] for word in args or () if self._module.__name__ not in str(word))
            if any(map(os.path.exists, others)) or not any(self._tests()):
                return main(args, *more, **options)
            self.run_the_rest()
            return sys.modules["pytest"].ExitCode.OK

        return own_main

    def _testmod(self, testmod: Callable[..., Any]) -> Callable[..., object]:
        """Replaces `doctest.testmod`, which would test the agent's docstrings, and only print a failure."""

        def own_testmod(m: object = None, **options: Any) -> object:
            options.setdefault("globs", None if m else {**self._agents_names, **vars(self._module)})
            results = testmod(m or self._module, **options)
            if results.failed:
                raise AssertionError(f"{results.failed} of {results.attempted} doctests failed")
            return results

        return own_testmod

    def _note_thread_failure(self, failure: Any) -> None:
        if isinstance(failure.exc_value, AssertionError):
            self._failed_in_threads.append(failure.exc_value)

    def _tests(self) -> Iterator[tuple[str, Any]]:
        own = {
            name: value
            for name, value in vars(self._module).items()
            if name in self.defined or (name not in self._read and _origin(value) == self._module.__name__)
        }
        mixins = {base for case in filter(is_case, own.values()) for base in case.__mro__}
        for name, test in own.items():
            if not getattr(test, "__test__", True):
                continue
            if isinstance(test, type):
                is_suite = is_case(test) or (name.startswith("Test") and test not in mixins)
                if is_suite and (any(_methods(test)) or hasattr(test, "runTest")):
                    yield name, test
            # One that takes arguments, and that the check names itself, is a helper.
            elif name.startswith("test") and callable(test) and not (name in self._read and _arguments(test)):
                yield name, test

    def _needs_pytest(self, tests: dict[str, Any]) -> bool:
        uses_it = any(_origin(value).lstrip("_").startswith("pytest") for value in vars(self._module).values())
        if uses_it or (self._conftest and _has_pytest()):
            return True
        plain = [test for test in tests.values() if not is_case(test)]
        classes = [test for test in plain if isinstance(test, type)]
        return (
            bool(plain and _PYTEST_HOOKS & {*self.defined, *(name for test in classes for name in dir(test))})
            or any(_arguments(test) for test in plain if test not in classes)
            or any(_arguments(getattr(*method)) > 1 for test in classes for method in _methods(test))
        )

    def _run_plainly(self, name: str, test: Any) -> None:
        if is_case(test):
            self._cases.run(test)
            return
        methods = (getattr(suite(), method) for suite, method in _methods(test)) if isinstance(test, type) else None
        for function in methods or [test]:
            try:
                self._settle(function())
                self.note(name)
            except getattr(sys.modules.get("unittest"), "SkipTest", ()):
                self.note(name, "skipped")

    def _settle(self, returned: object) -> None:
        """Finishes a test from what calling it gave."""
        returned = self._wait(returned) if isinstance(returned, CoroutineType) else returned
        if returned is False:
            raise AssertionError("a test returned False")
        if isinstance(returned, GeneratorType):
            raise TypeError(f"{returned.__name__} has a `yield`, so it cannot be run as a test")


def _methods(suite: type) -> Iterator[tuple[type, str]]:
    """A class's test methods as they were written, each with its class, which may be a nested one."""
    for name in dict.fromkeys(name for base in reversed(suite.__mro__) for name in vars(base)):
        if name.startswith("Test") and isinstance(getattr(suite, name), type):
            yield from _methods(getattr(suite, name))
        elif name.startswith("test") and callable(getattr(suite, name)):
            yield suite, name


def _origin(value: object) -> str:
    """The name of its module. That of an instance is its class's."""
    if isinstance(value, ModuleType):
        return value.__name__
    return str(value.__module__ if isinstance(value, (type, FunctionType)) else type(value).__module__)


def _arguments(function: Any) -> int:
    """How many arguments a test needs, besides those that `mock.patch` gives it."""
    import inspect

    parameters = inspect.signature(function).parameters.values()
    needed = sum(p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters)
    return max(0, needed - len(getattr(function, "patchings", ())))


def _has_pytest() -> bool:
    from importlib.util import find_spec

    return find_spec("pytest") is not None
