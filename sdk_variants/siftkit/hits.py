"""The value that every primitive takes or returns, and the checks that they share."""

import reprlib
from collections.abc import Hashable, Iterable, Mapping
from numbers import Number
from typing import Any

from siftkit.dates import parse_date
from siftkit.urls import canonical_url

Hit = dict[str, Any]

# Fields that are no mistake to ask for, though the hits at hand may all lack them.
_IMPLIED_BY = {"year": "date", "page": "path", "lines": "path", "heading": "path", "partial": "query"}


def as_hit_list(hits: Iterable[Hit]) -> list[Hit]:
    """Return `hits` as a list, or raise if it is anything but a collection of hits."""
    if isinstance(hits, str | Mapping) or not isinstance(hits, Iterable):
        raise TypeError(f"hits must be a list of dicts, as retrieve returns; got {reprlib.repr(hits)}")
    listed = list(hits)
    for hit in listed:
        if not isinstance(hit, Mapping):
            raise TypeError(f"each hit must be a dict, as retrieve returns; got {reprlib.repr(hit)}")
    return listed


def require_field(hits: list[Hit], name: str) -> None:
    """Raise if no hit has the field, since a misspelt name would otherwise pass for an empty result."""
    if not isinstance(name, str):
        raise TypeError(f"pass each field name as a string of its own; got {reprlib.repr(name)}")
    if hits and not any(name in hit or _IMPLIED_BY.get(name) in hit for hit in hits):
        known = ", ".join(dict.fromkeys(field for hit in hits for field in hit))
        raise ValueError(f"no hit has the field {name!r}; choose from {known}, or add it with parse_fields")


def require_comparable(hits: list[Hit], name: str, wanted: list[Any]) -> None:
    """Raise if all wanted values are of a kind that the field never has, which would pass for an empty result too."""
    examples = {_kind(value): value for hit in hits for value in as_values(field_of(hit, name)) if value is not None}
    if examples and wanted and not any(value is None or _kind(value) in (*examples, list) for value in wanted):
        raise TypeError(
            f"{name} has values such as {reprlib.repr(next(iter(examples.values())))}, so none equals "
            f"{reprlib.repr(wanted[0])}; for another test, use filter(hits, lambda hit: ...)"
        )


def _kind(value: object) -> type:
    return next((kind for kind in (str, Number, Mapping, list) if isinstance(value, kind)), type(value))


def field_of(hit: Hit, name: str) -> Any:
    """Return a field's value, or None. A hit without a year of its own has that of its date."""
    if name == "year" and name not in hit:
        return parse_date("date", hit["date"]).year if hit.get("date") else None
    return hit.get(name)


def identity(hit: Hit) -> Hashable:
    """Return what is the same for two hits only if they are the same page, or the same part of it."""
    return canonical_url(str(hit["url"])), hashable(hit.get("passage")), hashable(hit.get("record"))


def as_values(value: Any) -> list[Any]:
    """Return the items of a list or its like, and anything else as the only item."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) else [value]


def content_of(hit: Hit) -> str:
    """Return the title and the text together, which is what patterns and models read."""
    return "\n".join(str(part) for part in (hit.get("title"), hit.get("text")) if part)


def hashable(value: Any) -> Hashable:
    """Return a stand-in for a field's value that can be a dict's key."""
    if isinstance(value, list | tuple):
        return tuple(map(hashable, value))
    if isinstance(value, Mapping):
        return frozenset((key, hashable(item)) for key, item in value.items())
    key: Hashable = frozenset(value) if isinstance(value, set) else value
    return key
