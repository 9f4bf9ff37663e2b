"""Public files, read into memory from their git repositories, from an archive or from a folder."""

import logging
import lzma
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

from yaml import YAMLError

from skilltune.errors import InputError, SkilltuneError

GITHUB = "https://github.com"
MOST_ARCHIVE_BYTES = 2**30

Files = dict[str, bytes]  # by "<source's folder>/<path in its repository>"


class Source(NamedTuple):
    """A public git repository, and which of its files are used."""

    folder: str
    repository: str
    pattern: str  # of the files that are used; {year} stands for each year that is wanted
    tag: str | None = None

    def files_in(self, files: Files) -> dict[str, bytes]:
        pattern = f"{self.folder}/{self.pattern.format(year='????')}"
        return {path: files[path] for path in sorted(files) if fnmatchcase(path, pattern)}


def read_data(data: Path, name: str, sources: Iterable[Source]) -> Files:
    """Reads upstream files from an archive, a folder that holds <name>.tar.xz, or what that archive unpacks to."""
    if not data.exists():
        raise InputError("no such file or folder", file=data)
    if (data / f"{name}.tar.xz").is_file():
        data /= f"{name}.tar.xz"
    files = _read_archive(data) if data.is_file() else {}
    for source in sources:
        files |= _read_folder(data / source.folder, source) if data.is_dir() else {}
        if not source.files_in(files):
            raise InputError(f"it has no {source.folder}/{source.pattern.format(year='*')}", file=data)
    return files


def clone(source: Source, patterns: Iterable[str], host: str) -> Files:
    """Downloads one commit's listing, and of its files only those that match."""
    address = f"{host}/{source.repository}"
    with tempfile.TemporaryDirectory() as folder:

        def git(*arguments: str, stdin: str = "") -> None:
            environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
            command = ["git", "-C", folder, *arguments]
            done = subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True, check=False)
            if done.returncode:
                raise SkilltuneError(f"could not clone {address}: {done.stderr.strip()}; --data builds without it")

        tag = ["--branch", source.tag] if source.tag else []
        git("clone", "--quiet", "--depth=1", "--filter=blob:none", "--no-checkout", *tag, "--", address, ".")
        git("sparse-checkout", "set", "--no-cone", "--stdin", stdin="".join(f"/{each}\n" for each in patterns))
        git("checkout", "--quiet")
        return _read_folder(Path(folder), source)


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turns an error in parsing a file into one that names the file."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, YAMLError) as error:
        raise InputError(f"not in its publisher's usual format ({type(error).__name__}: {error})", file=path) from None


@contextmanager
def skipping_odd(path: str) -> Iterator[None]:
    """Names a file that cannot be parsed and goes on without it, as upstream has drafts and placeholders."""
    try:
        with reading(path):
            yield
    except InputError:
        _name_skipped(path)


@cache  # several readers go through the same files
def _name_skipped(path: str) -> None:
    logging.getLogger(__name__).warning("Skipped %r, which is not in its publisher's usual format.", path)


def _read_folder(folder: Path, source: Source) -> Files:
    found = (path for path in folder.glob(source.pattern.format(year="????")) if path.is_file())
    # A link in someone else's repository could point at any file of ours.
    inside = (path for path in found if path.resolve().is_relative_to(folder.resolve()))
    return {f"{source.folder}/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in inside}


def _read_archive(path: Path) -> Files:
    """Reads an archive into memory, so that no member's name or link can reach the disk."""
    files, size = {}, 0
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if (size := size + member.size) > MOST_ARCHIVE_BYTES:
                    raise InputError(f"it unpacks to over {MOST_ARCHIVE_BYTES:,} bytes", file=path)
                if member.isfile() and (content := archive.extractfile(member)):
                    files[member.name.removeprefix("./")] = content.read()
    except (tarfile.TarError, lzma.LZMAError, EOFError):
        raise InputError("not a whole tar archive", file=path) from None
    return files
