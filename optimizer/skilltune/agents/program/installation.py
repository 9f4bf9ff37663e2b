"""Finds an agent program on the host, and the command that starts it."""

from pathlib import Path

from skilltune.agents.program.presets import Preset
from skilltune.frozen import Frozen
from skilltune.sandbox.programs import HostProgram, is_python, locate_program


class Program(Frozen):
    """How to start an agent program, and what the sandbox must let it read."""

    name: str
    command: tuple[str, ...]
    read: tuple[Path, ...]
    found: HostProgram  # the installation that it comes from
    preset: Preset | None = None


def find_program(command: str | None, preset: Preset | None, root: Path, python: Path) -> Program:
    """Locates the user's command, or else the preset's program."""
    advice = f"; `{preset.install}` installs it" if preset else ""
    return as_program(locate_program(command or (preset.program if preset else ""), root, python, advice), preset)


def as_program(found: HostProgram, preset: Preset | None) -> Program:
    """How to start one machine's installation."""
    # The candidate's SDK may be a library that the program itself is built on.
    options = ["-E"] if preset and found.interpreter and is_python(Path(found.interpreter[0])) else []
    return Program(
        name=found.file.name,
        command=(
            *found.interpreter,
            *options,
            str(found.file),
            *(preset.arguments if preset else ()),
            *found.arguments,
        ),
        read=found.read,
        found=found,
        preset=preset,
    )
