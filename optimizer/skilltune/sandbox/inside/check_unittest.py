"""Runs a check's `unittest` classes, and notes their results whoever runs them."""

from __future__ import annotations

import sys
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def is_case(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, getattr(sys.modules.get("unittest"), "TestCase", ()))


class UnittestCases:
    """The `unittest` cases of a check, with the results of those that have run."""

    def __init__(self, module: ModuleType, wait: Callable[[Any], object], note: Callable[[str, str], None]) -> None:
        """`wait` runs a coroutine. `note` takes a class's name and the outcome of one of its tests."""
        self._module = module
        self._wait = wait
        self._note = note
        self._results: dict[int, Any] = {}

    def replacements(self) -> list[tuple[object, str, object]]:
        """Attributes that must be in place while the check runs, with their owners and names."""
        import unittest

        run, main = unittest.TestCase.run, unittest.main

        def noting_run(test: Any, result: Any = None) -> Any:
            if not self._is_own(type(test)):
                return run(test, result)
            self.make_synchronous(type(test))
            result = test.defaultTestResult() if result is None else result
            skipped, xfailed = len(result.skipped), len(result.expectedFailures)
            run(test, result)
            outcome = "xfailed" if result.expectedFailures[xfailed:] else "passed"
            self._note(type(test).__name__, "skipped" if result.skipped[skipped:] else outcome)
            self._results[id(result)] = result
            return result

        def own_main(module: Any = "__main__", *args: Any, exit: bool = True, **options: Any) -> object:
            # Without tests of its own, the check means the agent's.
            is_own = module == "__main__" and any(map(self._is_own, vars(self._module).values()))
            program = main(self._module if is_own else module, *args, exit=False, **options)  # type: ignore[misc]
            self._results[id(program.result)] = program.result
            self.raise_failures()
            if not is_own and program.result.testsRun <= len(program.result.skipped):
                raise AssertionError("no test was run")
            return None if exit else program

        return [(unittest.TestCase, "run", noting_run), (unittest, "main", own_main)]

    def run(self, case: Any) -> None:
        import unittest

        result = unittest.TestResult()
        unittest.TestLoader().loadTestsFromTestCase(case).run(result)
        self._results[id(result)] = result
        self.raise_failures()
        if result.testsRun > len(result.skipped):
            self._note(case.__name__, "xfailed" if len(result.expectedFailures) == result.testsRun else "passed")

    def raise_failures(self) -> None:
        for result in self._results.values():
            for test, report in (*result.errors, *result.failures):
                lines = report.rpartition("Traceback (most recent call last):\n")[2].splitlines()
                cause = next((line for line in lines if line[:1].strip()), "")
                raise AssertionError(f"{test.id().removeprefix(f'{self._module.__name__}.')}: {cause}")
            if result.unexpectedSuccesses:
                raise AssertionError("a test passed that is expected to fail")

    def make_synchronous(self, case: Any) -> None:
        """Wraps a class's `async` tests, which a plain `TestCase` passes without running them."""
        import inspect

        if not hasattr(case, "asyncSetUp"):
            for name in dir(case):
                if name.startswith("test") and inspect.iscoroutinefunction(method := getattr(case, name)):
                    setattr(case, name, self._awaiting(method))

    def _is_own(self, value: object) -> bool:
        return is_case(value) and value.__module__ == self._module.__name__

    def _awaiting(self, method: Callable[..., Any]) -> Callable[..., object]:
        import functools

        return functools.wraps(method)(lambda *args, **options: self._wait(method(*args, **options)))
