"""Confinement by Landlock and seccomp, which needs no system package, privilege or namespace."""

import errno
import functools
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from skilltune.errors import InfrastructureError
from skilltune.sandbox.backend import BYTES_PER_INODE, LAUNCHER, Confined, start_process
from skilltune.sandbox.launcher import versions
from skilltune.sandbox.launcher.routes import as_arguments
from skilltune.sandbox.policy import Policy
from skilltune.sandbox.visible_files import VisibleFiles, real_paths, visible_files

_BYTES_PER_BLOCK = 512
# Git and Node give up on a system configuration that they can see and cannot read.
_NO_SYSTEM_CONFIG = {"GIT_CONFIG_NOSYSTEM": "1", "OPENSSL_CONF": os.devnull}
_WHY_ABSENT = {
    errno.EOPNOTSUPP: "Landlock is turned off: the kernel's boot option lsm= does not list it",
    errno.ENOSYS: "this kernel has no Landlock, or a container hides it",
}
# What the code cannot do before each version.
_REFUSED_BEFORE = {
    versions.MOVES: "rename or link a file into another folder",
    versions.TRUNCATION: "truncate a file that it has not opened for writing",
    versions.SCOPES: "use pidfd_send_signal or F_SETOWN",
}


class Landlock:
    """The back end for where user namespaces are not allowed."""

    name = "landlock"

    def __init__(self, newest: int = versions.SCOPES) -> None:
        """Uses the kernel's version of Landlock, up to `newest`."""
        from skilltune.sandbox.launcher.files import landlock_version  # it loads the C library, which Windows lacks

        try:
            version = min(newest, landlock_version())
        except OSError as error:
            raise InfrastructureError(_WHY_ABSENT.get(error.errno or 0, f"Landlock is blocked: {error}")) from None
        self._version = str(version)
        refused = ", nor ".join(action for added, action in _REFUSED_BEFORE.items() if version < added)
        self.notes = [f"With this kernel's Landlock, version {version}, code cannot {refused}."] if refused else []

    @contextmanager
    def spawn(self, policy: Policy, command: Sequence[str]) -> Iterator[Confined]:
        visible = visible_files(policy)
        policy = policy.model_copy(update={"env": _NO_SYSTEM_CONFIG | policy.env})
        with tempfile.TemporaryDirectory(prefix="skilltune-scratch-") as folder:
            scratch = Path(folder).resolve()
            rules = [f"{'+' if readable else '-'}{path}" for path, readable in visible.rules.items()]
            arguments = [*LAUNCHER, "confine", self._version, str(scratch), *rules]
            arguments += [*as_arguments(policy.connect), "--", *command]
            with supervised(arguments, policy, visible, scratch) as confined:
                yield confined

    def hiding(self, paths: Sequence[Path], command: Sequence[str]) -> list[str]:
        return [*LAUNCHER, "hide", self._version, *map(str, real_paths(paths)), "--", *command]


@contextmanager
def supervised(arguments: Sequence[str], policy: Policy, visible: VisibleFiles, scratch: Path) -> Iterator[Confined]:
    """Starts a back end without namespaces, whose one outer process clears the sandbox away when terminated."""
    with start_process(arguments, policy, scratch) as process:
        try:
            yield Confined(
                process,
                overhead=1,
                disk_used=functools.partial(_disk_used, scratch),
                readable=(*(path for path, readable in visible.rules.items() if readable), *visible.links),
            )
        finally:
            process.terminate()


def _disk_used(scratch: Path, pids: Collection[int]) -> int:
    sizes = {status.st_ino: status.st_blocks for status in (*_files_in(scratch), *_deleted_files(pids))}
    return sum(sizes.values()) * _BYTES_PER_BLOCK + len(sizes) * BYTES_PER_INODE


def _files_in(scratch: Path) -> Iterator[os.stat_result]:
    folders = [str(scratch)]
    while folders:
        # The code may be removing what is being counted.
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    yield entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)


def _deleted_files(pids: Collection[int]) -> Iterator[os.stat_result]:
    """The files that are deleted but still open, which still take space."""
    for pid in pids:
        with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
            for descriptor in descriptors:
                with suppress(OSError):
                    if (status := descriptor.stat()).st_nlink == 0:
                        yield status
