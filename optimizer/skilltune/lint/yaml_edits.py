"""Rewrites single keys of a frontmatter, in YAML that every reader takes alike, and leaves the other bytes alone."""

import json
import re
import textwrap
from typing import Any, NamedTuple

import yaml

from skilltune.skill.document import LINE_END
from skilltune.skill.frontmatter import RawFrontmatter
from skilltune.skill.yaml_entries import YamlEntry, compose


def quoted(text: str) -> str:
    written = yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).rstrip("\n")
    return re.sub("(?<=--)-", r"\\x2d", written)  # the validator would end the frontmatter at a third dash


def scalar(text: str) -> str:
    """The text as a YAML scalar, quoted only if it has to be."""
    is_plain = yaml.safe_dump(text, allow_unicode=True, width=float("inf")) == f"{text}\n...\n"
    return text if is_plain and "---" not in text else quoted(text)


def value_as_text(value: Any) -> str:
    """Any YAML value as text: a list of plain words is joined by commas, and the rest becomes JSON."""
    if isinstance(value, list) and value and all(isinstance(item, str) and item and "," not in item for item in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def with_text(entry: YamlEntry, text: str, indent: str) -> str:
    """An entry written again with a quoted value, and with its comments."""
    return with_value(entry, quoted(text), indent)


def with_value(entry: YamlEntry, written: str, indent: str) -> str:
    return _with_comments(entry, f"{scalar(entry.key)}: {written}", indent)


def in_block_style(entry: YamlEntry, indent: str) -> str:
    """An entry whose value is a list or a mapping, written again with one item a line."""
    node = entry.node or compose(yaml.safe_dump(entry.value, sort_keys=False))
    _unfold(node)
    below = yaml.serialize(node, allow_unicode=True, width=1 << 30).rstrip("\n")
    return _with_comments(entry, f"{scalar(entry.key)}:\n{textwrap.indent(below, '  ')}", indent)


def indented(entry: YamlEntry, indent: str) -> str:
    return "\n".join(line and indent + line.removeprefix(entry.indent) for line in LINE_END.split(entry.source))


def _unfold(node: yaml.Node) -> None:
    if isinstance(node, yaml.CollectionNode):
        node.flow_style = False
        for item in node.value:
            _unfold(item[1] if isinstance(item, tuple) else item)


def _with_comments(entry: YamlEntry, written: str, indent: str) -> str:
    comments = entry.comments
    first, *rest = written.split("\n")
    lines = [*comments[:-1], "  ".join([first, *comments[-1:]]), *rest]
    return "\n".join(line and indent + line for line in lines)


class Splice(NamedTuple):
    """New text for one stretch of a frontmatter."""

    start: int
    end: int
    text: str  # with \n, whatever the file's line ending


def spliced(raw: RawFrontmatter, splices: list[Splice]) -> str:
    text = raw.text
    for start, end, new in sorted(splices, reverse=True):
        text = text[:start] + new.replace("\n", raw.newline) + text[end:]
    return text


def setting_name(raw: RawFrontmatter, name: str) -> list[Splice]:
    if entry := raw.entry("name"):
        return [replacing(entry, with_value(entry, scalar(name), entry.indent))]
    indent = raw.entries[0].indent if raw.entries else ""
    return [Splice(raw.start, raw.start, f"{indent}name: {scalar(name)}\n")]


def replacing(entry: YamlEntry, text: str) -> Splice:
    return Splice(entry.start, entry.end, text)


def removing(raw: RawFrontmatter, entry: YamlEntry) -> Splice:
    return Splice(entry.start, entry.end + (2 if raw.text.startswith("\r\n", entry.end) else 1), "")
