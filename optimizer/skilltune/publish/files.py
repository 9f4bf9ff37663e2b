"""Files held in memory, and the forms that they are written in. The same files always give the same bytes."""

import hashlib
import io
import json
import stat
import zipfile
from pathlib import Path
from typing import NamedTuple

_UNIX = 3


class PackFile(NamedTuple):
    """The content of a file to publish, and whether it is executable."""

    content: bytes
    is_executable: bool = False

    @property
    def mode(self) -> int:
        return 0o755 if self.is_executable else 0o644


PackFiles = dict[str, PackFile]  # by relative path, with forward slashes


def read_pack_file(path: Path) -> PackFile:
    return PackFile(path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR))


def under(folder: str, files: PackFiles) -> PackFiles:
    return {f"{folder}/{path}": file for path, file in files.items()}


def digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def digest_of_files(files: PackFiles) -> str:
    listing = sorted((path, digest(file.content), file.is_executable) for path, file in files.items())
    return digest(json.dumps(listing).encode())


def as_json(value: object) -> PackFile:
    return PackFile(f"{json.dumps(value, indent=2)}\n".encode())


def as_zip(files: PackFiles) -> PackFile:
    """The files as one archive. It is uncompressed, because builds of zlib compress differently."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, file in sorted(files.items()):
            entry = zipfile.ZipInfo(path)  # dated 1980
            entry.create_system = _UNIX
            entry.external_attr = (stat.S_IFREG | file.mode) << 16
            archive.writestr(entry, file.content)
    return PackFile(buffer.getvalue())
