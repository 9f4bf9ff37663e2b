"""The passages of a document that concern a query."""

import re
from itertools import zip_longest

_LINK_TARGET_OR_TAG = re.compile(r"(?<=\])\([^)\s]*\)|</?[a-z][^<>]*>")
_JSON_PUNCTUATION = re.compile(r'[{}\[\]"]')


def passages(text: str, query: str, most: int, chars: int) -> tuple[list[str], int]:
    """Up to `most` passages of about `chars` each, in the document's order, and how many more there are."""
    text = _readable(text)
    terms = [phrase or word for phrase, word in re.findall(r'"([^"]+)"|([^\s"]+)', query)]

    def around(middle: int) -> range:
        start = max(0, min(middle - chars // 2, len(text) - chars))
        return range(start, start + chars)

    # Terms take turns. The rarest is first, as one that is all over the document says little about where to look.
    turns = zip_longest(*sorted((_positions(term, text) for term in terms), key=len))
    spans: list[range] = []
    for middle in [middle for turn in turns for middle in turn if middle is not None] or [0]:
        if not any(middle in span for span in spans):
            spans.append(around(middle))
    joined: list[range] = []
    for span in sorted(spans[:most], key=lambda span: span.start):
        start = joined.pop().start if joined and span.start <= joined[-1].stop else span.start
        joined.append(range(start, span.stop))
    return [_whole_words(text, span) for span in joined], len(spans[most:])


def _readable(text: str) -> str:
    """Drops markup, which would cost the reader tokens, as a search engine does."""
    text = _LINK_TARGET_OR_TAG.sub("", text)
    if text.startswith("{"):
        text = _JSON_PUNCTUATION.sub("", text).replace("\\n", " ")
    return " ".join(text.split())


def _positions(term: str, text: str) -> list[int]:
    words = r"[\W_]+".join(re.findall(r"[^\W_]+", term))
    prefix = "v?" if words[:1].isdigit() else ""  # v8.7.1 is 8.7.1, as in the index
    found = re.finditer(rf"(?<![^\W_]){prefix}{words}(?![^\W_])", text, re.IGNORECASE) if words else ()
    return [(match.start() + match.end()) // 2 for match in found]


def _whole_words(text: str, span: range) -> str:
    """Cuts at spaces, since half of a version or an id would mislead. Text without any is cut where it must be."""
    before = re.search(r"\S{0,40}$", text[max(0, span.start - 40) : span.start])
    after = re.match(r"\S{0,40}", text[span.stop :])
    assert before
    assert after
    return f"{before[0]}{text[span.start : span.stop]}{after[0]}".strip()
