"""The `rerank` primitive."""

import math
import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Literal, SupportsFloat

from siftkit.fusion import fuse
from siftkit.hits import Hit, as_hit_list, content_of, hashable, identity
from siftkit.request import check_limit
from siftkit.tracing import given, trace


def rerank(
    hits: Iterable[Hit] | Iterable[list[Hit]],
    by: Literal["fusion", "cross-encoder"] | Callable[[Hit], float] = "fusion",
    *,
    query: str | None = None,
    model: str | os.PathLike[str] | None = None,
    limit: int | None = None,
) -> list[Hit]:
    """Reorder hits by a new `score`, best first. Fusion merges a fanout's queries, with each passage once.

    Args:
        hits: Hits, or several lists of them that are each best first.
        by: "fusion" for reciprocal rank fusion, "cross-encoder", or your own function from a hit to its score.
        query: What the cross-encoder judges by; by default each hit's own `query`.
        model: The cross-encoder's name or folder.
        limit: Most hits to return; None for all.
    """
    check_limit(limit)
    items: Any = list(hits) if isinstance(hits, Iterable) and not isinstance(hits, str | Mapping) else hits
    several = isinstance(items, list) and all(isinstance(item, list) for item in items)
    lists = [as_hit_list(item) for item in (items if several else [items])]
    flat = [hit for hits in lists for hit in hits]
    if by == "fusion":
        if query is not None or model is not None:
            raise ValueError("fusion uses no query or model; pass by='cross-encoder' with them")
        scored = _fused(lists if several else _by_query(flat))
    elif by == "cross-encoder" or callable(by):
        score = by if callable(by) else _cross_encoder(flat, query, model)
        scored = sorted(((_number(score(hit)), hit) for hit in flat), key=lambda pair: -pair[0])
    else:
        raise ValueError(f"by must be 'fusion', 'cross-encoder' or a function of a hit; got {by!r:.80}")
    ranked = [{**hit, "score": score} for score, hit in scored[:limit]]
    trace("rerank", [by], given(query=query, limit=limit), len(flat), len(ranked))
    return ranked


def _by_query(hits: list[Hit]) -> list[list[Hit]]:
    groups: dict[Hashable, list[Hit]] = {}
    for hit in hits:
        groups.setdefault(hashable(hit.get("query")), []).append(hit)
    # One query may have run several times, such as once for each site.
    return [sorted(group, key=lambda hit: -(hit.get("score") or 0)) for group in groups.values()]


def _fused(lists: list[list[Hit]]) -> list[tuple[float, Hit]]:
    pages: dict[Hashable, Hit] = {}
    rankings = []
    for hits in lists:
        if not all(isinstance(hit.get("url"), str) for hit in hits):
            raise ValueError("fusion tells pages apart by their url, and a hit has none")
        rankings.append([identity(hit) for hit in hits])
        for key, hit in zip(rankings[-1], hits, strict=True):
            pages.setdefault(key, hit)
    return [(score, pages[key]) for score, key in fuse(rankings)]


def _cross_encoder(hits: list[Hit], query: str | None, model: str | os.PathLike[str] | None) -> Callable[[Hit], float]:
    if query is None and not all("query" in hit for hit in hits):
        raise ValueError("the cross-encoder needs query=, as these hits have no query of their own")
    from siftkit.neural.pretrained import DEFAULT_CROSS_ENCODER, load_cross_encoder

    name = str(model or DEFAULT_CROSS_ENCODER)
    return lambda hit: load_cross_encoder(name).score(hit["query"] if query is None else query, content_of(hit))


def _number(score: object) -> float:
    if not isinstance(score, SupportsFloat) or math.isnan(score):
        raise ValueError(f"by must give a number for every hit; got {score!r:.80}")
    return float(score)
