"""Changes several of the user's files as one: a failure leaves every folder as it was.

A kill leaves each file whole, old or new, and the same change can be made again.
"""

import errno
import os
import shutil
import tempfile
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from skilltune.errors import InputError

_PREFIX = ".skilltune-drafts-"
_LOCK = "owner.lock"


def read_if_there(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def replace_files(root: Path, contents: Mapping[str, bytes | None], *, executable: Collection[str] = ()) -> None:
    """Writes all of the files or none.

    None removes a file, and the folders that this empties. Only a new file is made `executable`.
    """
    with replacing_files(root, contents, executable=executable):
        pass


@contextmanager
def replacing_files(
    root: Path, contents: Mapping[str, bytes | None], *, executable: Collection[str] = ()
) -> Iterator[None]:
    """As `replace_files`, but an error in the block undoes it too."""
    root = root.resolve()
    paths = {name: (root / name).resolve() for name in contents}
    removed = {paths[name] for name, content in contents.items() if content is None}
    emptied = {folder for path in removed for folder in path.parents if root in folder.parents}
    with ExitStack() as unmake_root, ExitStack() as cleanup, ExitStack() as undo:
        if contents:
            if any(folder.is_file() for folder in (root, *root.parents)):
                raise InputError("is not a folder", file=root)
            _make_folder(root, unmake_root)  # new files may have to wait in it
        temp_files = _TempFiles(root, cleanup)
        for path in filter(Path.is_file, removed):
            # The old file waits on the same disk, so moving it back needs no free space.
            undo.callback(path.rename(temp_files.path_for(path)).rename, path)
        for folder in sorted(filter(Path.is_dir, emptied), reverse=True):
            if not any(folder.iterdir()):
                folder.rmdir()
                undo.callback(folder.mkdir)
        for name, content in contents.items():
            if content is not None:
                path = paths[name]
                if path.is_dir() or any(folder.is_file() for folder in path.parents):
                    raise InputError("a folder is where this file belongs, or a file where its folder does", file=name)
                _make_folder(path.parent, undo)
                _write(path, content, 0o777 if name in executable else 0o666, temp_files, undo)
        yield
        undo.pop_all()
        unmake_root.pop_all()


def _write(path: Path, content: bytes, mode: int, temp_files: "_TempFiles", undo: ExitStack) -> None:
    new = temp_files.path_for(path)
    old = new.with_suffix(".old")
    new.touch(mode)
    new.write_bytes(content)
    if existed := path.exists():
        shutil.copymode(shutil.copy2(path, old), new)
    new.replace(path)
    undo.callback(lambda: old.replace(path) if existed else path.unlink())


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for step in reversed([folder, *folder.parents]):
        if not step.is_dir():
            step.mkdir()
            undo.callback(step.rmdir)


class _TempFiles:
    """Gives out paths from which a file can be moved into place in one step, and where a kill leaves nothing to see.

    Each is in git's folder or the temporary folder, if one is on the target's disk.
    """

    def __init__(self, root: Path, cleanup: ExitStack) -> None:
        gits = (folder / ".git" for folder in (root, *root.parents))
        self._homes = [*filter(Path.is_dir, gits), Path(tempfile.gettempdir()), *filter(Path.is_dir, [root])]
        self._cleanup = cleanup
        self._folders: dict[Path, Path] = {}
        for home in self._homes:
            _remove_abandoned(home)

    def path_for(self, target: Path) -> Path:
        """An unused path for the next content of `target`, whose folder must exist."""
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
    """Whether a rename works. Two mounts of one disk share a device, but Linux refuses a move between them."""
    if not os.access(source, os.W_OK) or source.stat().st_dev != target.stat().st_dev:
        return False
    absent = uuid.uuid4().hex
    try:
        (source / absent).rename(target / absent)
    except OSError as error:
        return error.errno != errno.EXDEV
    return True
