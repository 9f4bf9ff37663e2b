"""Lays out a candidate's packages for import, at the cost of its edits and not of the packages' size."""

import os
import shutil
import subprocess
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from skilltune.sdk import Sdk
from skilltune.skill import CLIENT_FOLDERS

EGG_INFO = "*.egg-info/PKG-INFO"
MANY_FILES = 200  # up to here every folder is a real one, which is what os.walk and rglob expect
WORTH_COMPILING = 50_000  # bytes of source
COMPILE_SECONDS = 300

# A package may carry a published skill, which would stand in for the one being measured.
_LEFT_OUT = shutil.ignore_patterns(*CLIENT_FOLDERS, "__pycache__")


class PackageLayout:
    """Keeps one compiled copy of the start's packages, and builds each candidate's from links to it."""

    def __init__(self, sdk: Sdk, root: Path, shared: Path, python: Path) -> None:
        self._sdk = sdk
        self._root = root
        self._python = python
        self.shared = shared  # the start's packages with their bytecode, which candidates link to
        shared.mkdir()

    def lay_out(self, changed: Mapping[str, bytes | None], executable: Mapping[str, bool], destination: Path) -> None:
        """Fills `destination` with the packages, and writes the `changed` files, which are by workspace path."""
        files = {place: file for file in changed if (place := self._place(Path(file)))}
        edited_folders = {folder for place in files for folder in place.parents}
        self._mirror(Path(), destination, edited_folders if self._is_large else None)
        for place, file in files.items():
            write_file(destination / place, changed[file], executable.get(file, False))

    @cached_property
    def _is_large(self) -> bool:
        """Whether to link whole folders. It also fills the shared folder, since not every command runs code."""
        for package, home in zip(self._sdk.packages, self._sdk.homes, strict=True):
            source, folder = self._root / package, self._root / home
            if source.is_dir():
                target = self.shared / source.relative_to(folder)
                shutil.copytree(source, target, copy_function=_link, ignore=_LEFT_OUT, dirs_exist_ok=True)
            for file in filter(Path.is_file, (source, Path(f"{source}i"), *folder.glob(EGG_INFO))):
                _link(file, self.shared / file.relative_to(folder))
        count = sum(len(files) for _, _, files in os.walk(self.shared))
        if sum(map(len, self._sdk.sources.values())) > WORTH_COMPILING:
            self._compile()
        return count > MANY_FILES

    def _compile(self) -> None:
        """Compiles the shared packages, so that no sandbox has to.

        That runs no code, and with -I -S neither the packages nor an editable install's hooks are imported.
        Python compares a checked-hash file with the source at each import, so it never stands in for an edited one.
        """
        command = [str(self._python), "-I", "-S", "-B", "-m", "compileall", "-qq", "--invalidation-mode=checked-hash"]
        with suppress(OSError, subprocess.TimeoutExpired):  # what is left is compiled as it is imported
            subprocess.run(
                [*command, str(self.shared)], stdin=subprocess.DEVNULL, capture_output=True, timeout=COMPILE_SECONDS
            )

    def _mirror(self, folder: Path, destination: Path, real: Collection[Path] | None) -> None:
        """Links a shared folder's files. Folders in `real`, or all if it is None, are made; any other is a link."""
        for entry in os.scandir(self.shared / folder):
            place = folder / entry.name
            if not entry.is_dir():
                os.link(entry.path, destination / place)
            elif entry.name != "__pycache__" and (real is None or place in real or not folder.parts):
                (destination / place).mkdir()
                self._mirror(place, destination, real)
            else:
                (destination / place).symlink_to(entry.path)

    def _place(self, file: Path) -> Path | None:
        for package, home in zip(self._sdk.packages, self._sdk.homes, strict=True):
            if file.is_relative_to(package) or file == Path(f"{package}i"):
                return file.relative_to(home)
        return None


def write_file(path: Path, content: bytes | None, executable: bool = False) -> None:
    """Replaces what is at the path, or removes a file if there is no content."""
    if path.is_file() or path.is_symlink():
        path.unlink()  # it may be a hard link to the start's file
    elif path.is_dir() and content is not None:
        shutil.rmtree(path)
    if content is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o755 if executable else 0o644)


def _link(source: str | Path, target: str | Path) -> None:
    """Makes a hard link. The first of a namespace's parts to have a file wins, as on Python's path."""
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        os.link(source, target)
