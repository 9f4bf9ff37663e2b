"""Cuts a SKILL.md into blocks that join back to the same bytes."""

import hashlib
import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise

from markdown_it import MarkdownIt

from skilltune.frozen import Frozen

LINE_END = re.compile(r"\r\n|\r|\n")

_EOL = r"(?>\r\n|\r|\n)"
_FRONTMATTER = re.compile(
    rf"\A\ufeff?(?:\s*?---[ \t]*{_EOL}.*?(?<=[\r\n])---[ \t]*(?:{_EOL}|\Z))?(?:\s*\Z|(?:[ \t]*{_EOL})*)", re.S
)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\s*\n|\n(?=\s*(?:[-*+|]|\d+[.)]) )")  # noqa: RUF001
_MARKDOWN = MarkdownIt("commonmark")


class Block(Frozen):
    """A heading, paragraph, list or table; a code fence belongs to the paragraph that introduces it.

    The id comes from the text, so an edit that names a block applies only where that very text stands.
    """

    id: str
    text: str
    gap: str = ""  # the white space up to the next block

    @property
    def level(self) -> int:
        """The level of a heading, or 0 for any other block."""
        heading = re.fullmatch(r"(#{1,6}) [^\n]*", self.text)
        return len(heading[1]) if heading else 0


def block_id(text: str, repeat: int = 0) -> str:
    return hashlib.sha256(f"{repeat}:{text}".encode(errors="replace")).hexdigest()[:8]


def split_frontmatter(source: str) -> tuple[str, str]:
    match = _FRONTMATTER.match(source)
    assert match  # every part of the pattern is optional
    return source[: match.end()], source[match.end() :]


def split_blocks(body: str) -> list[Block]:
    if not body.strip():
        return []
    lines = _LINE.findall(body)
    starts, previous = [], ""
    for token in _MARKDOWN.parse(body):
        if token.level == 0 and token.map:
            if not (token.type == "fence" and previous == "paragraph_open"):
                starts.append(token.map[0])
            previous = token.type
    starts[:1] = [0]
    blocks = []
    repeats: Counter[str] = Counter()
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        chunk = "".join(lines[start:end])
        text = chunk.rstrip()
        blocks.append(Block(id=block_id(text, repeats[text]), text=text, gap=chunk[len(text) :]))
        repeats[text] += 1
    return blocks


def split_items(text: str) -> tuple[str, list[str]]:
    """A table's head and rows, or a list's items, each with its line break. Any other block is one item."""
    lines, tokens = _LINE.findall(text), _MARKDOWN.parse(text)
    if len(lines) > 2 and _TABLE_RULE.fullmatch(lines[1]) and len(tokens) == 3:
        return "".join(lines[:2]), lines[2:]
    starts = [token.map[0] for token in tokens if token.type == "list_item_open" and token.level == 1 and token.map]
    return "", ["".join(lines[start:end]) for start, end in pairwise([0, *starts[1:], len(lines)])]


def split_sentences(text: str) -> list[str]:
    """The sentences that have a word. A list item or a table row ends one too."""
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if re.search(r"\w", sentence)]


def without_fences(text: str) -> str:
    lines = _LINE.findall(text)
    for token in reversed(_MARKDOWN.parse(text)):
        if token.type == "fence" and token.map:
            del lines[slice(*token.map)]
    return "".join(lines)


@lru_cache(maxsize=1024)
def has_open_fence(text: str) -> bool:
    """Whether a code fence is left unclosed, and so would swallow every block after it."""
    return _MARKDOWN.parse(f"{text}\n\n# end")[-1].type == "fence"
