"""The `retrieve` primitive."""

from datetime import MAXYEAR, MINYEAR, date

from siftkit.hits import Hit
from siftkit.index import Index, default_index
from siftkit.request import Request, parse_date


def retrieve(
    query: str,
    *,
    site: str | None = None,
    source: str | None = None,
    year: int | None = None,
    since: str | None = None,
    until: str | None = None,
    limit: int | None = 10,
    index: Index | None = None,
) -> list[Hit]:
    """Search by keyword (BM25), best first.

    Args:
        query: Words or "quoted phrases", all of which must match. Empty matches everything.
        site: Only this domain.
        source: Only this label: "vendor" or "third-party" in the default corpus.
        year: Only this year of publication.
        since: Earliest ISO date.
        until: Latest ISO date.
        limit: Most hits to return; None for all.
        index: Defaults to the generated advisories.

    Returns:
        Dicts with url, title, site, date, source, text and score.
    """
    if not isinstance(query, str):
        raise TypeError(f"query must be one string (fanout takes several); got {query!r}")
    if limit is not None and (not isinstance(limit, int) or limit < 0):
        raise ValueError(f"limit must be an int of 0 or more, or None for all hits; got {limit!r}")
    if index is None:
        index = default_index()
    elif not isinstance(index, Index):
        raise TypeError(f"index must be an Index, or None for the generated advisories; got {index!r:.80}")
    first, last = _date_range(year, since, until)
    return index._search(Request(query, site, source, first, last, limit))


def _date_range(year: int | None, since: str | None, until: str | None) -> tuple[date | None, date | None]:
    starts = [] if since is None else [parse_date("since", since)]
    ends = [] if until is None else [parse_date("until", until)]
    if year is not None:
        if not isinstance(year, int) or not MINYEAR <= year <= MAXYEAR:
            raise ValueError(f"year must be an int such as 2024; got {year!r}")
        starts.append(date(year, 1, 1))
        ends.append(date(year, 12, 31))
    return max(starts, default=None), min(ends, default=None)
