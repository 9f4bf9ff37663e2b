"""The `fanout` primitive."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict, Unpack

from siftkit import retrieval
from siftkit.hits import Hit
from siftkit.index import Index, default_index

_MAX_THREADS = 4


class Options(TypedDict, total=False):
    """The keyword arguments of `retrieve`."""

    site: str | None
    source: str | None
    year: int | None
    since: str | None
    until: str | None
    limit: int | None
    index: Index | None


def fanout(queries: Iterable[str], **options: Unpack[Options]) -> list[Hit]:
    """Run several queries concurrently, each with the same `retrieve` options.

    Returns:
        One flat list in query order, repeats included. Each hit also has its `query`.
    """
    if isinstance(queries, str):
        raise TypeError(f"queries must be a list of strings (retrieve takes one); got {queries!r}")
    if options.get("index") is None:
        # Built here, or each thread would build its own.
        options["index"] = default_index()

    def retrieve_tagged(query: str) -> list[Hit]:
        return [{**hit, "query": query} for hit in retrieval.retrieve(query, **options)]

    with ThreadPoolExecutor(_MAX_THREADS) as pool:
        return [hit for hits in pool.map(retrieve_tagged, queries) for hit in hits]
