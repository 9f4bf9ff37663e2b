"""What a check finds."""

from typing import Literal

from skilltune.frozen import Frozen

Severity = Literal["error", "warning"]


class Problem(Frozen):
    """One error or warning about a skill."""

    rule: str
    severity: Severity
    line: int | None  # None where it concerns the whole file
    message: str  # says the cure, and never the line, so that a problem is known again after its text has moved
    fixable: bool = False
    file: str | None = None  # in the skill's folder; None for the skill itself


def error(rule: str, line: int | None, message: str) -> Problem:
    return Problem(rule=rule, severity="error", line=line, message=message)


def warning(rule: str, line: int | None, message: str) -> Problem:
    return Problem(rule=rule, severity="warning", line=line, message=message)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + text.count("\r", 0, offset) - text.count("\r\n", 0, offset) + 1
