"""Checks for text that a client changes or runs as it loads a skill, and for text that a reviewer cannot see.

Claude Code looks for these without parsing Markdown, so a code fence protects nothing.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from skilltune.lint.passages import Passage
from skilltune.lint.problem import Problem, error, warning
from skilltune.models.secrets import hide

LOAD_RULES = ("runs-on-load", "substitution")

_COMMAND = re.compile(r"(?<!\S)!`([^`]+)`|```!(.*?)(?:```|\Z)", re.S)
_UNESCAPED = r"(?:(?<!\\)|(?<=\\\\))"  # one backslash escapes, two do not
_POSITION = r"[0-9]+(?![A-Za-z0-9_])"  # $75K and $1M are left as they are
# $N is replaced only when there are more than N words of arguments, and a model may pass a sentence.
_MOST_WORDS = 20
_VARIABLE = r"\$\{CLAUDE_\w+\}"
_REORDERING = "\u202a-\u202e\u2066-\u2069"
_HIDDEN = re.compile(f"[\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f{_REORDERING}\U000e0000-\U000e007f]")
_ZERO_WIDTH = re.compile("[\u200b\u2060-\u2064\ufeff]")
_FLAG = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{5}\U000e007f")  # of Scotland, say


def check_on_load(body: Passage, frontmatter: Mapping[str, Any]) -> Iterator[Problem]:
    for found in _COMMAND.finditer(body.text):
        command = hide(" ".join((found[1] or found[2]).split()), ())
        message = f"Claude Code runs `{command}` as it loads the skill, even in a code fence; remove the !"
        yield error("runs-on-load", body.line_at(found.start()), message)
    declared = frontmatter.get("arguments")
    names = declared.split() if isinstance(declared, str) else declared if isinstance(declared, list) else []
    arguments = [_POSITION, "ARGUMENTS", *(rf"{re.escape(name)}\b" for name in names if name and isinstance(name, str))]
    takes_arguments = "arguments" in frontmatter or "argument-hint" in frontmatter
    for found in re.finditer(rf"{_VARIABLE}|{_UNESCAPED}\$(?:{'|'.join(arguments)})", body.text):
        token, line = found[0], body.line_at(found.start())
        if token.startswith("${"):
            message = f"Claude Code replaces {token} and other clients do not; say it in words, or use a relative path"
            yield warning("substitution", line, message)
        else:
            # A bare $1 is nearly always a price or a shell script's own. The named ones are written on purpose.
            is_accident = token[1].isdigit() and float(token[1:]) < _MOST_WORDS and not takes_arguments
            message = f"Claude Code replaces {token} with what the user typed, even in code; reword, or write \\{token}"
            yield (error if is_accident else warning)("substitution", line, message)


def check_invisible(text: str) -> Iterator[Problem]:
    text = _FLAG.sub("", text.removeprefix("\ufeff"))
    if not (_HIDDEN.search(text) or _ZERO_WIDTH.search(text)):
        return
    for number, line in enumerate(text.split("\n"), 1):
        is_right_to_left = any(unicodedata.bidirectional(character) in ("R", "AL") for character in line)
        if found := _HIDDEN.search(re.sub(f"[{_REORDERING}]", "", line) if is_right_to_left else line):
            yield error("invisible", number, f"{_named(found[0])} can hide or reorder text for a reviewer; delete it")
        elif found := _ZERO_WIDTH.search(line):
            yield warning("invisible", number, f"{_named(found[0])} is unseen and breaks copied code; delete it")


def _named(character: str) -> str:
    return f"U+{ord(character):04X} ({unicodedata.name(character, 'control character').lower()})"
