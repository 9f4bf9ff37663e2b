"""The digests of a run's `skill/` folder, by which `publish` knows that it is still what was measured."""

import hashlib
import stat
from pathlib import Path

from skilltune.frozen import Frozen


class FileDigest(Frozen):
    """What identifies one file's content and mode."""

    sha256: str
    is_executable: bool


class SkillDigests(Frozen):
    """The digest of every file of a resulting skill."""

    files: dict[str, FileDigest]  # by path in the folder


def digest_of(content: bytes, *, is_executable: bool) -> FileDigest:
    return FileDigest(sha256=hashlib.sha256(content).hexdigest(), is_executable=is_executable)


def files_in(folder: Path) -> dict[str, Path]:
    """A skill's files by path, without Python's caches, which running a script leaves behind."""
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return {name: path for name, path in files.items() if "__pycache__" not in name.split("/")}


def digests_in(folder: Path) -> SkillDigests:
    return SkillDigests(
        files={
            name: digest_of(path.read_bytes(), is_executable=bool(path.stat().st_mode & stat.S_IXUSR))
            for name, path in files_in(folder).items()
        }
    )
