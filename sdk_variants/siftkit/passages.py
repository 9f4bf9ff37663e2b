"""Cutting documents into passages that can be cited, and putting them together again."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from siftkit.hits import Hit
from siftkit.readers.page import Page, Section, by_page
from siftkit.readers.plain import RECORD_LENGTH, read_markdown
from siftkit.structure import read_json

LENGTH = 1500
# A dict as short as this was probably cut to size by its maker, as an abstract is.
_DICT_LENGTH = 4000
# Best first: before an outermost block or paragraph, before an inner one, at a line, a sentence, a word.
_BREAKS = [
    re.compile(f"(?s:.*)({pattern})")
    for pattern in (
        r"\n\n(?=[^\s}\])])",
        r"\n[ \t\r]*\n",
        r"[.:!?。]\n",
        r"\n",
        r"[.!?] |[。\uff01\uff1f]",
        r"\s",
        r"\W",
    )
]
_TEXT = re.compile(r"\S")
# As in the header of a diff's hunk.
_BLOCK_START = re.compile(r"^[A-Za-z_$].{0,119}", re.MULTILINE)


class Passage(dict[str, Any]):
    """A hit that is part of a document, and carries what `join` needs besides the hits."""

    # The text since the passage before.
    gap: str
    # On the first passage, the document, with only the text that follows its last passage.
    document: Hit | None


def cut_long(documents: Iterable[Hit]) -> Iterator[Hit]:
    """Yield the short documents as they are, and the passages of the others."""
    for document in documents:
        text = document["text"]
        if len(text) <= _DICT_LENGTH or (len(text) <= RECORD_LENGTH and read_json(text) is not None):
            yield document
        elif "\f" in text and "page" not in document:
            # As in a PDF that was fetched, whose lines no reader could find.
            yield from cut(document, Page(text, sections=by_page([Section(0, len(text), {})], text), source_lines=()))
        else:
            yield from cut(document, read_markdown(text))


def cut(document: Hit, page: Page) -> Iterator[Hit]:
    """Yield a document's passages. If one holds all of it, that is the document itself, with its place."""
    text = page.text
    sections = page.sections or [Section(0, len(text), {})]
    if len(text) <= page.whole_up_to:
        spans = [Section(0, len(text.rstrip()), sections[0].fields if len(sections) == 1 else {})]
    else:
        spans = [span for section in sections for span in _spans(text, section)]
    if not text.strip():
        yield document
        return
    line_ends = [match.start() for match in re.finditer("\n", text)]
    blocks = [] if page.sections else list(_BLOCK_START.finditer(text))
    done = 0
    for number, (start, end, fields) in enumerate(spans):
        place = dict(fields)
        if text[start] in " \t" and (before := bisect_right(blocks, start, key=re.Match.start)):
            place["heading"] = blocks[before - 1][0]
        first, last = bisect_left(line_ends, start), bisect_left(line_ends, end - 1)
        if page.source_lines is None:
            place["lines"] = [first + 1, last + 1]
        elif page.source_lines:
            place["lines"] = [page.source_lines[first][0], page.source_lines[last][1]]
        if len(spans) == 1 and not (text[:start] + text[end:]).strip(" \t\n"):
            yield {**document, **place}
            return
        passage = Passage(document, **place, text=text[start:end], passage=number)
        passage.gap, passage.document = (
            text[done:start],
            None if number else {**document, "text": text[spans[-1].end :]},
        )
        done = end
        yield passage


def join(passages: Iterable[Passage]) -> list[Hit]:
    """Return the documents that these passages, all of them and in order, were cut from."""
    documents: list[tuple[Hit, list[str]]] = []
    for passage in passages:
        if passage.document is not None:
            documents.append((passage.document, []))
        documents[-1][1].extend((passage.gap, passage["text"]))
    return [{**document, "text": "".join(pieces) + document["text"]} for document, pieces in documents]


def _spans(text: str, section: Section) -> Iterator[Section]:
    position = section.start
    while found := _TEXT.search(text, position, section.end):
        # The first line keeps its indentation.
        line_start = text.rfind("\n", position, found.start()) + 1 or position
        start = line_start if found.start() - line_start < LENGTH // 4 else found.start()
        position = section.end
        if position - start > LENGTH:
            # Neither this passage nor what is left is to be a scrap.
            least, most = start + LENGTH // 3, min(start + LENGTH, section.end - LENGTH // 5)
            breaks = (match.end() for pattern in _BREAKS if (match := pattern.match(text, least, most)))
            position = next(breaks, most)
        yield Section(start, start + len(text[start:position].rstrip()), section.fields)
