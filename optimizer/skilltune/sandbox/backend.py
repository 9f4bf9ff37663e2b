"""What a back end provides, and what all of them share."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from skilltune.sandbox.policy import Policy
from skilltune.sandbox.visible_files import inspect_interpreter

# Charged for each file, so that empty ones are not free.
BYTES_PER_INODE = 1024
# Imported by itself, because importing it through skilltune would load pydantic.
_LAUNCH = "import sys; sys.path.append(sys.argv[1]); from launcher.main import main; main(sys.argv[2:])"
LAUNCHER = [sys.executable, "-I", "-S", "-c", _LAUNCH, str(Path(__file__).parent)]


@dataclass(frozen=True)
class Confined:
    """A running command, with pipes for its three standard streams."""

    process: subprocess.Popen[bytes]
    """Every confined process descends from it, and all of them end when it is terminated."""
    overhead: int
    """How many processes of the tree are the back end's own."""
    disk_used: Callable[[Collection[int]], int]
    """Bytes written so far, given the ids of the processes in the tree."""
    readable: tuple[Path, ...] = ()
    """The readable paths, if the back end shows files that it does not let the command open."""


class Sandbox(Protocol):
    """A back end: one way of confining a command."""

    name: str
    notes: list[str]
    """What the user should know of how it differs on this machine."""

    def spawn(self, policy: Policy, command: Sequence[str]) -> AbstractContextManager[Confined]:
        """Runs `command` in a fresh scratch folder until the context, or the calling thread, ends."""

    def hiding(self, paths: Sequence[Path], command: Sequence[str]) -> list[str]:
        """The arguments that run a trusted program as usual, except that it cannot read `paths`."""


def start_process(
    arguments: Sequence[str], policy: Policy, scratch: Path, *, pass_fds: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """Starts a back end's outer process, which gets no more of our environment than the code inside."""
    return subprocess.Popen(
        arguments,
        env=_environment(policy, scratch),
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=pass_fds,
        bufsize=0,
        start_new_session=True,
    )


def _environment(policy: Policy, scratch: Path) -> dict[str, str]:
    programs = inspect_interpreter(policy.python).executable.parent
    import_paths = [*(str(path.absolute()) for path in policy.import_paths), policy.env.get("PYTHONPATH")]
    return {
        "PATH": os.pathsep.join(map(str, [*policy.program_paths, programs, "/usr/local/bin:/usr/bin:/bin"])),
        "USER": "sandbox",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONUNBUFFERED": "1",
        "PYTHONNOUSERSITE": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        **policy.env,
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "PYTHONPATH": os.pathsep.join(filter(None, import_paths)),
    }


@contextmanager
def ending_its_group(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """On leaving, kills the group of a process that was started in a new session, and waits for it."""
    with process:
        try:
            yield
        finally:
            # macOS refuses to signal a group that has only zombies.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
