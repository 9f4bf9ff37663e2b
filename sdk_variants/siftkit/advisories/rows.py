"""One table from the advisories of many publishers."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from os import PathLike

from siftkit.advisories.entries import CVE
from siftkit.advisories.formats import Advisory, read_advisory
from siftkit.default_index import IndexChoice, choose_index
from siftkit.hits import Hit, as_hit_list, content_of
from siftkit.index import Index
from siftkit.request import Searchable
from siftkit.retrieval import retrieve
from siftkit.tracing import trace, untraced

_SITES_SHOWN = 4


def load(pages: IndexChoice | Iterable[Hit] = None, *, index: IndexChoice = None) -> list[Hit]:
    """Read security advisories (CVE JSON, OSV, vendors' pages) as a row for each CVE, page and product, oldest first.

    Filter the rows, by `vendor` too, since distributions rate the same CVEs; then `dedupe(rows, "cve")` keeps one each.
    Withdrawn advisories are left out, and pages in other formats give a warning.

    Args:
        pages: An Index, a saved one's path, or hits.
        index: Where the hits are from, for their whole pages and CISA's data.

    Returns:
        Hits with cve, vendor (the publisher, as "mozilla", "nodejs" or "almalinux"), product, severity (low, moderate,
        high, critical or None), fixed_versions, fixed_in (the first or None), affected (ranges), cwe, date, url, title
        and text; OSV's id and ecosystem; and CISA's cisa_score (CVSS or None), kev, ssvc (a dict) and cisa_url.
    """
    documents, others = _documents(pages, index)
    read = [read_advisory(page) for page in documents]
    if left := [page for page, advisory in zip(documents, read, strict=True) if advisory is None]:
        warnings.warn(_about_unparsed(left), stacklevel=2)
    advisories = [advisory for advisory in read if advisory]
    enriched = (advisory.cisa for advisory in (*map(read_advisory, others), *advisories) if advisory)
    cisa = {cve: added for each in enriched if each for cve, added in each.items()}
    rows = sorted(_without_repeats(advisories), key=lambda row: (not row["date"], row["date"], row.get("url") or ""))
    # A vendor that is named after its product need not name that on every page.
    namesakes = {row["vendor"]: row["product"] for row in rows if plain_name(row["product"]) == row["vendor"]}
    for number, row in enumerate(rows):
        row |= cisa.get(row["cve"]) or {"cisa_score": None, "kev": None, "ssvc": {}, "cisa_url": None}
        # `dedupe` and `rerank` would take a page's rows for repeats.
        row |= {"product": row["product"] or namesakes.get(row["vendor"], ""), "record": str(number)}
    trace("advisories.load", [], {}, len(documents), f"{len(rows)} ({len(left)} pages unparsed)")
    return rows


def unparsed(pages: IndexChoice | Iterable[Hit] = None, *, index: IndexChoice = None) -> list[Hit]:
    """Return the pages that `load` does not understand, given the same arguments, to read in another way."""
    return [page for page in _documents(pages, index)[0] if read_advisory(page) is None]


def plain_name(name: str) -> str:
    """Return a product's name without its case, its punctuation and any remark in brackets."""
    return re.sub(r"\(.*?\)|[^\w+#]", "", name.lower())


def _documents(pages: IndexChoice | Iterable[Hit], index: IndexChoice) -> tuple[list[Hit], list[Hit]]:
    """Return the whole pages to read, and those of the index that may add CISA's data to them."""
    with untraced():
        if pages is None or isinstance(pages, Searchable | str | PathLike):
            if pages is not None and index is not None:
                raise TypeError("pass one index, or hits and the index that they are from")
            own = _listable(index if pages is None else pages)
            return own.whole(retrieve("", index=own, limit=None)), []
        hits = as_hit_list(pages)
        if index is not None:
            own = _listable(index)
            return own.whole(hits), own.whole(retrieve('"CISA-ADP"', index=own, limit=None, mode="all"))
    if any("passage" in hit for hit in hits):
        raise ValueError("advisories are read whole, and these hits are passages; add index=, the index that gave them")
    return hits, []


def _listable(index: IndexChoice) -> Index:
    if not isinstance(chosen := choose_index(index), Index):
        raise TypeError("the web cannot be read whole; search it, and pass fetch(hits) without index=")
    return chosen


def _without_repeats(advisories: list[Advisory]) -> list[Hit]:
    """Leave out a vendor's prose where it has a CVE record, and CISA's copy of a record where the vendor has a page."""
    originals = [each for each in advisories if not each.cisa]
    recorded = {(row["vendor"], row["cve"]) for each in originals if each.format == "cve" for row in each.rows}
    published = {row["cve"] for each in originals if each.format != "osv" for row in each.rows}
    return [
        row
        for each in advisories
        for row in each.rows
        if not (each.format == "text" and (row["vendor"], row["cve"]) in recorded)
        and not (each.cisa and row["cve"] in published)
    ]


def _about_unparsed(pages: list[Hit]) -> str:
    naming = [page for page in pages if re.search(CVE, content_of(page))]
    # The sites that matter come first.
    counts = Counter(page.get("site") or "no site" for page in pages)
    first = {page.get("site") or "no site" for page in naming}
    sites = [f"{site} {count}" for site, count in sorted(counts.most_common(), key=lambda each: each[0] not in first)]
    listed = ", ".join(sites[:_SITES_SHOWN]) + (", ..." if sites[_SITES_SHOWN:] else "")
    return (
        f"pages in no known format gave no rows: {len(pages)} ({listed}), {len(naming)} of them naming a CVE; "
        "siftkit.advisories.unparsed(...) with the same arguments returns them"
    )
