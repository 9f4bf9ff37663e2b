"""The `render` primitive."""

import re
from collections.abc import Callable, Iterable

from siftkit.hits import Hit, as_hit_list, field_of, require_field
from siftkit.snippets import snippet
from siftkit.tracing import trace

# In characters. Snippets shrink to make room for more hits, but not so far that they say nothing.
_SNIPPET_SIZES = (1200, 800, 500, 320, 200, 120)
_LONGEST_CELL = 300
# Persian words and emoji are spelt with these.
_JOINERS = "\u200c\u200d"
# Tokenizers cut long words, runs of digits and other scripts finer than English words.
_TOKEN = r"[A-Z]?[a-z]{1,6}|[A-Z]{1,3}| ?\d{1,3}|\S|\n"


def render(
    hits: Iterable[Hit],
    *fields: str,
    query: str | None = None,
    max_tokens: int = 1000,
    count_tokens: Callable[[str], int] | None = None,
) -> str:
    """Return text to print, within a token budget: each hit's place and match, or a table of the named fields.

    Args:
        hits: The hits, most wanted first. A last line counts those that did not fit.
        *fields: The table's columns.
        query: What snippets should be about; by default each hit's own `query`.
        max_tokens: The budget.
        count_tokens: Your model's own count. The default is an estimate that errs high on English.
    """
    listed = as_hit_list(hits)
    if not isinstance(max_tokens, int) or max_tokens < 1:
        raise ValueError(f"max_tokens must be an int of 1 or more; got {max_tokens!r}")
    if query is not None and not isinstance(query, str):
        raise TypeError(f"query must be one string; got {query!r:.80}")
    # Which of these a hit has depends on its kind of document, which a caller cannot know before searching.
    for name in fields:
        if name not in ("path", "page", "lines", "heading") or not any("url" in hit for hit in listed):
            require_field(listed, name)
    text, shown = fit_hits(listed, fields, query, max_tokens, count_tokens or estimate_tokens)
    trace("render", fields, {"max_tokens": max_tokens}, len(listed), shown)
    return text


def estimate_tokens(text: str) -> int:
    """Count tokens roughly, without a tokenizer."""
    return len(re.findall(_TOKEN, text)) + (len(text.encode(errors="replace")) - len(text)) // 2


def fit_hits(
    hits: list[Hit],
    fields: tuple[str, ...],
    query: str | None,
    max_tokens: int,
    count: Callable[[str], int] = estimate_tokens,
) -> tuple[str, int]:
    """Return what `render` does, and how many hits it shows."""
    # Rows without text, such as those of `aggregate`, can only be a table.
    if not fields and not any("text" in hit for hit in hits):
        fields = tuple(dict.fromkeys(name for hit in hits for name in hit))
    if fields:
        rows = (" | ".join(_column(hit, name, query) for name in fields) for hit in hits)
        return _fit([" | ".join(map(_cell, fields))], rows, len(hits), max_tokens, count)
    for size in _SNIPPET_SIZES:
        entries = (_entry(number, hit, query, size) for number, hit in enumerate(hits, start=1))
        text, shown = _fit([], entries, len(hits), max_tokens, count)
        if shown == len(hits):
            break
    return text, shown


def _fit(
    head: list[str], entries: Iterable[str], total: int, max_tokens: int, count: Callable[[str], int]
) -> tuple[str, int]:
    """Return the text with as many entries as fit, and how many that is."""
    kept, spent = [], 0
    for entry in entries:
        kept.append(entry)
        if (spent := spent + count(f"{entry}\n")) > max_tokens:
            break
    # The whole is counted again, as a tokenizer's counts of the parts need not add up.
    for shown in range(len(kept), -1, -1):
        rest = [f"({total - shown} more not shown)"] if shown < total else []
        text = "\n".join([*(head if shown else []), *kept[:shown], *rest]) or "(no hits)"
        if count(text) <= max_tokens:
            return text, shown
    return "", 0


def _entry(number: int, hit: Hit, query: str | None, size: int) -> str:
    # A file's title is often its path, or the first of its headings.
    place, title, heading = place_of(hit), hit.get("title"), hit.get("heading")
    if title and (title == hit.get("path") or str(heading or "").startswith(str(title))):
        title = None
    label = " | ".join(_cell(part) for part in (title, heading, place, hit.get("date")) if part)
    return f"[{number}] {label}\n    {one_line(_match(hit, query, size))}"


def place_of(hit: Hit) -> str:
    """Return what to cite, such as guide.md:12-40 or manual.pdf p.3."""
    url = str(hit.get("url") or "")
    path = hit.get("path") if url.startswith("file:") or not url else None
    if isinstance(hit.get("page"), int):
        return f"{path or url} p.{hit['page']}"
    if lines := _lines(hit):
        return f"{path}:{lines}" if path else f"{url} lines {lines}"
    return str(path or url)


def _lines(hit: Hit) -> str | None:
    match hit.get("lines"):
        case [int(first), int(last)]:
            return str(first) if first == last else f"{first}-{last}"
    return None


def _match(hit: Hit, query: str | None, size: int) -> str:
    return snippet(str(hit.get("text") or ""), query or str(hit.get("query") or ""), size)


def _column(hit: Hit, name: str, query: str | None) -> str:
    if name == "text" and hit.get("text"):
        return _cell(_match(hit, query, _LONGEST_CELL - len("...  ...")))
    if name == "path" and "path" not in hit:
        return _cell(hit.get("url"))
    return _cell((name == "lines" and _lines(hit)) or field_of(hit, name))


def _cell(value: object) -> str:
    text = one_line(", ".join(map(str, value)) if isinstance(value, list) else str(value)).replace("|", "\\|")
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."


def one_line(text: str) -> str:
    """Keep a page's text on its own line, and its control characters away from the terminal."""
    line = " ".join(text.replace("\xad", "").split())
    return "".join(character if character.isprintable() or character in _JOINERS else "?" for character in line)
