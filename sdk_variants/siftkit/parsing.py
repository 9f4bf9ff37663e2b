"""The `parse_fields` primitive."""

import re
import warnings
from collections.abc import Callable, Iterable

from siftkit.advisories.entries import split_by_cve
from siftkit.advisories.fields import FIELDS
from siftkit.hits import Hit, as_hit_list
from siftkit.records import Reader, Record, section_starts, split_at, whole
from siftkit.tracing import given, trace

_RELATIVE_PATH = re.compile(r"@(?:key$|[.\[]|$)")
_LINE = re.compile(r"^", re.MULTILINE)
_BLANK_LINES = re.compile(r"\n(?:[ \t\r]*\n)+")
# Where the records of a text start.
_UNITS: dict[str, Callable[[str], list[int]]] = {
    "section": section_starts,
    "paragraph": lambda text: [match.end() for match in _BLANK_LINES.finditer(text)],
    "line": lambda text: [match.start() for match in _LINE.finditer(text)],
}
_UNITS["row"] = _UNITS["line"]


def parse_fields(
    hits: Iterable[Hit], *names: str, per: str | None = None, **patterns: str | Callable[[Hit], object]
) -> list[Hit]:
    """Return copies of the hits with fields read from their text, None where absent.

    Args:
        hits: The hits to read.
        *names: Built-in fields: "cve", "cwe", "product", "fixed_in" (a version), "fixed_versions" (a list) or
            "severity" (low, moderate, high or critical).
        per: Splits pages into one hit a record: "cve", "section", "paragraph", "line", a JSONPath, or a regex that
            starts each. A page with none stays whole.
        **patterns: Your own fields: a regex (its first group), or a "$.path" into JSON or YAML.
    """
    pages = as_hit_list(hits)
    if not names and not patterns and per is None:
        raise ValueError(f"name a field to parse, from {_built_in_names()}, or pass name=regex")
    readers = {name: _built_in(name) for name in names}
    readers |= {name: _reader(name, pattern, per) for name, pattern in patterns.items()}
    split = _splitter(per)
    if (per == "cve" or any(map(_is_path, (per, *patterns.values())))) and any("passage" in page for page in pages):
        raise ValueError(
            "JSONPaths and per='cve' read whole documents, and these hits are passages; "
            "pass index.whole(hits), or build the index with passages=False"
        )
    splits = [split(page) for page in pages]
    if pages and not any(splits) and str(per) not in _UNITS:
        units = ", ".join(map(repr, ("cve", *_UNITS)))
        warnings.warn(f"per={per!r} matches nothing, so pages stay whole; it also takes {units}", stacklevel=2)
    parsed = [
        {
            **record.hit,
            **_placing(record, number, len(records)),
            **{name: read(record) for name, read in readers.items()},
        }
        for page, records in zip(pages, splits, strict=True)
        for number, record in enumerate(records or [whole(page)])
    ]
    gaps = {name: sum(hit[name] in (None, []) for hit in parsed) for name in readers}
    lacking = ", ".join(f"{count} without {name}" for name, count in gaps.items() if count)
    trace("parse_fields", readers, given(per=per), len(pages), f"{len(parsed)} ({lacking})" if lacking else len(parsed))
    return parsed


def _placing(record: Record, number: int, count: int) -> Hit:
    """Return what tells a record from the others of its page, which `dedupe` and `rerank` would take for repeats."""
    if count < 2:
        return {}
    return {"record": f"{record.hit['record']}.{number}" if "record" in record.hit else str(number)}


def _built_in_names() -> str:
    return ", ".join(map(repr, FIELDS))


def _built_in(name: str) -> Reader:
    if not isinstance(name, str):
        raise TypeError(f"pass each field name as its own argument, from {_built_in_names()}; got {name!r}")
    if name not in FIELDS:
        raise ValueError(f"unknown field {name!r}; choose from {_built_in_names()}, or pass name=regex")
    return FIELDS[name]


def _reader(name: str, pattern: str | Callable[[Hit], object], per: str | None) -> Reader:
    if callable(pattern):
        return lambda record: pattern(dict(record.hit))
    if _is_path(pattern) or (_is_path(per) and _RELATIVE_PATH.match(str(pattern))):
        from siftkit.paths import path_reader

        return path_reader(name, pattern)
    regex = _compile(name, pattern)

    def read(record: Record) -> str | None:
        match = regex.search(record.content.replace("\r\n", "\n"))
        return match[1 if regex.groups else 0] if match else None

    return read


def _splitter(per: str | None) -> Callable[[Hit], list[Record]]:
    if per is None:
        return lambda hit: [whole(hit)]
    if per == "cve":
        return lambda hit: [_with_context(record) for record in split_by_cve(hit)]
    if _is_path(per):
        from siftkit.paths import path_splitter

        return path_splitter(per)
    if str(per) in _UNITS:
        return lambda hit: split_at(hit, _UNITS[per](hit.get("text") or ""))
    start = _compile("per", per)

    def split(hit: Hit) -> list[Record]:
        starts = [match.start() for match in start.finditer(hit.get("text") or "")]
        return split_at(hit, starts) if starts else []

    return split


def _with_context(record: Record) -> Record:
    """Keep what a page says outside its entries, which as a record of its own would be taken for one more CVE."""
    return record._replace(hit={**record.hit, "context": record.shared}) if record.shared.strip() else record


def _is_path(pattern: object) -> bool:
    # No useful regex starts with the end of a line.
    return isinstance(pattern, str) and pattern.startswith("$")


def _compile(name: str, pattern: object) -> re.Pattern[str]:
    if isinstance(pattern, re.Pattern):
        return pattern
    if not isinstance(pattern, str):
        built_in = "built-in fields go by position, as in parse_fields(hits, 'cve')"
        raise ValueError(f"{name}={pattern!r:.80} is not a valid regex or path; {built_in}")
    try:
        return re.compile(pattern, re.MULTILINE)
    except (re.error, ValueError) as error:
        raise ValueError(f"{name}={pattern!r} is not a valid regex: {error}") from None
