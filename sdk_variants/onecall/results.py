"""A page of results, as a search API gives it."""

import warnings
from typing import Any

import siftkit
from onecall.snippets import passages
from siftkit.hits import Hit
from siftkit.request import Mode
from siftkit.snippets import snippet


def search(
    query: str,
    site: str | None = None,
    source: str | None = None,
    since: str | None = None,
    until: str | None = None,
    page: int = 1,
    page_size: int = 5,
    snippets: int = 2,
    snippet_chars: int = 300,
    index: str | None = None,
    path: str | None = None,
    pdf_page: int | None = None,
) -> str:
    """Search the documents. Each result has its title, URL or path, and the passages that best match the query.

    Args:
        query: Keywords or a question. Double quotes make a phrase. Empty lists everything.
        site: Only this domain, or only URLs that start with this one.
        source: "vendor" or "third-party".
        since: The earliest date, as YYYY-MM-DD.
        until: The latest date.
        page: The page of results.
        page_size: Results on a page.
        snippets: The most passages for each result.
        snippet_chars: The length of a passage. Raise it, with a URL as `site`, to read a whole document.
        index: The index to search, if the task names one.
        path: In an index of files, only this file, folder or glob.
        pdf_page: Only this page of a PDF.
    """
    sizes = {"page": page, "page_size": page_size, "snippets": snippets, "snippet_chars": snippet_chars}
    for name, size in sizes.items():
        if not isinstance(size, int) or size < 1:
            raise ValueError(f"{name} must be a whole number from 1 up, not {size!r}")
    address = (site or "").split("://")[-1].removeprefix("www.")
    domain, _, below = address.partition("/")
    # A model that fills in every parameter gives "" for those that it does not want.
    given = {"site": domain, "source": source, "since": since, "until": until, "path": path, "page": pdf_page}
    narrowing: dict[str, Any] = {name: value for name, value in given.items() if value}
    end = page * page_size
    for words, mode in _readings(query):
        limit = None if below else end + 1
        with warnings.catch_warnings(action="ignore"):  # they advise on options that this tool lacks
            hits = siftkit.retrieve(words, limit=limit, mode=mode, index=index or None, **narrowing)
        if hits := [hit for hit in hits if not below or address in hit["url"]]:
            break
    results = [_result(hit, query, snippets, snippet_chars) for hit in hits[end - page_size : end]]
    more = [f"More results are on page {page + 1}."] if len(hits) > end else []
    return "\n\n".join(results + more) or "No results."


def _readings(query: str) -> list[tuple[str, Mode]]:
    """The ways to read a query, strictest first, so that a sentence finds something, as it would on the web."""
    if '"' in query:
        return [(query, "all")]
    identifiers = " ".join(word for word in query.split() if any(map(str.isdigit, word)))
    return [(query, "auto"), (identifiers or query, "all"), (query, "any")]


def _result(hit: Hit, query: str, snippets: int, snippet_chars: int) -> str:
    if "path" in hit:  # a passage of a file, shown just as siftkit shows it
        place = hit["path"] + (f" page {hit['page']}" if "page" in hit else "")
        shown_part = snippet(hit["text"], query, snippets * snippet_chars)
        return f"{hit.get('heading') or hit['title']}\n{place}\n{shown_part}"
    shown, left = passages(hit["text"], query, snippets, snippet_chars)
    place = " ".join(filter(None, (hit["url"], hit["date"])))
    title = " ".join(hit["title"].split())
    return f"{title}\n{place}\n{' … '.join(shown)}" + (f" [{left} more passages match]" if left else "")
