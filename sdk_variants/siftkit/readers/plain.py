"""Files that are their own text: Markdown, prose, code and data."""

import json
import re
import tomllib
from contextlib import suppress
from typing import Any

from siftkit.readers.page import Heading, Page, own_fields, sections_under
from siftkit.serial import to_json
from siftkit.structure import read_front_matter

# A record is no use to a JSONPath in pieces.
RECORD_LENGTH = 20_000

_LINE_END = re.compile(r"\r\n?|\n")
_TOML_FRONT_MATTER = re.compile(r"\+\+\+[ \t]*\r?\n(.*?\n)\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
_UNDERLINED = re.compile(
    r"""(?:\A|(?<=\n\n)) (?:[-=~^*"\#+]{3,}\n[ ]*)? (?P<name>\S.*)\n (?P<rule>([-=~^*"\#+])\3{2,}) [ ]*$""",
    re.MULTILINE | re.VERBOSE,
)


def read_markdown(text: str) -> Page:
    """Read front matter as fields, and headings as sections."""
    from markdown_it import MarkdownIt

    front, body = _split_front_matter(text)
    offset = len(text) - len(body)
    starts = [offset, *(offset + end.end() for end in _LINE_END.finditer(body)), len(text)]
    tokens = MarkdownIt().disable("inline").parse(body)
    headings = [
        Heading(starts[token.map[0]], starts[token.map[1]], int(token.tag[1]), tokens[place + 1].content)
        for place, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and not token.level
    ]
    opens = headings and headings[0].level == 1 and not text[offset : headings[0].start].strip()
    fields = {"title": headings[0].name} if opens else {}
    return Page(text, fields | own_fields(front), sections_under(headings, text))


def read_prose(text: str) -> Page:
    """Read underlined headings as sections. As in reStructuredText, each new kind of line is one level deeper."""
    levels: dict[tuple[str, bool], int] = {}
    headings = []
    for match in _UNDERLINED.finditer(text):
        if abs(len(match["rule"]) - len(match["name"])) <= 2 or match["rule"][0] != "-":
            level = levels.setdefault((match["rule"][0], match.start() < match.start("name")), len(levels) + 1)
            headings.append(Heading(*match.span(), level, match["name"]))
    return Page(text, sections=sections_under(headings, text))


def read_code(text: str) -> Page:
    """Read a file without headings, which is then cut between its outermost blocks."""
    return Page(text)


def read_data(text: str) -> Page:
    """Read JSON or YAML, which stays whole unless it is long."""
    return Page(text, whole_up_to=RECORD_LENGTH)


def _split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    with suppress(ValueError, TypeError, RecursionError):
        if toml := _TOML_FRONT_MATTER.match(text):
            return json.loads(to_json(tomllib.loads(toml[1]))), text[toml.end() :]
        if text.startswith("{"):
            front, end = json.JSONDecoder().raw_decode(text)
            return front, text[end:]
    return read_front_matter(text)
