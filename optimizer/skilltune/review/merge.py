"""Merges a run's change to a file with what the user has changed in it meanwhile."""

import difflib
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from skilltune.errors import InputError
from skilltune.review.merge_blocks import merge_blocks
from skilltune.sdk.syntax import parse
from skilltune.skill import SKILL_FILES
from skilltune.store.run_records import ChangedFile
from skilltune.user_files import Decoded, decode, is_unicode

_MARKER_SIZE = 61  # longer than any that a text shows as an example
_BOM = "\ufeff"


class ConflictError(Exception):
    """The run's change to a file cannot be merged with the user's."""

    def __init__(self, path: str, cause: str, lines: Sequence[int] = ()) -> None:
        super().__init__(f"{', '.join(f'{path}:{line}' for line in lines) or path}: {cause}")


def merge(change: ChangedFile, current: bytes | None) -> bytes | None:
    """The file's content with the run's change merged in. It keeps the encoding and line endings that it has now."""
    if current in (change.before, change.after):
        return change.after
    if current is None:
        raise ConflictError(change.path, "it has been removed or renamed")
    if change.before is None or change.after is None:
        raise ConflictError(
            change.path, "another file has this name" if change.after else "the run removes it, and it has changed"
        )
    try:
        ours = decode(current, change.path)
        base, theirs = (_read_like(ours, data, change.path) for data in (change.before, change.after))
        merged = _merge_texts(change.path, *(_plain(side.text) for side in (base, ours, theirs)))
        return _as_before(merged, ours.text).encode(ours.encoding)
    except (InputError, UnicodeEncodeError):
        raise ConflictError(change.path, "it has changed, and cannot be merged as text") from None


def _read_like(ours: Decoded, data: bytes, path: str) -> Decoded:
    """One guess at a legacy encoding serves every version, or the same bytes could pass for a change."""
    own = decode(data, path)
    return own if is_unicode(own.encoding) or is_unicode(ours.encoding) else decode(data, path, ours.encoding)


def _merge_texts(path: str, base: str, ours: str, theirs: str) -> str:
    merged, conflicts = _merge_lines(base, ours, theirs)
    # Lines that only touch are a conflict to git, and an addition at the end of a skill nearly always touches one.
    if conflicts and Path(path).name in SKILL_FILES and (by_block := merge_blocks(base, ours, theirs)):
        return by_block
    if conflicts:
        raise ConflictError(path, "you and the run changed the same lines", conflicts)
    if path.endswith(".py") and _parses(ours) and not _parses(merged):
        raise ConflictError(path, "merged with your changes, it would not be valid Python")
    return merged


def _merge_lines(base: str, ours: str, theirs: str) -> tuple[str, list[int]]:
    """Merges with git, and returns the result and the lines of `ours` at which there is a conflict."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (("ours", ours), ("base", base), ("theirs", theirs)):
            Path(folder, name).write_bytes(text.encode())
        command = ["git", "merge-file", "--stdout", f"--marker-size={_MARKER_SIZE}", "ours", "base", "theirs"]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    merged = done.stdout.decode()
    if not done.returncode:
        return merged, []
    # The parts alternate between what merged and our side of a conflict.
    marked = rf"(?ms)^<{{{_MARKER_SIZE}}} ours\r?\n(.*?)^[=|]{{{_MARKER_SIZE}}}.*?^>{{{_MARKER_SIZE}}} theirs\r?\n"
    parts = re.split(marked, merged)
    ours_lines, lines = ours.split("\n"), []
    for count in range(1, len(parts), 2):
        above = "".join(parts[:count]).split("\n")[:-1]
        matches = difflib.SequenceMatcher(None, above, ours_lines, autojunk=False).get_matching_blocks()[:-1]
        lines.append(matches[-1].b + matches[-1].size + 1 if matches else 1)
    return merged, lines or [1]


def _newline(text: str) -> str:
    """The text's line ending. Mixed ones count as LF, and so are left as they are."""
    endings = set(re.findall(r"\r\n|\r|\n", text))
    return endings.pop() if len(endings) == 1 else "\n"


def _plain(text: str) -> str:
    return text.removeprefix(_BOM).replace(_newline(text), "\n")


def _as_before(plain: str, original: str) -> str:
    return (_BOM if original.startswith(_BOM) else "") + plain.replace("\n", _newline(original))


def _parses(source: str) -> bool:
    try:
        parse(source)
    except (SyntaxError, ValueError):
        return False
    return True
