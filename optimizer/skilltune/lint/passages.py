"""Splits a skill's body into prose and code."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from markdown_it import MarkdownIt

CODE_SPAN = re.compile(r"(?<![`\\])(`++)(.+?)(?<!`)\1(?!`)", re.S)

_BLOCKS = MarkdownIt("commonmark").disable("inline")


class Passage(NamedTuple):
    """A paragraph of prose or a block of code, with the line that it starts on."""

    text: str
    line: int
    language: str | None = None  # None for prose; "" for code that names none

    def line_at(self, offset: int) -> int:
        return self.line + self.text.count("\n", 0, offset)


def read_passages(body: str, first_line: int) -> Iterator[Passage]:
    """Splits Markdown into passages. A link's definition, `[label]: target`, comes as an ordinary link."""
    found: dict[str, Any] = {}
    lines = body.split("\n")
    for token in _BLOCKS.parse(body, found):
        line = first_line + (token.map[0] if token.map else 0)
        if token.type == "fence":
            yield Passage(token.content, line + 1, re.split(r"[^\w-]", token.info.strip(" {.").lower())[0])
        elif token.type == "code_block":
            yield Passage(token.content, line, "")
        elif token.type in ("inline", "html_block"):
            is_doctest = lines[line - first_line].lstrip().startswith(">>> ")  # Markdown takes it for a quotation
            yield Passage(token.content, line, "pycon" if is_doctest else None)
    for label, reference in found.get("references", {}).items():
        if not label.startswith("^"):  # a footnote
            yield Passage(f"[link](<{reference['href']}>)", first_line + reference["map"][0])
