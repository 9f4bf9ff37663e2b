"""Scratch folders from which a file can be moved into place in one step, and where a kill leaves nothing to see."""

import errno
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = ".skilltune-drafts-"
_LOCK = "owner.lock"


class Drafts:
    """Gives out unused paths. Each is in git's folder or the temporary folder, if one is on the target's disk."""

    def __init__(self, root: Path, cleanup: ExitStack) -> None:
        gits = (folder / ".git" for folder in (root, *root.parents))
        self._homes = [*filter(Path.is_dir, gits), Path(tempfile.gettempdir()), *filter(Path.is_dir, [root])]
        self._cleanup = cleanup
        self._folders: dict[Path, Path] = {}
        for home in self._homes:
            _remove_abandoned(home)

    def path_for(self, target: Path) -> Path:
        """The target's folder must exist."""
        home = next((home for home in self._homes if _can_move(home, target.parent)), target.parent)
        if home not in self._folders:
            _remove_abandoned(home)
            self._folders[home] = self._cleanup.enter_context(_held_folder(home))
        return self._folders[home] / uuid.uuid4().hex


@contextmanager
def _held_folder(home: Path) -> Iterator[Path]:
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=home, ignore_cleanup_errors=True) as name,
        FileLock(Path(name, _LOCK)),
    ):
        # Git must not see it in a working tree. It also tells others that the lock has been taken.
        Path(name, ".gitignore").write_text("*\n")
        yield Path(name)


def _remove_abandoned(home: Path) -> None:
    for folder in home.glob(f"{_PREFIX}*"):
        with suppress(OSError, Timeout):
            if folder.lstat().st_uid == os.getuid() and not folder.is_symlink() and (folder / ".gitignore").exists():
                with FileLock(folder / _LOCK, blocking=False):
                    shutil.rmtree(folder)


def _can_move(source: Path, target: Path) -> bool:
    """Two mounts of one disk have the same device. Linux refuses a move between them before it looks for the file."""
    if not os.access(source, os.W_OK) or source.stat().st_dev != target.stat().st_dev:
        return False
    absent = uuid.uuid4().hex
    try:
        (source / absent).rename(target / absent)
    except OSError as error:
        return error.errno != errno.EXDEV
    return True
