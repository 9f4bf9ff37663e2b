"""Finds the skill's file in its folder, and its resources: the other files, which travel with it."""

import os
from collections.abc import Iterable
from pathlib import Path

from skilltune.user_files import read_bytes

SKILL_MEGABYTES = 2
SKILL_FILES = ("SKILL.md.j2", "SKILL.md")  # the first that exists is the skill
STANDARD_FOLDERS = ("scripts", "references", "assets")
EDITABLE_FOLDERS = ("references", "scripts")  # in which a proposer may add and change files
LARGEST_EDITABLE = 200_000  # bytes
CLIENT_FOLDERS = (".agents", ".claude")  # where skills are installed

_CLUTTER = ("__pycache__", "node_modules", ".git")
ANSWER_KEYS = "evals"  # where skill-creator keeps a skill's tests


def find_skill_file(folder: Path) -> Path | None:
    return next((folder / name for name in SKILL_FILES if (folder / name).is_file()), None)


def read_skill_bytes(file: Path) -> bytes:
    return read_bytes(file, SKILL_MEGABYTES)


def is_resource(name: str) -> bool:
    """Whether a file travels with the skill, by its path in the skill's folder. Git may still keep it behind."""
    parts = name.split("/")
    return parts[0] not in (ANSWER_KEYS, *SKILL_FILES, *CLIENT_FOLDERS) and set(parts).isdisjoint(_CLUTTER)


def is_editable(name: str) -> bool:
    """Whether a proposer may write a file, by its path in the skill's folder."""
    folder, *rest = name.split("/")
    is_plain = name.isprintable() and "\\" not in name and all(part and not part.startswith(".") for part in rest)
    return folder in EDITABLE_FOLDERS and bool(rest) and is_plain and is_resource(name)


def read_editable(folder: Path, resources: Iterable[str]) -> dict[str, bytes]:
    """The contents of the resources that a proposer may change: the small ones that are text."""
    files = {name: folder / name for name in filter(is_editable, resources) if (folder / name).is_file()}
    small = {name: file.read_bytes() for name, file in files.items() if file.stat().st_size <= LARGEST_EDITABLE}
    return {name: content for name, content in small.items() if as_utf8(content) is not None}


def as_utf8(content: bytes) -> str | None:
    """The text that encodes back to the very same bytes, or None for a file that is not UTF-8 text."""
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def list_resources(folder: Path) -> list[str]:
    """The files that travel with the skill, relative to its folder. Hidden files are among them."""
    found = []
    for parent, folders, files in os.walk(folder):
        here = Path(parent).relative_to(folder)
        folders[:] = [name for name in folders if is_resource((here / name).as_posix())]
        found += [(here / name).as_posix() for name in files if Path(parent, name).is_file()]
    return sorted(filter(is_resource, found))
