"""Turns a policy into the part of the file system that every back end exposes."""

import functools
import json
import subprocess
from collections.abc import Iterable
from pathlib import Path

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.sandbox.policy import Policy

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
_SYSTEM = [
    *(
        Path(prefix, folder)
        for prefix in ("/", "/usr", "/usr/local")
        for folder in ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share")
    ),
    *(Path("/etc", name) for name in ("alternatives", "ld.so.cache", "localtime", "ssl/certs")),
    Path("/nix/store"),
    Path("/sys/devices/system/cpu"),
]
# What the C library needs to look up `localhost`.
_HOST_NAMES = [Path("/etc/hosts"), Path("/etc/nsswitch.conf")]


class Interpreter(Frozen):
    """A Python interpreter, and the paths that it needs in order to run."""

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


class VisibleFiles(Frozen):
    """The paths that a session may and may not read.

    Real paths, outermost first. The innermost rule above a file decides, and no rule means hidden.
    """

    rules: dict[Path, bool]
    links: dict[Path, Path]
    """Symlinks that lead to readable paths but are not inside one."""


def visible_files(policy: Policy) -> VisibleFiles:
    system, system_links = _with_links_once((*_SYSTEM, *inspect_interpreter(policy.python).needs))
    own, own_links = _with_links((*(_HOST_NAMES if policy.connect else ()), *policy.import_paths, *policy.read))
    return _combine((*system, *own), tuple(real_paths(policy.hide)), tuple((system_links | own_links).items()))


@functools.lru_cache
def _combine(
    readable: tuple[Path, ...], hidden: tuple[Path, ...], links: tuple[tuple[Path, Path], ...]
) -> VisibleFiles:
    stated = dict.fromkeys(readable, True) | dict.fromkeys(hidden, False)
    rules: dict[Path, bool] = {}
    for path in sorted(stated):
        if stated[path] != _is_readable(path, rules):
            rules[path] = stated[path]
    return VisibleFiles(rules=rules, links={link: to for link, to in links if not _is_readable(link, rules)})


def real_paths(paths: Iterable[Path]) -> list[Path]:
    """The paths that exist, resolved, outermost first."""
    return sorted({path.resolve() for path in paths if path.exists()})


def _with_links(paths: tuple[Path, ...]) -> tuple[list[Path], dict[Path, Path]]:
    """The real paths of these, and the symlinks on the way to them."""
    found = [path.absolute() for path in paths if path.exists()]
    return real_paths(found), {link: target for path in found for link, target in _links_along(path).items()}


# For what stays put. Hidden paths are looked up for every session, since they come into being during a run.
_with_links_once = functools.cache(_with_links)


def _is_readable(path: Path, rules: dict[Path, bool]) -> bool:
    return next((rules[parent] for parent in path.parents if parent in rules), False)


def _links_along(path: Path) -> dict[Path, Path]:
    links = {}
    here = Path("/")
    for part in path.parts[1:]:
        here = here.parent if part == ".." else here / part
        if here.is_symlink():
            links[here] = here.readlink()
            links |= _links_along(here.parent / links[here])
            here = here.resolve()
    return links
