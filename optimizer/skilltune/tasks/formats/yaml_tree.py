"""Reads YAML from the parser's events. PyYAML's loaders turn `no` into False and `010` into 8, keep the last of two
equal keys, and have no limit on nesting or on what aliases expand to.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from skilltune.tasks.formats.row import LineError
from skilltune.user_files import DEEPEST, MEGABYTE, TOO_DEEP, line_at

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MOST_ALIASED_MB = 32
_BYTES_A_VALUE = 32
_CUT_SHORT = re.compile(r"[ \t]+#[^\s#]")


class YamlNode(NamedTuple):
    """One value of a YAML document, with its line."""

    value: "str | list[YamlNode] | dict[str, YamlNode]"
    line: int
    start: int
    end: int
    size: int  # with every alias in it expanded
    is_bare: bool = False  # text without quotes, or a collection without brackets


def read_tree(text: str) -> YamlNode | None:
    try:
        return _Reader(text).document()
    except yaml.MarkedYAMLError as error:
        # An open quote, or a key without its colon, is noticed only further down.
        is_noticed_late = error.context in ("while scanning a quoted scalar", "while scanning a simple key")
        mark = error.context_mark if is_noticed_late else error.problem_mark
        cause = (
            f"not valid YAML ({error.problem}); quote text that holds ': ' or starts with a sign, indent with spaces"
        )
        raise LineError(cause, line_at(text, mark.index) if mark else None) from None
    except yaml.reader.ReaderError as error:
        stray = chr(error.character)
        raise LineError(f"not valid YAML: it holds the character {stray!r}", line_at(text, text.find(stray))) from None


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._events: Iterator[Any] = yaml.parse(text, _PARSER)
        self._anchors: dict[str, YamlNode] = {}
        self._aliased = self._counted = 0
        self._line = 1

    def document(self) -> YamlNode | None:
        root = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, 0)
                if root and node.value:
                    raise LineError("a second YAML document begins; put all tasks in one list", node.line)
                root = root or node
        return root

    def _node(self, event: Any, depth: int) -> YamlNode:
        start, end, anchor = event.start_mark.index, event.end_mark.index, event.anchor
        # The parser's own count takes U+2028 and its like for line ends.
        line = self._line = self._line + self._text.count("\n", self._counted, start)
        self._counted = start
        if isinstance(event, yaml.AliasEvent):
            return self._alias(anchor, line)._replace(line=line, start=start, end=end)
        if depth > DEEPEST + 2:  # the tasks themselves may be two deep
            raise LineError(TOO_DEEP, line)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise LineError(f"the YAML tag {event.tag!r:.60} is not read; quote text that starts with !", line)
        if isinstance(event, yaml.ScalarEvent):
            is_bare = not (event.style or event.tag)
            if is_bare and _CUT_SHORT.match(self._text, end):
                raise LineError("the # here starts a comment; quote the text, or put a space after the #", line)
            node = YamlNode(event.value, line, start, end, len(event.value) + _BYTES_A_VALUE, is_bare)
        else:
            items = []
            for inner in self._events:
                end = inner.end_mark.index
                if isinstance(inner, yaml.CollectionEndEvent):
                    break
                items.append(self._node(inner, depth + 1))
            value = items if isinstance(event, yaml.SequenceStartEvent) else _mapping(items)
            size = sum(item.size for item in items) + _BYTES_A_VALUE
            node = YamlNode(value, line, start, end, size, not event.flow_style)
        if anchor:
            self._anchors[anchor] = node
        return node

    def _alias(self, name: str, line: int) -> YamlNode:
        if name not in self._anchors:
            raise LineError(f"*{name:.40} names no finished anchor above it; quote text that starts with *", line)
        self._aliased += self._anchors[name].size
        if self._aliased > _MOST_ALIASED_MB * MEGABYTE:
            raise LineError(f"the aliases expand to more than the limit of {_MOST_ALIASED_MB} MB", line)
        return self._anchors[name]


def _mapping(items: list[YamlNode]) -> dict[str, YamlNode]:
    own: dict[str, YamlNode] = {}
    merged: dict[str, YamlNode] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key.value, str):
            raise LineError("a key should be text; quote text that starts with { or [", key.line)
        if key.value in own:
            raise LineError(f"the key {key.value!r:.60} is given twice, first on line {own[key.value].line}", key.line)
        if key.value == "<<" and key.is_bare:
            for source in value.value if isinstance(value.value, list) else [value]:
                if not isinstance(source.value, dict):
                    raise LineError("<< takes a mapping, or a list of them", key.line)
                merged = source.value | merged
        else:
            own[key.value] = value._replace(line=key.line)
    return merged | own
