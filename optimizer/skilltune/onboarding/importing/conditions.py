"""Turns another tool's conditions on a reply into a task's check and rubric."""

import re
import warnings
from dataclasses import dataclass, field
from typing import Any

from skilltune.onboarding.importing.cases import CannotCarryError
from skilltune.tasks import Task

# Those tools grade the reply itself. Here, code in a reply is run, and an answer is handed in.
_ASK_FOR_REPLY = "Give as your answer the whole text of your reply, with any code in it."
_READ_REPLY = """\
output = answer if isinstance(answer, str) else json.dumps(answer)
assert answer is not None and output.strip(), "no answer\""""

_SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_LINE_ENDS = r"\n\r\u2028\u2029"
_REGEX_PART = re.compile(r"(?s)\\k<\w+>|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<(?=\w)|\(\?[^:=!<]|\{,|[*+?}]\+|.")
_CLASSES = {r"\d": "0-9", r"\w": "0-9A-Z_a-z", r"\s": _SPACES}
# It skips four letters which Python, when it ignores case, takes for i, k and s.
_NOT_WORD = r"\x00-/:-@\[-^`{-\u012f\u0132-\u017e\u0180-\u2129\u212b-\U0010ffff"
_IN_A_CLASS = _CLASSES | {r"\D": r"\x00-/:-\U0010ffff", r"\W": _NOT_WORD}
_IN_PYTHON = {
    **{escape: f"[{members}]" for escape, members in _CLASSES.items()},
    **{escape.upper(): f"[^{members}]" for escape, members in _CLASSES.items()},
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    "(?<": "(?P<",
    "[^]": r"[\s\S]",
    "{,": r"\{,",
}
# Python reads these, and JavaScript either refuses them or takes them for plain letters.
_ONLY_PYTHON = re.compile(r"\\[AZzaNU]|\(\?.|[*+?}]\+|\[\]")


@dataclass
class Conditions:
    """What one case asks of an attempt, gathered one condition at a time."""

    on_reply: list[str] = field(default_factory=list)  # statements, which have the reply as `output`
    on_files: list[str] = field(default_factory=list)
    rubric: list[str] = field(default_factory=list)

    def task(self, prompt: str, **fields: Any) -> Task:
        if not prompt.strip():
            raise CannotCarryError("its prompt is empty")
        if not (self.on_reply or self.on_files or self.rubric):
            raise CannotCarryError("it has no condition that an attempt could fail")
        statements = [*([_READ_REPLY, *self.on_reply] if self.on_reply else []), *self.on_files]
        return Task(
            prompt=f"{prompt.strip()}\n\n{_ASK_FOR_REPLY}" if self.on_reply or self.rubric else prompt.strip(),
            check="\n".join(["import glob, json, os, re", *statements]) if statements else None,
            rubric=tuple(self.rubric),
            **fields,
        )


def python_regex(pattern: str, flags: str = "") -> str:
    """A JavaScript regular expression, spelt so that Python's `re` finds the same matches."""
    if unknown := set(flags) - set("dgimsu"):
        raise CannotCarryError(f"its regular expression has the flag {min(unknown)!r}")
    spellings = _IN_PYTHON | {
        ".": r"[\s\S]" if "s" in flags else f"[^{_LINE_ENDS}]",
        "^": f"(?<![^{_LINE_ENDS}])" if "m" in flags else "^",
        "$": f"(?![^{_LINE_ENDS}])" if "m" in flags else r"\Z",
    }

    def respelt(found: re.Match[str]) -> str:
        if (part := found[0]) in spellings:
            return spellings[part]
        if _ONLY_PYTHON.fullmatch(part):
            raise re.error(f"{part} means something else there")
        if part.startswith("["):
            return re.sub(r"\\.", _in_a_class, part) if part not in (r"[\s\S]", r"[\S\s]") else part
        return f"(?P={part[3:-1]})" if part.startswith(r"\k<") else part

    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile("(?i)" * ("i" in flags) + _REGEX_PART.sub(respelt, pattern)).pattern
    except (re.error, OverflowError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise CannotCarryError(f"Python cannot run its JavaScript pattern {pattern!r:.60}: {cause}") from None


def _in_a_class(escape: re.Match[str]) -> str:
    return _IN_A_CLASS.get(escape[0], escape[0])
