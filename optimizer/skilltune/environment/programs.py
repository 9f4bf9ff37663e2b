"""Puts `sandbox.programs` on the sandbox's PATH, and `sandbox.links` in its working folder."""

import shlex
from pathlib import Path

from skilltune.environment.package_layout import write_file
from skilltune.errors import InputError
from skilltune.sandbox.programs import locate_program
from skilltune.workspace import Workspace


def install_programs(workspace: Workspace, folder: Path) -> tuple[Path, ...]:
    """Writes a script for each program, which starts it where it lies. Gives the paths that they must read."""
    read: list[Path] = []
    for name, command in workspace.config.sandbox.programs.items():
        try:
            program = locate_program(command, workspace.root, workspace.sandbox_python, "; build or install it")
        except InputError as error:
            raise workspace.problem(f"sandbox.programs.{name}", str(error)) from None
        words = shlex.join([*program.interpreter, str(program.file), *program.arguments])
        write_file(folder / name, f'#!/bin/sh\nexec {words} "$@"\n'.encode(), True)
        read += [folder, *program.read]
    return tuple(dict.fromkeys(read))


def working_links(workspace: Workspace) -> dict[str, Path]:
    """Where each link leads. A link makes nothing readable, so part of its target must be so already."""
    links = {}
    for name, path in workspace.config.sandbox.links.items():
        target = links[name] = (workspace.root / path).resolve()
        if not any(target.is_relative_to(read) or read.is_relative_to(target) for read in workspace.sandbox_read):
            raise workspace.problem(f"sandbox.links.{name}", f"the sandbox cannot read {path}; add it to sandbox.read")
    return links
