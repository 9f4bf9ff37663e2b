"""The `dedupe` primitive."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from siftkit.hits import Hit, as_hit_list, field_of, hashable, identity, require_field
from siftkit.similarity import first_of_each_kind
from siftkit.tracing import given, trace
from siftkit.urls import canonical_url


def dedupe(hits: Iterable[Hit], by: str | Sequence[str] | None = None, *, similarity: float | None = None) -> list[Hit]:
    """Keep the first hit of each page or passage, or for each value of the field `by`.

    URLs are compared in canonical form. `by="text", similarity=0.8` drops near-duplicates.
    """
    candidates = as_hit_list(hits)
    names: list[Any] = list(by) if isinstance(by, list | tuple) else ["url" if by is None else by]
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError(f"by must be the name of a field, such as 'url', or a list of names; got {by!r}")
    for name in names:
        require_field(candidates, name)
    if similarity is None:
        firsts: dict[Hashable, Hit] = {}
        for place, hit in enumerate(candidates):
            # Two hits that both lack a value are not thereby the same.
            lacking = any(field_of(hit, name) in (None, "") for name in names)
            firsts.setdefault(place if lacking else _key(hit, names) if by else identity(hit), hit)
        kept = list(firsts.values())
    else:
        if not isinstance(similarity, int | float) or not 0 < similarity <= 1:
            raise ValueError(f"similarity must be above 0 and at most 1, such as 0.8; got {similarity!r}")
        if "url" in names:
            raise ValueError("similarity compares words, so pass by='text' with it")
        texts = [" ".join(str(hit.get(name) or "") for name in names) for hit in candidates]
        kept = [candidates[place] for place in first_of_each_kind(texts, similarity)]
    trace("dedupe", [], given(by=by or "url", similarity=similarity), len(candidates), len(kept))
    return kept


def _key(hit: Hit, names: list[str]) -> Hashable:
    return tuple(canonical_url(str(hit[name])) if name == "url" else hashable(field_of(hit, name)) for name in names)
