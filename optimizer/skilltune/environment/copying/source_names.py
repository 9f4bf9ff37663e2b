"""Finds the names by which a module may reach other files. It is not parsed, so any syntax will do."""

import re

_IMPORT = re.compile(r"(?m)^[ \t]*(?:from [\w.]+ import \([^)]*|(?:from [\w.]+ )?import .*)")


def imported_names(source: bytes) -> set[str]:
    """Every word of its import statements."""
    return set(re.findall(r"\w+", " ".join(_IMPORT.findall(source.decode(errors="replace")))))


def quoted_names(source: bytes) -> set[str]:
    """The names that stand in its strings, alone or as parts of a path."""
    return set(re.findall(r"""(?<=["'/])[\w.+-]+(?=["'/])""", source.decode(errors="replace")))
