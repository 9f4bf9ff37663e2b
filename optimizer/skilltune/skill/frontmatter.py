"""Finds a skill's frontmatter and reads it however it is written."""

import copy
import re
from functools import lru_cache
from typing import Any, NamedTuple

from skilltune.frozen import Frozen
from skilltune.skill.document import LINE_END, split_frontmatter
from skilltune.skill.yaml_entries import YamlEntry, load, split_entries

REQUIRED_KEYS = ("name", "description")
KEYS = (*REQUIRED_KEYS, "license", "compatibility", "metadata", "allowed-tools")

_OPENING = re.compile(r"\ufeff?\s*?---[ \t]*(?:\r\n|\r|\n)")
_BLANK_LINE = re.compile(r"(?>\r\n|\r|\n)[ \t]*[\r\n]|\Z")


class Frontmatter(Frozen):
    """The values of a skill's frontmatter."""

    name: str | None
    description: str | None
    values: dict[str, Any]  # every key, those two included: text, or lists and dicts of text


class RawFrontmatter(NamedTuple):
    """A file up to its body, and where the YAML stands in it."""

    text: str
    start: int = 0
    end: int = 0
    entries: tuple[YamlEntry, ...] = ()
    is_closed: bool = False

    @property
    def yaml(self) -> str:
        return self.text[self.start : self.end]

    @property
    def newline(self) -> str:
        found = LINE_END.search(self.text)
        return found[0] if found else "\n"

    @property
    def values(self) -> dict[str, Any]:
        whole = load(self.yaml)
        return whole if isinstance(whole, dict) else {entry.key: entry.value for entry in self.entries}

    def entry(self, key: str) -> YamlEntry | None:
        return next((entry for entry in reversed(self.entries) if entry.key == key), None)


def read_frontmatter(text: str) -> Frontmatter:
    """Reads any text, and never raises. A name or description that is absent, empty or not text is None."""
    values = read_raw_frontmatter(text).values
    any_case = {key.lower(): value for key, value in values.items()} | values
    name, description = (_text(any_case.get(key)) or None for key in REQUIRED_KEYS)
    return Frontmatter(name=name, description=description, values=copy.deepcopy(values))


def pointer_to(skill: str) -> str:
    """A line that sends an agent to the skill. It names no path, since each installer has its own."""
    about = read_frontmatter(skill)
    called = f"`{about.name}` skill" if about.name else "installed skill"
    return " ".join(f"Use the {called} before you start on any task that it covers. {about.description or ''}".split())


def _text(value: object) -> str:
    # PyYAML leaves an emoji in the two halves that JSON spells it with, and no file can hold those.
    return value.strip().encode("utf-16", "surrogatepass").decode("utf-16", "replace") if isinstance(value, str) else ""


def read_raw_frontmatter(text: str) -> RawFrontmatter:
    opening = _OPENING.match(text)
    if not opening:
        return RawFrontmatter("")
    raw = split_frontmatter(text)[0]
    if len(raw) > opening.end():
        return _raw_frontmatter(raw, opening.end(), raw.rindex("---"), is_closed=True)
    blank = _BLANK_LINE.search(text, opening.end())
    assert blank
    return _raw_frontmatter(text[: blank.start()], opening.end(), blank.start(), is_closed=False)


@lru_cache(maxsize=64)
def _raw_frontmatter(text: str, start: int, end: int, *, is_closed: bool) -> RawFrontmatter:
    return RawFrontmatter(text, start, end, tuple(split_entries(text[start:end], start)), is_closed)
