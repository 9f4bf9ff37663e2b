"""Makes files that cannot be opened look absent, for a back end that can only refuse them.

This confines nothing. Libraries take a file that exists for one they may read: pytest opens the
pyproject.toml above a tests folder, and lists every folder on the way down to it.
"""

from __future__ import annotations

import errno
import os
import stat
from _collections_abc import Iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def hide_files(readable: list[str]) -> None:
    hider = _FileHider(readable)
    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        abilities.add(hider.stat)
    os.supports_fd.add(hider.scandir)
    # Bound methods, because older pathlibs keep these in a class, where a function would gain a `self`.
    vars(os).update(stat=hider.stat, scandir=hider.scandir)


class _FileHider:
    def __init__(self, readable: list[str]) -> None:
        self._readable = readable
        self._stat, self._scandir = os.stat, os.scandir

    def stat(self, path: Any, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> os.stat_result:
        status = self._stat(path, dir_fd=dir_fd, follow_symlinks=follow_symlinks)
        if stat.S_ISREG(status.st_mode) and not isinstance(path, int):
            try:
                os.close(os.open(path, os.O_RDONLY, dir_fd=dir_fd))
            except PermissionError:
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path)) from None
        return status

    def scandir(self, path: Any = None) -> Any:
        try:
            return self._scandir(path)
        except PermissionError:
            folder = f"{path}".rstrip("/") + "/"
            below = (found[len(folder) :] for found in self._readable if found.startswith(folder))
            names = sorted({rest.partition("/")[0] for rest in below})
            if not names:
                raise
            return _Listing([_DirEntry(folder + name) for name in names])


class _DirEntry:
    """Stands in for `os.DirEntry`, which cannot be made by hand."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.name = path.rpartition("/")[2]

    def __fspath__(self) -> str:
        return self.path

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path, follow_symlinks=follow_symlinks)  # noqa: PTH116

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return stat.S_ISDIR(self.stat(follow_symlinks=follow_symlinks).st_mode)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return stat.S_ISREG(self.stat(follow_symlinks=follow_symlinks).st_mode)

    def is_symlink(self) -> bool:
        return stat.S_ISLNK(self.stat(follow_symlinks=False).st_mode)


class _Listing(Iterator[_DirEntry]):
    def __init__(self, entries: list[_DirEntry]) -> None:
        self._entries = iter(entries)

    def __next__(self) -> _DirEntry:
        return next(self._entries)

    def __enter__(self) -> _Listing:
        return self

    def __exit__(self, *_: object) -> None:
        self._entries = iter(())
