"""Keeps together what would leak from one split into another."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from scipy.cluster.hierarchy import DisjointSet

T = TypeVar("T")


def clusters(items: Sequence[T], links: Callable[[T], Iterable[Hashable]]) -> list[list[T]]:
    """Groups the items that share a link, directly or through others."""
    sets = DisjointSet(range(len(items)))
    first_with: dict[Hashable, int] = {}
    for place, item in enumerate(items):
        for link in links(item):
            sets.merge(place, first_with.setdefault(link, place))
    return [[items[place] for place in places] for places in sorted(map(sorted, sets.subsets()))]
