"""The `dedupe` primitive."""

from collections.abc import Iterable

from siftkit.hits import Hit, as_hit_list, require_field
from siftkit.urls import canonical_url


def dedupe(hits: Iterable[Hit], by: str = "url") -> list[Hit]:
    """Keep the first hit for each value of the field `by`. URLs are compared in canonical form."""
    candidates = as_hit_list(hits)
    if not isinstance(by, str):
        raise TypeError(f"by must be the name of one field, such as 'url'; got {by!r}")
    require_field(candidates, by)
    seen = set()
    kept = []
    for hit in candidates:
        value = hit.get(by)
        # Two hits that both lack a value are not thereby the same.
        if value is not None:
            key = canonical_url(value) if by == "url" else value
            if key in seen:
                continue
            seen.add(key)
        kept.append(hit)
    return kept
