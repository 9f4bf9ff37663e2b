"""Pairs the rows of an answer with the expected rows, in any order, without comparing each with each."""

import sys
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice, product
from typing import Any

from skilltune.tasks.equality import alternatives, by_key, composed, same, widest_gap

_MOST_VARIANTS = 256  # of a row with alternatives; one with more is compared with every row

_Path = tuple[int | str, ...]
_Leaves = dict[_Path, Any]


def count_pairs(given: list[Any], wanted: list[Any]) -> int:
    """The most pairs of equal rows that can be made, with no row in two."""
    (answers, supply), (rows, demand) = _distinct(given), _distinct(wanted)
    fits = [(one, other) for one, other in _likely_pairs(answers, rows) if same(answers[one], rows[other])]
    if len({one for one, _ in fits}) == len({other for _, other in fits}) == len(fits):
        return sum(min(supply[one], demand[other]) for one, other in fits)
    return _largest_flow(fits, supply, demand)


def _distinct(rows: list[Any]) -> tuple[list[Any], list[int]]:
    """Each row once, and how often it occurs."""
    spellings = [repr(row) for row in rows]
    return list(dict(zip(spellings, rows, strict=True)).values()), list(Counter(spellings).values())


def _likely_pairs(answers: list[Any], rows: list[Any]) -> Iterator[tuple[int, int]]:
    """The places of every pair that is equal, and of few that are not."""
    given = [dict(_leaves(answer)) for answer in answers]
    wanted, unindexed = [], []
    for place, row in enumerate(rows):
        variants = list(islice(_variants(row), _MOST_VARIANTS + 1))
        if len(variants) > _MOST_VARIANTS:
            unindexed.append(place)
        else:
            wanted += [(place, dict(_leaves(variant))) for variant in variants]
    numbers = _Numbers([*given, *(leaves for _, leaves in wanted)])
    index = defaultdict(list)
    for place, leaves in sorted(wanted, key=lambda variant: numbers.position(variant[1])):
        index[numbers.key(leaves)].append((numbers.position(leaves), place))
    for one, leaves in enumerate(given):
        alike, position = index.get(numbers.key(leaves), []), numbers.position(leaves)
        first = bisect_left(alike, (position - widest_gap(position), 0))
        last = bisect_right(alike, (position + widest_gap(position), len(rows)))
        yield from ((one, other) for other in {*(place for _, place in alike[first:last]), *unindexed})


class _Numbers:
    """Makes rows with floats hashable. Rounding would part close numbers, so each stands for its run of neighbours."""

    def __init__(self, rows: Iterable[_Leaves]) -> None:
        columns = defaultdict(list)
        for leaves in rows:
            for path, value in leaves.items():
                if _is_number(value):
                    columns[path].append(value)
        inexact = {path: sorted(set(column)) for path, column in columns.items() if float in map(type, column)}
        self._most_varied = max(inexact, key=lambda path: len(inexact[path]), default=None)
        self._first_of_run = {}
        for path, values in inexact.items():
            first = last = values[0]
            for value in values:
                first = first if value - last <= widest_gap(value) else value
                self._first_of_run[path, value], last = first, value

    def key(self, leaves: _Leaves) -> Hashable:
        return frozenset((path, self._first_of_run.get((path, value), value)) for path, value in leaves.items())

    def position(self, leaves: _Leaves) -> float:
        """Tells apart the rows of one key, where numbers lie so densely that a run is long."""
        value = None if self._most_varied is None else leaves.get(self._most_varied)
        return float(value or 0) if _is_number(value) else 0.0


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _leaves(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, Any]]:
    if isinstance(value, dict | list | tuple):
        for step, item in by_key(value).items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, step))
    elif isinstance(value, str):
        yield path, composed(value.strip())
    else:
        yield path, value if isinstance(value, int | float) and not isinstance(value, bool) else repr(value)


def _variants(value: Any) -> Iterator[Any]:
    """The row with each choice of its alternatives."""
    if options := alternatives(value):
        for option in options:
            yield from _variants(option)
    elif isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        for chosen in product(*(islice(_variants(part), _MOST_VARIANTS + 1) for part in parts)):
            yield dict(zip(value, chosen, strict=True)) if isinstance(value, dict) else chosen
    else:
        yield value


def _largest_flow(fits: list[tuple[int, int]], supply: list[int], demand: list[int]) -> int:
    """Counts pairs by maximum flow, since the first place that a row fits may be the only one for another."""
    import numpy as np  # these are slow to import, and seldom needed
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    source = len(supply) + len(demand)
    sink = source + 1
    edges = [(source, one, count) for one, count in enumerate(supply)]
    edges += [(one, len(supply) + other, supply[one]) for one, other in fits]
    edges += [(len(supply) + other, sink, count) for other, count in enumerate(demand)]
    tails, heads, capacities = np.array(edges, dtype=np.int32).T
    graph = csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
    return int(maximum_flow(graph, source, sink).flow_value)
