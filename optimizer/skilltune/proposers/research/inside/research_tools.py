"""The functions that a researcher calls. They only note a request, which the host carries out once the code ends.

Files travel as Latin-1, which keeps every byte.
"""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

__all__ = ["check_edit", "deliver", "trials", "try_task"]

trials: list[dict[str, object]] = []

_HOME = Path(__file__).parent
_tries: list[dict[str, str]] = []
_reviews: list[dict[str, object]] = []


def try_task(task: str, code: str) -> None:
    """Grades the code as an agent's whole answer to a training task, under the files as they stand."""
    _tries.append({"task": str(task), "code": str(code)})


def check_edit(rewrite: bool = False) -> None:
    """Makes all the checks of `deliver`, and delivers nothing."""
    _ask_for_review(None, rewrite)


def deliver(reason: str, rewrite: bool = False) -> None:
    """Hands in, as one edit, all that has changed in project/ since the last delivery."""
    _ask_for_review(str(reason), rewrite)


def report() -> str:
    """The requests, and the files that have changed since `settle`. A file that is gone is None."""
    now = _digests()
    changed = {
        name: (_HOME / name).read_bytes().decode("latin-1") if name in now else None
        for name in {*now, *_known}
        if now.get(name) != _known.get(name)
    }
    text = json.dumps({"files": changed, "tries": _tries, "review": _reviews[0] if _reviews else None})
    _tries.clear()
    _reviews.clear()
    return text


def settle(answer: str) -> None:
    """Takes the host's answer to a report: files to write, and what came of the tries."""
    files, results = json.loads(answer)
    for name, content in files.items():
        (_HOME / name).parent.mkdir(parents=True, exist_ok=True)
        (_HOME / name).write_bytes(content.encode("latin-1"))
    if results:
        trials[:] = results
    _known.clear()
    _known.update(_digests())


def _ask_for_review(reason: str | None, rewrite: bool) -> None:
    if _reviews and _reviews[0]["reason"] is not None:
        raise RuntimeError("one delivery a reply: it takes the files as they stand when this code ends")
    _reviews[:] = [{"reason": reason, "rewrite": bool(rewrite)}]


def _digests() -> dict[str, bytes]:
    found = (_HOME / "notes.md", *(_HOME / "project").rglob("*"))
    files = (file for file in found if file.is_file() and not file.is_symlink() and "__pycache__" not in file.parts)
    return {file.relative_to(_HOME).as_posix(): hashlib.sha256(file.read_bytes()).digest() for file in files}


_known = _digests()
