"""The order of versions, and the ranges of them that an advisory calls affected."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

# In OSV's words: `introduced`, and `fixed` or `last_affected`. An end that is left out is open.
Range = dict[str, str]
Order = tuple[tuple[float, ...], int, list[tuple[int, str]]]

_STAGES = ("dev", "alpha", "beta", "m", "rc")
_PARTS = re.compile(r"v?(?:\d+:)?(\d+(?:\.\d+)*)(\.?\*|\.x\b)?(.*)", re.DOTALL)
_PREVIEW = re.compile(r"[-.~]?(dev|alpha|beta|rc|[abm](?=\d))")
# Among words, a bare number is more likely part of a name.
_IN_WORDS = re.compile(
    r"(?i)(?<![\d.])(?:\d+(?:\.\d+)*(?:\.?\*|\.x\b)|\d+(?:\.\d+)+(?:[a-z]\b|[-.]?(?:m|rc|alpha|beta)(?:[-.]?\d+)?\b)?|^\d+$)"
)
# The group is for an end that is itself affected.
_UPPER_END = r"""(?ix)
    ( <= | up[ ]to | through | earlier(?![ ]than) | \b(?:and|or)[ ](?:prior|before|below|older|lower)\b(?!.*\d) )
    | < | before | prior | earlier"""
_NUMBERS = 6


def order(version: str) -> Order | None:
    """Return a key to sort by, or None if it is no version.

    1.0-M1 is before 1.0, which equals 1.0.0 and is before 1.0-2.el9. 1.x is after them all. An epoch is ignored.
    """
    if not (parts := _PARTS.fullmatch(version.strip().lower())):
        return None
    numbers = [*map(int, parts[1].split(".")), *[math.inf if parts[2] else 0] * _NUMBERS][:_NUMBERS]
    preview = _PREVIEW.match(rest := parts[3].removesuffix("-incubating"))
    stage = next(n for n, name in enumerate(_STAGES) if name.startswith(preview[1])) if preview else len(_STAGES)
    words = re.findall(r"\d+|[a-z]+", rest[preview.end() if preview else 0 :])
    return tuple(numbers), stage, [(int(word), "") if word.isdigit() else (-1, word) for word in words]


def is_within(version: Order, span: Range) -> bool:
    """Return whether a version is in a range."""
    first, fixed, last = (order(span.get(end, "")) for end in ("introduced", "fixed", "last_affected"))
    return (not first or first <= version) and (not fixed or version < fixed) and (not last or version <= last)


def ranges_in_words(text: str) -> list[Range]:
    """Read such as "1.2 to 1.4", "before 1.5", "from 1.2" or "1.2 and 1.3"."""
    found = _IN_WORDS.findall(text.strip())
    if len(found) > 1 and re.search(r"\b(?:to|through|before)\b| - |>.*<", text):
        return [_range(found[-2], found[-1], re.search(r"(?i)<(?!=)|before|prior", text) is None)]
    if found and (word := re.search(_UPPER_END, text)):
        return [_range(None, found[-1], bool(word[1]))]
    if found and re.search(r"(?i)\b(?:from|since|(?:and|or) (?:later|newer|above|higher))\b|>", text):
        return [_range(found[0], None, False)]
    return [_range(version, version, True) for version in found]


def ranges_in_cve_record(affected: Mapping[str, Any]) -> Iterator[Range]:
    """Read one product's versions in CVE JSON 5, whose fields often hold words as well."""
    # A range of commits names no release.
    spans = [span for span in affected.get("versions", ()) if span.get("versionType") != "git"]
    if affected.get("defaultStatus") == "affected":
        yield from _between([span for span in spans if span.get("status") == "unaffected"])
    for span in spans:
        if span.get("status") != "affected":
            continue
        start = next((each["at"] for each in span.get("changes", ()) if each["status"] == "affected"), span["version"])
        if not (end := span.get("lessThan") or span.get("lessThanOrEqual")):
            yield from ranges_in_words(start)
            continue
        first = next(iter(_IN_WORDS.findall(start.strip())), None)
        last = max(_IN_WORDS.findall(end.strip()), key=lambda version: order(version) or (), default=None)
        is_closed = not span.get("lessThan")
        # Older records have a label there, such as "Anvil 2.6", which repeats the end.
        is_label = first == last and not (is_closed and first == start)
        yield _range(None if is_label else first, last, is_closed)


def _between(unaffected: list[Any]) -> list[Range]:
    """Return the ranges that these leave, as Linux's records need, or none if one's end names no next release."""
    gaps, start = [], None
    for span in sorted(unaffected, key=lambda span: order(span["version"]) or ()):
        end = span.get("lessThan") or span.get("lessThanOrEqual") or ""
        line = re.fullmatch(r"((?:\d+\.)*)(\d+)\.\*", end)
        if not order(span["version"]) or not (end == "*" or line or order(span.get("lessThan", ""))):
            return []
        if (order(start or "0") or ()) < (order(span["version"]) or ()):
            gaps.append(_range(start, span["version"], False))
        if end == "*":
            return gaps
        start = f"{line[1]}{int(line[2]) + 1}" if line else end
    return [*gaps, _range(start, None, False)] if start else []


def ranges_in_osv(affected: Mapping[str, Any]) -> list[Range]:
    """Read one package's ranges, or else its listed versions. A range of commits names no release."""
    spans: list[Range] = []
    for each in affected.get("ranges", ()):
        for event in each["events"] if each.get("type") != "GIT" else ():
            if "introduced" in event:
                spans.append({})
            spans[-1] |= {end: version for end, version in event.items() if version != "0"}
    return spans or [{"introduced": version, "last_affected": version} for version in affected.get("versions", ())]


def _range(first: str | None, end: str | None, is_closed: bool) -> Range:
    # "2.2.3 and before 2.1.7" gives the ends of two lines.
    if first and end and (order(first) or ()) > (order(end) or ()):
        first = None
    ends = {"introduced": first and first.rstrip(".*x"), "last_affected" if is_closed else "fixed": end}
    return {name: version for name, version in ends.items() if version and version != "0"}
