"""Confinement by Linux namespaces, through the `bwrap` program."""

import functools
import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from skilltune.errors import InfrastructureError
from skilltune.sandbox.backend import BYTES_PER_INODE, LAUNCHER, Confined, ending_its_group, start_process
from skilltune.sandbox.launcher.routes import Routes, as_arguments
from skilltune.sandbox.launcher.syscalls import namespace_filter
from skilltune.sandbox.policy import Policy
from skilltune.sandbox.visible_files import VisibleFiles, real_paths, visible_files

_SCRATCH = Path("/skilltune-scratch")
_SHARED_MEMORY = Path("/dev/shm")
_ENDING_SECONDS = 5
_NO_SIZE = (
    "This bubblewrap is older than 0.7, and cannot cap the scratch folder. Each file is capped and their total is "
    "sampled, so code can briefly overshoot sandbox.disk_mb, in memory."
)
_seccomp_filter = functools.cache(namespace_filter)


class Bubblewrap:
    """The back end that gives the code its own files, processes and network."""

    name = "bubblewrap"

    def __init__(self) -> None:
        program = shutil.which("bwrap")
        if program is None:
            raise InfrastructureError("bwrap is not installed")
        self._program = program
        try:
            self._has_size = b"--size" in subprocess.run([program, "--help"], env={}, capture_output=True).stdout
        except OSError as error:
            raise InfrastructureError(f"{program} did not start: {error.strerror}") from None
        self.notes = [] if self._has_size else [_NO_SIZE]

    @contextmanager
    def spawn(self, policy: Policy, command: Sequence[str]) -> Iterator[Confined]:
        visible = visible_files(policy)
        arguments = [self._program, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        arguments += [*_mounts(visible), "--proc", "/proc", "--dev", "/dev"]
        for path, copy in policy.copies.items():
            arguments += ["--ro-bind", str(copy), str(path)]
        size = ["--size", str(policy.limits.disk_ceiling)] if self._has_size else []
        for folder in (_SCRATCH, _SHARED_MEMORY):
            arguments += [*size, "--tmpfs", str(folder)]
        # Last, because mount points must first be made in them. Root needs no capability to write /proc/sys.
        covers = [path for path, readable in visible.rules.items() if not readable and path.is_dir()]
        for sealed in (*covers, "/proc", "/dev", "/"):
            arguments += ["--remount-ro", str(sealed)]
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as report:
            with os.fdopen(writing, "wb"), tempfile.TemporaryFile() as seccomp:
                os.pwrite(seccomp.fileno(), _seccomp_filter(), 0)
                arguments += ["--seccomp", str(seccomp.fileno()), "--info-fd", str(writing)]
                # bwrap holds the other end too. Were we killed now, it would die of the broken pipe, and the child that
                # it has only just made would wait for it for ever.
                arguments += ["--sync-fd", str(reading), "--chdir", str(_SCRATCH), "--", *command]
                process = start_process(arguments, policy, _SCRATCH, pass_fds=[seccomp.fileno(), writing, reading])
            with ending_its_group(process):
                # Without a report bwrap has failed, and the session says why.
                inner = json.loads(report.read() or "{}").get("child-pid")
                try:
                    with _relay(inner, policy.connect) if inner and policy.connect else nullcontext():
                        yield Confined(process, overhead=2, disk_used=_disk_used)
                finally:
                    _end_from_within(process, inner)

    def hiding(self, paths: Sequence[Path], command: Sequence[str]) -> list[str]:
        # Innermost first, so that an outer cover leaves no trace of an inner one.
        covers = [argument for path in reversed(real_paths(paths)) for argument in _cover(path)]
        # Unless told where to start, bwrap moves to the home folder when the current one is hidden.
        here = ["/bin/sh", "-c", 'exec "$0" --chdir "$PWD" "$@"']
        return [*here, self._program, "--die-with-parent", "--dev-bind", "/", "/", *covers, "--", *command]


def _end_from_within(outer: subprocess.Popen[bytes], inner: int | None) -> None:
    """Lets bwrap reap its child. In a container whose first process reaps no orphans, each would stay for ever."""
    if inner and outer.poll() is None:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.kill(inner, signal.SIGKILL)
            outer.wait(_ENDING_SECONDS)


@contextmanager
def _relay(confined: int, routes: Routes) -> Iterator[None]:
    arguments = [*LAUNCHER, "relay", str(confined), *as_arguments(routes), "--"]
    pipe = subprocess.PIPE
    with subprocess.Popen(arguments, env={}, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as relay:
        assert relay.stderr
        if complaint := relay.stderr.read().decode(errors="replace").strip():
            raise OSError(f"its relay for connections failed: {complaint.splitlines()[-1]}")
        yield


def _mounts(visible: VisibleFiles) -> Iterator[str]:
    for path, readable in visible.rules.items():
        yield from ("--ro-bind", str(path), str(path)) if readable else _cover(path)
    for link, target in visible.links.items():
        yield from ("--symlink", str(target), str(link))


def _cover(path: Path) -> tuple[str, ...]:
    # A device cannot be opened through a plain bind, so a covered file is refused rather than empty.
    return ("--tmpfs", str(path)) if path.is_dir() else ("--ro-bind", os.devnull, str(path))


def _disk_used(pids: Collection[int]) -> int:
    for pid in pids:
        # Raised for the outer bwrap process, which has no scratch folder, and for one that just ended.
        with suppress(OSError):
            disks = [os.statvfs(f"/proc/{pid}/root{folder}") for folder in (_SCRATCH, _SHARED_MEMORY)]
            return sum(
                (disk.f_blocks - disk.f_bfree) * disk.f_frsize + (disk.f_files - disk.f_ffree) * BYTES_PER_INODE
                for disk in disks
            )
    return 0
