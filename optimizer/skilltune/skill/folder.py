"""Finds the skill's file in its folder, and its resources: the other files, which travel with it."""

import os
from pathlib import Path

from skilltune.user_files import read_bytes

SKILL_MEGABYTES = 2
SKILL_FILES = ("SKILL.md.j2", "SKILL.md")  # the first that exists is the skill
STANDARD_FOLDERS = ("scripts", "references", "assets")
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


def list_resources(folder: Path) -> list[str]:
    """The files that travel with the skill, relative to its folder. Hidden files are among them."""
    found = []
    for parent, folders, files in os.walk(folder):
        here = Path(parent).relative_to(folder)
        folders[:] = [name for name in folders if is_resource((here / name).as_posix())]
        found += [(here / name).as_posix() for name in files if Path(parent, name).is_file()]
    return sorted(filter(is_resource, found))
