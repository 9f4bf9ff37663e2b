"""The `retrieve` primitive."""

from siftkit.default_index import IndexChoice, choose_index
from siftkit.hits import Hit
from siftkit.request import Mode, make_request
from siftkit.tracing import given, trace


def retrieve(
    query: str,
    *,
    site: str | None = None,
    source: str | None = None,
    year: int | None = None,
    since: str | None = None,
    until: str | None = None,
    limit: int | None = 10,
    mode: Mode = "auto",
    index: IndexChoice = None,
    **fields: object,
) -> list[Hit]:
    """Search, best first.

    Args:
        query: A question, or words and "quoted phrases" that must all match. Empty matches everything.
        site: Only this domain.
        source: Only this label, such as "vendor" or "third-party".
        year: Only this year of publication.
        since: Earliest ISO date.
        until: Latest ISO date.
        limit: Most hits to return; None for all.
        mode: "auto" falls back on the nearest hits, unless limit is None; "all" never does; "any" needs one word;
            "dense" and "hybrid" need embeddings.
        **fields: Only this value, or one in a list, of a document's field. `path` is a file, folder or glob.

    Returns:
        Dicts with url, title, site, date, source, text, score and query.
    """
    request = make_request(query, site, source, year, since, until, limit, mode, fields)
    hits = choose_index(index)._search(request)
    for hit in hits:
        hit.setdefault("query", query)
    options = given(site=site, source=source, year=year, since=since, until=until, **fields)
    if mode != "auto":
        options["mode"] = mode
    trace("retrieve", [query], options, "1 query", f"{len(hits)} (the limit)" if len(hits) == limit else len(hits))
    return hits
