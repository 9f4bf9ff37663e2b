"""The `filter` primitive."""

from collections.abc import Callable, Iterable
from typing import Any

from siftkit.hits import Hit, as_hit_list, as_values, field_of, require_comparable, require_field
from siftkit.tracing import trace


def filter(hits: Iterable[Hit], predicate: Callable[[Hit], object] | None = None, **fields: object) -> list[Hit]:
    """Keep the hits that pass `predicate` and whose fields equal the given value, or one in a list."""
    candidates = as_hit_list(hits)
    if predicate is not None and not callable(predicate):
        raise TypeError(f"predicate must be a function of a hit; got {predicate!r}. To match a field, pass field=value")
    choices = {name: as_values(wanted) for name, wanted in fields.items()}
    for name in fields:
        require_field(candidates, name)
        require_comparable(candidates, name, choices[name])
    if candidates and None not in choices.get("year", [None]) and not any(field_of(hit, "year") for hit in candidates):
        raise ValueError("no hit has a date, so leave out year, or add it with parse_fields")
    kept = [
        hit
        for hit in candidates
        if all(_matches(field_of(hit, name), wanted, choices[name]) for name, wanted in fields.items())
        and (predicate is None or predicate(hit))
    ]
    trace("filter", [predicate] if predicate else [], fields, len(candidates), len(kept))
    return kept


def _matches(value: object, wanted: object, choices: list[Any]) -> bool:
    return value == wanted or value in choices or any(item in choices for item in as_values(value))
