"""Runs the tests that a check defines, each of them once. Plain functions and `unittest` need no pytest."""

from __future__ import annotations

import os
import sys
from types import CoroutineType, GeneratorType, ModuleType

from .check_pytest import run_with_pytest
from .check_unittest import Cases, is_case

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_PYTEST_HOOKS = {
    f"{when}_{what}" for when in ("setup", "teardown") for what in ("module", "function", "class", "method")
}


class Tests:
    """To be entered for the whole check, since its statements may run some of the tests themselves."""

    def __init__(
        self, module: ModuleType, code: str, read: set[str], conftest: bytes | None, wait: Callable[[Any], object]
    ) -> None:
        """`read` has the names that the check's code reads, and `wait` runs a coroutine."""
        self.defined: list[str] = []  # at its top level; what it imports may be the agent's own tests
        self._module = module
        self._code = code
        self._read = read
        self._conftest = conftest
        self._wait = wait
        self._done: set[str] = set()
        self._outcomes: set[str] = set()
        self._cases = Cases(module, wait, self.note)
        self._replaced: list[tuple[object, str, object]] = []

    def __enter__(self) -> None:
        replacements = self._cases.replacements() if "unittest" in self._code or "unittest" in sys.modules else []
        if "pytest" in self._code and "main" in self._code and _has_pytest():
            import pytest

            replacements.append((pytest, "main", self._in_place_of(pytest.main)))
        for owner, name, replacement in replacements:
            self._replaced.append((owner, name, getattr(owner, name)))
            setattr(owner, name, replacement)

    def __exit__(self, *_: object) -> None:
        for owner, name, original in self._replaced:
            setattr(owner, name, original)

    def note(self, name: str, outcome: str = "passed") -> None:
        """A function, or a test of a class, has "passed", was "skipped", or has "xfailed"."""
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
            run_with_pytest(self._module, set(pending), self._conftest, self._settle, self.note)
        else:
            for name, test in pending.items():
                self._run_plainly(name, test)
        if (pending or self._outcomes) and "passed" not in self._outcomes:
            raise AssertionError("every test was skipped" if self._outcomes else "no test was run")
        if "skipped" in self._outcomes and "skip" not in f"{self._code}{self._conftest!r}".lower():
            raise AssertionError("a test was skipped, though the check skips none")

    def _in_place_of(self, main: Callable[..., object]) -> Callable[..., object]:
        """pytest would import the check a second time, without the agent's names."""

        def own_main(args: Any = None, *more: Any, **options: Any) -> object:
            others = (str(word).partition("::")[0] for word in args or () if self._module.__name__ not in str(word))
            if any(map(os.path.exists, others)) or not any(self._tests()):
                return main(args, *more, **options)
            self.run_the_rest()
            return sys.modules["pytest"].ExitCode.OK

        return own_main

    def _tests(self) -> Iterator[tuple[str, Any]]:
        own: dict[str, Any] = {name: vars(self._module).get(name) for name in self.defined}
        mixins = {base for case in filter(is_case, own.values()) for base in case.__mro__}
        for name, test in own.items():
            if not getattr(test, "__test__", True):
                continue
            if isinstance(test, type):
                is_suite = is_case(test) or (name.startswith("Test") and test not in mixins)
                if is_suite and (_methods(test) or hasattr(test, "runTest")):
                    yield name, test
            # One that takes arguments, and that the check names itself, is a helper.
            elif name.startswith("test") and callable(test) and not (name in self._read and _arguments(test)):
                yield name, test

    def _needs_pytest(self, tests: dict[str, Any]) -> bool:
        values = vars(self._module).values()
        origins = (
            value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "") for value in values
        )
        if any(str(origin).lstrip("_").startswith("pytest") for origin in origins) or (
            self._conftest and _has_pytest()
        ):
            return True
        plain = [test for test in tests.values() if not is_case(test)]
        classes = [test for test in plain if isinstance(test, type)]
        return (
            bool(plain and _PYTEST_HOOKS & {*self.defined, *(name for test in classes for name in dir(test))})
            or any(_arguments(test) for test in plain if test not in classes)
            or any(_arguments(getattr(test, method)) > 1 for test in classes for method in _methods(test))
        )

    def _run_plainly(self, name: str, test: Any) -> None:
        if is_case(test):
            self._cases.run(test)
            return
        for function in (getattr(test(), method) for method in _methods(test)) if isinstance(test, type) else [test]:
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


def _methods(suite: type) -> list[str]:
    """In the order in which they were written."""
    names = dict.fromkeys(name for base in reversed(suite.__mro__) for name in vars(base))
    return [name for name in names if name.startswith("test") and callable(getattr(suite, name))]


def _arguments(function: Any) -> int:
    """How many it needs, besides those that `mock.patch` gives it."""
    import inspect

    parameters = inspect.signature(function).parameters.values()
    needed = sum(p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters)
    return max(0, needed - len(getattr(function, "patchings", ())))


def _has_pytest() -> bool:
    from importlib.util import find_spec

    return find_spec("pytest") is not None
