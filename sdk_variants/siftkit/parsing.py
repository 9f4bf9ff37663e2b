"""The `parse_fields` primitive."""

import re
from collections.abc import Iterable

from siftkit.extractors import EXTRACTORS, Extractor
from siftkit.hits import Hit, as_hit_list


def parse_fields(hits: Iterable[Hit], *names: str, **patterns: str) -> list[Hit]:
    """Return copies of the hits with fields read from their text, None where absent.

    Args:
        hits: The hits to read.
        *names: Built-in fields: "cve", "cwe", "fixed_in" (a version) or "severity" (low, moderate,
            high or critical).
        **patterns: Your own fields, as regexes; the value is the first group, or the whole match.
    """
    originals = as_hit_list(hits)
    if not names and not patterns:
        raise ValueError(f"name a field to parse, from {_built_in_names()}, or pass name=regex")
    extractors = {name: _built_in(name) for name in names}
    extractors |= {name: _from_pattern(name, pattern) for name, pattern in patterns.items()}
    return [{**hit, **_extract(hit, extractors)} for hit in originals]


def _extract(hit: Hit, extractors: dict[str, Extractor]) -> dict[str, str | None]:
    content = "\n".join(filter(None, (hit.get("title"), hit.get("text"))))
    return {name: extractor(content) for name, extractor in extractors.items()}


def _built_in_names() -> str:
    return ", ".join(map(repr, EXTRACTORS))


def _built_in(name: str) -> Extractor:
    if not isinstance(name, str):
        raise TypeError(f"pass each field name as its own argument, from {_built_in_names()}; got {name!r}")
    if name not in EXTRACTORS:
        raise ValueError(f"unknown field {name!r}; choose from {_built_in_names()}, or pass name=regex")
    return EXTRACTORS[name]


def _from_pattern(name: str, pattern: str) -> Extractor:
    try:
        regex = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise ValueError(f"{name}={pattern!r} is not a valid regex: {error}") from None

    def extract(text: str) -> str | None:
        match = regex.search(text)
        return match[1 if regex.groups else 0] if match else None

    return extract
