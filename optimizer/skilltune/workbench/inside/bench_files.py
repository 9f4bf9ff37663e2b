"""Keeps the host's copy of a workbench's files up to date. Files travel as Latin-1, which keeps every byte."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

_HOME = Path(__file__).parent


def report(requests: object) -> str:
    """The requests, and the files that have changed since the last report. A file that is gone is None."""
    now = _digests()
    changed = {
        name: (_HOME / name).read_bytes().decode("latin-1") if name in now else None
        for name in {*now, *_known}
        if now.get(name) != _known.get(name)
    }
    _known.clear()
    _known.update(now)
    return json.dumps({"files": changed, "requests": requests})


def write(files: dict[str, str]) -> None:
    """Writes files that the host has changed."""
    for name, content in files.items():
        (_HOME / name).parent.mkdir(parents=True, exist_ok=True)
        (_HOME / name).write_bytes(content.encode("latin-1"))
    _known.update(_digests())


def _digests() -> dict[str, bytes]:
    found = (_HOME / "notes.md", *(_HOME / "project").rglob("*"))
    files = (file for file in found if file.is_file() and not file.is_symlink() and "__pycache__" not in file.parts)
    return {file.relative_to(_HOME).as_posix(): hashlib.sha256(file.read_bytes()).digest() for file in files}


_known = _digests()
