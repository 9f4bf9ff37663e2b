"""Notes, in every Python process that a program starts, the code that it runs, its error and its watched calls."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack, suppress
from importlib.machinery import PathFinder
from types import TracebackType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from skilltune.sandbox.inside.tracer import CallTracer
else:
    from .tracer import CallTracer

_LONGEST_CODE = 50_000
_PATH = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120 (pathlib is slow to import)
_OWN = os.path.dirname(_PATH)  # noqa: PTH120
_WORK = os.path.dirname(_OWN) + os.sep  # noqa: PTH120
_PROCESS = os.urandom(8).hex()
_for_good = ExitStack()


def begin(watched: list[str]) -> None:
    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        # The code that task_session is given runs in the worker, which takes its own notes.
        if event.startswith("cpython.run_") and arguments != ("task_session",):
            with suppress(OSError):
                _begin_to_run(event.removeprefix("cpython.run_"), arguments, watched)

    sys.addaudithook(on_event)
    # We have taken the place of the environment's own.
    spec: Any = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != _PATH])
    if spec:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


def _begin_to_run(kind: str, arguments: tuple[Any, ...], watched: list[str]) -> None:
    code, is_agents = "", True
    if kind == "command":
        code = arguments[0]
        is_agents = not code.startswith("from multiprocessing.")
    elif kind == "file" and os.path.isfile(arguments[0]):  # noqa: PTH113
        with open(arguments[0], encoding="utf-8", errors="replace") as file:  # noqa: PTH123
            code = file.read()
        path = os.path.abspath(arguments[0])  # noqa: PTH100
        is_agents = path.startswith(_WORK) and "/skills/" not in path[len(_WORK) :]
    elif kind == "stdin" and not (os.isatty(0) or sys.flags.inspect):
        code = _read_and_put_back()
    if is_agents and code.strip():
        _write(code=code[:_LONGEST_CODE].strip())
        _note_errors()
    _for_good.enter_context(CallTracer(watched, ("<string>", "<stdin>", _WORK), _write).watching(code))


def _read_and_put_back() -> str:
    import tempfile

    with open(0, "rb", closefd=False) as stdin, tempfile.TemporaryFile() as copy:
        copy.write(source := stdin.read())
        copy.seek(0)
        os.dup2(copy.fileno(), 0)
    return source.decode(errors="replace")


def _note_errors() -> None:
    show = sys.excepthook

    def noting(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        with suppress(Exception):
            _write(error={"kind": kind.__name__, "message": str(error)[:2000]})
        show(kind, error, traceback)

    sys.excepthook = noting


def _write(**note: object) -> None:
    import json

    with suppress(OSError), open(f"{_OWN}/notes", "ab", buffering=0) as notes:  # noqa: PTH123
        notes.write(f"{json.dumps({'process': _PROCESS, **note})}\n".encode())
