"""A task as a file gives it, before it is checked."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, NamedTuple

from skilltune.user_files import TOO_DEEP

Fields = dict[str, Any]

CANNOT_EXTEND_EVALS = "skill-creator could not read the tasks that would be added; name another file in evals.tasks"


class Row(NamedTuple):
    """One task's fields, with the lines that they are on."""

    line: int
    fields: Fields
    key_lines: Mapping[str, int] = MappingProxyType({})


class LineError(Exception):
    """A fault at a line of a suite, whose file the caller names."""

    def __init__(self, cause: str, line: int | None) -> None:
        super().__init__(cause)
        self.line = line


@contextmanager
def on_line(line: int, key: str = "") -> Iterator[None]:
    """Gives a place to the faults of a value."""
    try:
        yield
    except (ValueError, RecursionError) as error:
        cause = TOO_DEEP if isinstance(error, RecursionError) else str(error)
        raise LineError(f"{key}: {cause}" if key else cause, line) from None


def with_last_line_ended(text: str) -> str:
    return text if text[-1:] in ("", "\n") else f"{text}\n"
