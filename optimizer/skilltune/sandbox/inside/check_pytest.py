"""Has pytest run tests of a check that is already loaded."""

from __future__ import annotations

from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

# The agent's own conftest.py and settings have no say.
_OPTIONS = ("--noconftest", "-p", "no:cacheprovider", "--assert=plain", "--tb=no", "-x", "-q")
_SETTINGS = "[pytest]\nasyncio_mode = auto\nfilterwarnings = error::pytest.PytestCollectionWarning\n"


def run_with_pytest(
    module: ModuleType,
    names: set[str],
    conftest: bytes | None,
    wait: Callable[[Any], Any],
    settle: Callable[[object], None],
    note: Callable[[str, str], None],
) -> None:
    """Raises what the first failing test raised.

    `wait` runs a coroutine, `settle` finishes a test from its value, and `note` takes each outcome.
    """
    import shutil
    import tempfile
    from pathlib import Path

    import pytest

    errors: list[BaseException] = []
    unfinished: set[str] = set()
    folder = Path(tempfile.mkdtemp())

    class _LoadedModule(pytest.Module):
        def _getobj(self) -> ModuleType:
            return module

    class _Plugin:
        def pytest_pycollect_makemodule(self, module_path: Path, parent: Any) -> object:
            return _LoadedModule.from_parent(parent, path=module_path)

        @pytest.hookimpl(tryfirst=True)
        def pytest_pycollect_makeitem(self, collector: object, name: str) -> list[object] | None:
            return [] if isinstance(collector, _LoadedModule) and name not in names else None

        def pytest_collection_finish(self, session: pytest.Session) -> None:
            unfinished.update(item.nodeid for item in session.items)
            shutil.rmtree(folder)  # a test may list the working folder

        @pytest.hookimpl(tryfirst=True)
        def pytest_fixture_setup(self, fixturedef: Any) -> None:
            fixturedef.func = _synchronous(fixturedef.func, wait)

        def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool:
            wanted = pyfuncitem._fixtureinfo.argnames
            settle(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in wanted}))
            return True

        def pytest_exception_interact(self, call: Any) -> None:
            errors.append(call.excinfo.value)

        def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
            if report.skipped or report.when == "call":
                unfinished.discard(report.nodeid)
                note("", "xfailed" if hasattr(report, "wasxfail") else report.outcome)

    plugins: list[object] = [_Plugin()]
    if conftest:
        plugins.insert(0, shared := ModuleType("task_conftest"))
        shared.__file__ = str(Path(str(module.__file__)).with_name("conftest.py"))
        exec(compile(conftest, shared.__file__, "exec", dont_inherit=True, optimize=0), vars(shared))
    (folder / "pytest.ini").write_text(_SETTINGS)
    (folder / "test_check.py").touch()
    status = pytest.main([str(folder / "test_check.py"), *_OPTIONS], plugins=plugins)
    for error in errors:
        if isinstance(error, pytest.FixtureLookupError):
            raise LookupError(f"there is no fixture {error.argname!r}")
        raise error
    if status or unfinished:
        raise AssertionError(f"pytest did not pass every test, and ended with status {int(status)}")


def _synchronous(fixture: Callable[..., Any], wait: Callable[[Any], Any]) -> Callable[..., Any]:
    """Wraps an `async` fixture that no plugin has taken on."""
    import inspect

    def stepped(**fixtures: object) -> Iterator[object]:
        steps = fixture(**fixtures)
        yield wait(_next_of(steps))
        wait(_next_of(steps))

    if inspect.iscoroutinefunction(fixture):
        return lambda **fixtures: wait(fixture(**fixtures))
    return stepped if inspect.isasyncgenfunction(fixture) else fixture


async def _next_of(steps: Any) -> object:
    async for value in steps:
        return value
    return None
