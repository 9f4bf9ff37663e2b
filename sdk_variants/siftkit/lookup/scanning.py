"""The `grep` and `read` primitives, which go through files in order."""

import re
from collections.abc import Iterator

from siftkit.default_index import IndexChoice
from siftkit.hits import Hit
from siftkit.lookup.excerpts import Excerpts, describe, left_out
from siftkit.lookup.outline import Outline
from siftkit.lookup.scope import Paths, compile_pattern, documents_in, under_heading
from siftkit.rendering import place_of
from siftkit.request import check_limit, check_width
from siftkit.snippets import word_edge
from siftkit.terms import split_terms
from siftkit.tracing import given, trace

_ANCHOR = re.compile(r"(?<![\[\\])[$^]|\\n|\n")


def grep(
    pattern: str | re.Pattern[str],
    *,
    index: IndexChoice = None,
    path: Paths = None,
    heading: str | None = None,
    width: int = 200,
    limit: int | None = 50,
) -> Excerpts:
    """List every match of a regex, ignoring case and line breaks, with files in version order. Print the result.

    Args:
        heading: Only sections whose "Chapter > Section" matches this regex.
        width: Most characters on each side of a match.
        limit: Most lines to print. A last line counts the rest, and the list has them all.

    Returns:
        A dict for each match, with `match` and the keys that `find` gives.
    """
    compiled = compile_pattern("pattern", pattern)
    if compiled.fullmatch(""):
        raise ValueError(f"{pattern!r} matches empty text, and so everywhere; for whole files or sections use read")
    check_limit(limit)
    check_width(width)
    documents = documents_in(index, path)
    wanted = under_heading(documents, heading)
    hits: list[Hit] = []
    # A text that several files have, such as a page in two formats, is printed once with all its places.
    printed: dict[tuple[str, ...], Hit] = {}
    for outline, matches in (_search(each, compiled) for each in documents if not wanted.isdisjoint(map(id, each))):
        shown_to = 0
        for start, end in matches:
            if id(outline.passage_at(start)) not in wanted:
                continue
            text, stop = _around(outline, start, end, width)
            hits.append(hit := outline.cite(start, end, text) | {"match": outline.quote(start, end)})
            if end > shown_to:
                shown_to = stop
                _fold(hit, printed)
    lines = list(printed.values())
    shown, rest = lines[:limit], lines[len(lines) if limit is None else limit :]
    trace("grep", [pattern], given(path=path, heading=heading), f"{len(documents)} documents", len(hits))
    return Excerpts(
        hits, [*describe(shown, set()), f"({len(hits)} matches; {left_out(rest) if rest else 'all shown'})"]
    )


def read(
    path: Paths,
    *,
    index: IndexChoice = None,
    heading: str | None = None,
    page: int | None = None,
    limit: int | None = 20,
) -> Excerpts:
    """Give the passages of files in order, or only those under a heading or on a page. Print the result.

    Args:
        limit: Most passages to print. The list has them all, as dicts like those of `find`.
    """
    check_limit(limit)
    if not isinstance(page, int | None):
        raise TypeError(f"page must be one int, counted from 1; got {page!r:.80}")
    documents = documents_in(index, path)
    wanted = under_heading(documents, heading)
    hits = [
        outline.cite(start, end, outline.quote(start, end))
        for outline in map(Outline, documents)
        for passage in outline.passages
        if id(passage) in wanted and page in (None, passage.get("page"))
        for start, end in [outline.span_of(passage)]
        if start < end
    ]
    rest = hits[len(hits) if limit is None else limit :]
    trace("read", [path], given(heading=heading, page=page), f"{len(documents)} documents", len(hits))
    ending = [f"({left_out(rest)})"] if rest else [] if hits else ["(no text there; only PDFs have pages)"]
    return Excerpts(hits, [*describe(hits[:limit], set()), *ending])


def _search(passages: list[Hit], pattern: re.Pattern[str]) -> tuple[Outline, list[tuple[int, int]]]:
    """Return a document's matches, in its text as it is written if they need its indentation, blank lines or rules."""
    outline = Outline(passages)
    matches = list(_matches(outline, pattern))
    if matches or not any(pattern.search(passage["text"].replace("\r\n", "\n")) for passage in passages):
        return outline, matches
    outline = Outline(passages, verbatim=True)
    return outline, [match.span() for match in pattern.finditer(outline.text) if match[0].strip("\n")]


def _matches(outline: Outline, pattern: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    """Yield where each match is. A pattern that speaks of lines sees them."""
    text = outline.text
    if not _ANCHOR.search(pattern.pattern):
        if not pattern.search(text.replace("\n", " ")):
            return
        # Breaks stay between entries, or one `.*` would swallow the rest of the file.
        text = "\n".join(text[entry.start : entry.end].replace("\n", " ") for entry in outline.entries)
    yield from (match.span() for match in pattern.finditer(text) if match[0].strip())


def _around(outline: Outline, start: int, end: int, width: int) -> tuple[str, int]:
    """Return a match with what is within `width` of it in its entry, and where that ends.

    It stops at the match's own block unless that is a scrap, and else between sentences if it can.
    """
    low, high = outline.entry_at(start).start, outline.entry_at(end - 1).end
    block_start, block_end = outline.block_around(start, end)
    if block_end - block_start > width // 4:
        low, high = max(low, block_start), min(high, block_end)
    first, last = max(low, start - width), min(high, end + width)
    edges = [edge for edge, _, _ in outline.sentences(first, last)][1:]
    before = after = ""
    if first > low:
        whole = [edge for edge in edges if edge <= start]
        first, before = (whole[0], "") if whole else (word_edge(outline.text, range(first, start + 1)), "... ")
    if last < high:
        whole = [edge for edge in edges if edge >= end]
        last, after = (whole[-1], "") if whole else (word_edge(outline.text, range(last, end - 1, -1)), " ...")
    return before + outline.quote(first, last) + after, last


def _fold(hit: Hit, printed: dict[tuple[str, ...], Hit]) -> None:
    first = printed.setdefault((hit["name"] or "", *split_terms(hit["text"])), new := {**hit, "also": []})
    if first is new:
        return
    # In one file, the heading may be all that tells two matches apart.
    if first["path"] == hit["path"] or (first["heading"] and hit["heading"] and _section(first) != _section(hit)):
        printed[(place_of(hit), str(len(printed)))] = new
    else:
        first["also"].append(place_of(hit) + (f" {hit['date']}" if hit["date"] not in (None, first["date"]) else ""))


def _section(hit: Hit) -> list[str]:
    return split_terms(str(hit["heading"] or "").rpartition(" > ")[2])
