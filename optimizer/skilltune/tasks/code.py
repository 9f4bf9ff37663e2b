"""Has the sandbox's Python read the tasks' code, since it may know other syntax and packages than ours."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from skilltune.errors import InputError
from skilltune.tasks.inside import faults
from skilltune.tasks.task import Task

_SECONDS = 300
_PROGRAM = """
import json, sys
package = sys.modules["_inside"] = type(sys)("_inside")
package.__path__ = sys.argv[1:]
from _inside.faults import first_fault
print(json.dumps(first_fault(json.load(sys.stdin))))
"""


class CodeFault(NamedTuple):
    """What is wrong with the code under one key of one task."""

    task_index: int
    key: str
    cause: str


def first_code_fault(tasks: Sequence[Task], python: Path | None) -> CodeFault | None:
    """The first syntax error, or check that could not fail or could not run. None of the code is run."""
    code = [{"check": t.check, "solution": t.solution, "setup": t.setup, "modules": _modules(t)} for t in tasks]
    if python in (None, Path(sys.executable)) or not any(t.check or t.solution or t.setup for t in tasks):
        found = faults.first_fault(code)
    else:
        command = [str(python), "-I", "-B", "-c", _PROGRAM, str(Path(faults.__file__).parent)]
        try:
            done = subprocess.run(command, input=json.dumps(code).encode(), capture_output=True, timeout=_SECONDS)
            found = json.loads(done.stdout.splitlines()[-1])
        except (OSError, subprocess.TimeoutExpired, IndexError, ValueError):
            raise InputError("is not a working interpreter of Python 3.9 or later", file=python) from None
    return CodeFault(*found) if found else None


def code_faults(tasks: Sequence[Task], python: Path | None) -> Iterator[CodeFault]:
    """The first fault of each task that has one."""
    start = 0
    while fault := first_code_fault(tasks[start:], python):
        yield fault._replace(task_index=start + fault.task_index)
        start += fault.task_index + 1


def _modules(task: Task) -> dict[str, str]:
    """The task's Python files, in which a check may have its helpers."""
    files = task.files.items() if task.check else ()
    return {PurePosixPath(name).stem: text for name, text in files if name.endswith(".py") and isinstance(text, str)}
