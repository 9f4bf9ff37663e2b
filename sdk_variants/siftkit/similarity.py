"""Near-duplicate texts, by the exact Jaccard similarity of their runs of three words."""

from collections import Counter

from siftkit.terms import split_terms

_RUN = 3


def first_of_each_kind(texts: list[str], threshold: float) -> list[int]:
    """Return the places of the texts that are less similar than `threshold` to every one kept before them."""
    shingled = [_shingles(text) for text in texts]
    commonness = Counter(shingle for shingles in shingled for shingle in shingles)
    holders: dict[str, list[int]] = {}
    kept = []
    for place, shingles in enumerate(shingled):
        # Prefix filtering: two sets this similar share one of their rarest members, so few pairs are compared.
        ordered = sorted(shingles, key=lambda shingle: (commonness[shingle], shingle))
        rarest = ordered[: len(ordered) - int(threshold * len(ordered)) + 1]
        rivals = {rival for shingle in rarest for rival in holders.get(shingle, ())}
        if not any(jaccard(shingles, shingled[rival]) >= threshold for rival in rivals):
            kept.append(place)
            for shingle in rarest:
                holders.setdefault(shingle, []).append(place)
    return kept


def _shingles(text: str) -> set[str]:
    terms = split_terms(text)
    return {" ".join(terms[start : start + _RUN]) for start in range(max(len(terms) - _RUN + 1, bool(terms)))}


def jaccard(one: set[str], other: set[str]) -> float:
    """Return the share of all their members that both sets have."""
    shared = len(one & other)
    return shared and shared / (len(one) + len(other) - shared)
