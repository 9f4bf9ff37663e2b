"""Finds a program on the host, and all that the sandbox must show for it to start."""

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.sandbox.visible_files import inspect_interpreter

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh")


class HostProgram(Frozen):
    """A command with its paths made absolute, and what the sandbox must let it read."""

    interpreter: tuple[str, ...]  # of a script, with its options
    file: Path
    arguments: tuple[str, ...]
    read: tuple[Path, ...]


def locate_program(command: str, root: Path, python: Path, advice: str = "") -> HostProgram:
    """Locates it, from `root` if it is a path. A bare name is first looked for beside `python`, the sandbox's."""
    try:
        name, *words = shlex.split(command) or [""]
    except ValueError as error:
        raise InputError(str(error).lower()) from None
    path = os.pathsep.join([str(python.parent), *os.get_exec_path()])
    found = shutil.which(root / name if "/" in name else name, path=path)
    if found is None:
        raise InputError(f"no such program, or it is not executable: {name}{advice}")
    if words and words[0].endswith(_SCRIPTS) and not words[0].startswith("-") and not os.path.isfile(root / words[0]):  # noqa: PTH113
        raise InputError(f"no such file: {words[0]:.200}")  # or every task would fail, and be scored
    program = Path(found).absolute()
    interpreter = _interpreter_of(program, path)
    files = {word: root / word for word in words if os.path.isfile(root / word)}  # noqa: PTH113 (a word may be too long)
    needs = [*_installation(program), *(_installation(Path(interpreter[0])) if interpreter else ()), *files.values()]
    arguments = tuple(str(files.get(word, word)) for word in words)
    return HostProgram(interpreter=tuple(interpreter), file=program, arguments=arguments, read=tuple(needs))


def _interpreter_of(program: Path, path: str) -> list[str]:
    """A script's interpreter and its options. It is looked up here, since the sandbox has another PATH."""
    try:
        with program.open("rb") as file:
            first, second = (os.fsdecode(file.readline(4096)) for _ in range(2))
    except OSError as error:
        raise InputError(f"{program} cannot be read: {error.strerror}") from None
    if not first.startswith("#!"):
        return []
    # pip and uv go by way of the shell where the path of Python is long, or has a space.
    words = shlex.split(second)[1:2] if second.startswith("'''exec' ") else first[2:].split()
    if words and Path(words[0]).name == "env":
        words = [word for word in words[1:] if word != "-S"]
    if not words or "=" in words[0]:
        return []
    if not (interpreter := shutil.which(words[0], path=path)):
        raise InputError(f"{program} needs {words[0]}, which is not installed")
    return [interpreter, *words[1:]]


def _installation(program: Path) -> Iterator[Path]:
    yield program
    real = program.resolve()
    if is_python(program):
        yield from inspect_interpreter(program).needs
    # The outermost, since npm puts what a package needs beside it as well as inside it.
    elif modules := [folder for folder in real.parents if folder.name == "node_modules"]:
        yield modules[-1]
    elif (real.parent.parent / "conda-meta").is_dir():
        yield real.parent.parent / "lib"


def is_python(program: Path) -> bool:
    return program.name.rstrip("0123456789.") == "python"
