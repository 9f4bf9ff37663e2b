"""Cuts YAML into its keys and reads each alone, so that one loose value costs none of the others."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from skilltune.skill.document import LINE_END

_LINE = re.compile(r"[^\r\n]+")
_KEY = re.compile(
    r"""[ \t]*(?:"([^"]+)"[ \t]*:|'([^']+)'[ \t]*:|(\w[\w./-]*)[ \t]*[:\uff1a](?!//)|(\w[\w ./-]*):(?!\S))"""
)
_NESTED = re.compile(r"\s*(?:- |[\w-]+:(?!\S))")
UNREADABLE = (yaml.YAMLError, RecursionError, ValueError, OverflowError)


class YamlEntry(NamedTuple):
    """One key of a mapping, with its value and its place in the file."""

    key: str
    value: Any  # text, or lists and dicts of text; None if it cannot be read
    source: str  # from the key's indentation to the end of the value's last line
    start: int
    is_loose: bool  # not YAML, and read as its author plainly meant it

    @property
    def end(self) -> int:
        return self.start + len(self.source)

    @property
    def indent(self) -> str:
        return self.source[: _depth(self.source)]

    @property
    def written(self) -> str:
        """What follows the key."""
        key = _KEY.match(self.source)
        assert key
        return self.source[key.end() :]

    @property
    def node(self) -> yaml.Node | None:
        """The value with the types that most clients give it."""
        return None if self.is_loose else compose(self.source).value[0][1]

    @property
    def comments(self) -> list[str]:
        if self.node is None:
            return []
        found, position = [], 0
        for token in yaml.scan(self.source):
            found += re.findall(r"#[^\r\n]*", self.source[position : token.start_mark.index])
            if getattr(token, "style", None) in ("|", ">"):
                found += re.findall(r"#.*", LINE_END.split(self.source[token.start_mark.index :])[0])
            position = max(position, token.end_mark.index)
        return found

    def children(self) -> list["YamlEntry"]:
        """The entries of a mapping that is written under its key."""
        first = LINE_END.split(self.written)[0]
        if first.strip() and not first.lstrip().startswith("#"):
            return []
        below = self.written[len(first) :]
        is_mapping = isinstance(self.value, dict) or self.is_loose
        is_block = not below.lstrip().startswith(("{", "- "))
        return split_entries(below, self.end - len(below)) if is_mapping and is_block else []


@lru_cache(maxsize=256)
def load(source: str) -> Any:
    """Reads YAML, or gives None. Scalars stay text, as the specification has it. The result is shared: read only."""
    try:
        return yaml.load(source + "\n", yaml.BaseLoader)
    except UNREADABLE:
        return None


def compose(source: str) -> yaml.Node:
    """The node tree of YAML that is known to load."""
    node: yaml.Node | None = yaml.compose(source + "\n", yaml.SafeLoader)
    assert node
    return node


def split_entries(source: str, offset: int) -> list[YamlEntry]:
    """The entries of a mapping. `offset` is where `source` stands in its file."""
    lines = [line for line in _LINE.finditer(source) if line[0].strip()]
    content = [line for line in lines if not line[0].lstrip().startswith("#")]
    depth = _depth(content[0][0]) if content else 0
    starts = [line.start() for line in content if _depth(line[0]) <= depth and _KEY.match(line[0])]
    if isinstance(load(source), dict):
        # A line inside quotes or brackets can look like a key.
        keys = {key.start_mark.index - key.start_mark.column for key, _ in compose(source).value}
        starts = [start for start in starts if start in keys]
    entries = []
    for start, limit in zip(starts, [*starts[1:], len(source)], strict=False):
        own = [line for line in lines if start <= line.start() < limit]
        while own[-1][0].lstrip().startswith("#") and _depth(own[-1][0]) <= depth:
            own.pop()
        entries.append(_read(source[start : own[-1].end()], offset + start))
    return entries


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _read(source: str, start: int) -> YamlEntry:
    found = _KEY.match(source)
    assert found
    key = next(filter(None, found.groups()))
    loaded = load(source)
    if isinstance(loaded, dict) and list(loaded) == [key]:
        return YamlEntry(key, loaded[key], source, start, is_loose=False)
    return YamlEntry(key, _as_meant(source[found.end() :]), source, start, is_loose=True)


def _as_meant(written: str) -> Any:
    first, *rest = (line.strip() for line in LINE_END.split(written))
    if not first and _NESTED.match(below := written.lstrip(" \t")):
        nested = load(below.expandtabs(2))
        return nested if isinstance(nested, list) else {e.key: e.value for e in split_entries(below, 0)} or None
    if re.fullmatch(r"[|>][+-]?", first):
        return ("\n" if first[0] == "|" else " ").join(rest).strip()
    text = " ".join(filter(None, [first, *rest]))
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1] if is_quoted and not re.match(rf"{text[0]}[^{text[0]}]*\S{text[0]}[ ,]", text) else text
