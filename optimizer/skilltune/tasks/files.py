"""The files that a task puts in the agent's folder."""

import base64
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from skilltune.frozen import Frozen
from skilltune.user_files import MEGABYTE

MOST_FILES = 1000
FILES_MEGABYTES = 32
TOO_MANY = f"over the limit of {MOST_FILES:,} files and {FILES_MEGABYTES} MB; use sandbox.read"


class Binary(Frozen):
    """A file that is not text, as a suite spells it."""

    base64: str


def as_written(content: bytes) -> str | dict[str, str]:
    """A file as a suite spells it."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(content).decode()}


def content_of(file: str | Binary) -> bytes:
    return file.encode(errors="replace") if isinstance(file, str) else base64.b64decode(file.base64, validate=True)


def _is_text_or_binary(file: object) -> object:
    """Checks a file's value with one error, where pydantic would give one for each kind that it is not."""
    if isinstance(file, dict) and list(file) == ["base64"] and isinstance(text := file["base64"], str):
        file = Binary(base64="".join(text.split()))
        try:
            content_of(file)
        except ValueError:
            raise ValueError("not valid base64") from None
    if isinstance(file, bool) or not isinstance(file, str | int | float | Binary):
        raise ValueError(f'should be text or {{"base64": "..."}}, not {file!r:.60}')
    return file


def _stay_in_scratch(files: dict[str, str | Binary]) -> dict[str, str | Binary]:
    if len(files) > MOST_FILES or sum(len(content_of(file)) for file in files.values()) > FILES_MEGABYTES * MEGABYTE:
        raise ValueError(TOO_MANY)
    names: dict[PurePosixPath, str] = {}
    for name in files:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
            raise ValueError(f"{name!r:.80} must be a relative path inside the agent's folder")
        if len(name.encode(errors="replace")) > 255:
            raise ValueError(f"the name {name!r:.40} is over the limit of 255 bytes")
        if names.setdefault(path, name) != name:
            raise ValueError(f"{names[path]!r} and {name!r} are the same file")
    for folder in {folder for path in names for folder in path.parents} & names.keys():
        raise ValueError(f"{names[folder]!r} is both a file and a folder")
    return files


Files = Annotated[
    dict[str, Annotated[str | Binary, BeforeValidator(_is_text_or_binary)]], AfterValidator(_stay_in_scratch)
]
