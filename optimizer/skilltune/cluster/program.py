"""What a worker needs in order to run an agent program: an installation of its own, of the host's version."""

import os
import re
import shlex
from pathlib import Path

from skilltune.errors import SkilltuneError
from skilltune.frozen import Frozen
from skilltune.sandbox import Limits, Policy, Sandbox, Session
from skilltune.sandbox.programs import HostProgram, is_python

_LIMITS = Limits(seconds=120, memory_mb=8192, processes=256)
_ASK = """\
import subprocess
submit(subprocess.run({!r}, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace").stdout[:2000])
"""


class ProgramRequirement(Frozen):
    """An agent program, as the config names it and as the host has it."""

    command: str
    root: Path  # the workspace, where the command's relative paths begin
    on_host: HostProgram
    system_files: tuple[Path, ...]  # that it reads; each machine has its own
    needs: tuple[tuple[str, str], ...]  # shell commands that must succeed, each with what to say if it fails
    advice: str  # to follow an error that says that it is missing

    @property
    def own_files(self) -> list[Path]:
        """What the command names by a relative path, such as the user's script. These are sent, not installed."""
        name, *words = shlex.split(self.command)
        paths = [self.root / word for word in words if not Path(word).is_absolute()]
        paths = [path for path in paths if path in self.on_host.read]
        if "/" in name and not Path(name).is_absolute() and not is_python(self.on_host.file):
            paths += [self.on_host.file, *(path for path in self.on_host.read if path.name == "node_modules")]
        return [each for path in paths for each in (Path(os.path.normpath(path)), path.resolve())]

    def require_needs(self, sandbox: Sandbox, policy: Policy) -> None:
        for test, lack in self.needs:
            with Session(sandbox, policy.model_copy(update={"limits": _LIMITS})) as session:
                if session.setup(f"assert not __import__('subprocess').call({test!r}, shell=True)").error:
                    raise SkilltuneError(f"{self.on_host.file.name} {lack}")

    def version(self, program: HostProgram, sandbox: Sandbox, policy: Policy) -> str:
        """Which version this machine's installation says it is. It has no network and no model meanwhile."""
        command = [*program.interpreter, str(program.file), *program.arguments, "--version"]
        own = {"read": (*policy.read, *program.read, *self.system_files), "limits": _LIMITS}
        with Session(sandbox, policy.model_copy(update=own)) as session:
            printed = session.run(_ASK.format(command)).answer
        number = re.search(r"\d+(\.\d+)+(-[\w.]+)?", str(printed))
        return f"version {number[0]}" if number else "no version"
