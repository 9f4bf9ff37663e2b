"""Finds the files that a Python interpreter needs in order to run."""

import functools
import json
import subprocess
from pathlib import Path

from skilltune.errors import InputError
from skilltune.frozen import Frozen

_OLDEST = (3, 9)
# Debian keeps sitecustomize in /etc, outside every prefix.
_DESCRIBE = """
import json, sys
needs = [sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix, sys.executable]
needs.append(getattr(sys, "_base_executable", None))
needs.append(getattr(sys.modules.get("sitecustomize"), "__file__", None))
print(json.dumps([sys.version_info[:2], sys.executable, [path for path in needs if path]]))
"""
# The system folders cover what Python needs of these, and /usr/src/app is where images keep a project.
_SHARED_PREFIXES = {"/", "/usr", "/usr/local"}


class Interpreter(Frozen):
    executable: Path
    needs: tuple[Path, ...]


def inspect_interpreter(python: Path) -> Interpreter:
    # Not resolved: a virtual environment's interpreter is a symlink whose place matters.
    return _inspect(python.absolute())


@functools.cache
def _inspect(python: Path) -> Interpreter:
    try:
        described = subprocess.run(
            [python, "-I", "-c", _DESCRIBE], stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
        version, executable, needs = json.loads(described.stdout.splitlines()[-1])
    except OSError as error:
        raise InputError(f"cannot run this Python interpreter: {error.strerror}", file=python) from error
    except (subprocess.TimeoutExpired, IndexError, TypeError, ValueError) as error:
        raise InputError("is not a working Python 3 interpreter", file=python) from error
    if tuple(version) < _OLDEST:
        raise InputError("is Python {}.{}; the sandbox needs 3.9 or later".format(*version), file=python)
    return Interpreter(executable=executable, needs=tuple(Path(path) for path in needs if path not in _SHARED_PREFIXES))
