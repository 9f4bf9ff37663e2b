"""Changes several of the user's files as one: a failure leaves every folder as it was.

A kill leaves each file whole, old or new, and the same change can be made again.
"""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from skilltune.errors import InputError
from skilltune.workspace.drafts import Drafts


def read_if_there(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def replace_files(root: Path, contents: Mapping[str, bytes | None], *, executable: Collection[str] = ()) -> None:
    """None removes a file, and the folders that this empties. Only a new file is made `executable`."""
    with replacing_files(root, contents, executable=executable):
        pass


@contextmanager
def replacing_files(
    root: Path, contents: Mapping[str, bytes | None], *, executable: Collection[str] = ()
) -> Iterator[None]:
    """The same, but an error in the block undoes it too."""
    root = root.resolve()
    paths = {name: (root / name).resolve() for name in contents}
    removed = {paths[name] for name, content in contents.items() if content is None}
    emptied = {folder for path in removed for folder in path.parents if root in folder.parents}
    with ExitStack() as unmake_root, ExitStack() as cleanup, ExitStack() as undo:
        if contents:
            if any(folder.is_file() for folder in (root, *root.parents)):
                raise InputError("is not a folder", file=root)
            _make_folder(root, unmake_root)  # the drafts may have to wait in it
        drafts = Drafts(root, cleanup)
        for path in filter(Path.is_file, removed):
            # The old file waits on the same disk, so moving it back needs no free space.
            undo.callback(path.rename(drafts.path_for(path)).rename, path)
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
                _write(path, content, 0o777 if name in executable else 0o666, drafts, undo)
        yield
        undo.pop_all()
        unmake_root.pop_all()


def _write(path: Path, content: bytes, mode: int, drafts: Drafts, undo: ExitStack) -> None:
    new = drafts.path_for(path)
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
