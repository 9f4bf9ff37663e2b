"""Numbers, versions and ids that are written in several pieces, none of which is a value by itself."""

import re

_STAGE = r"(?:[a-z]+\d|(?:x|rc|alpha|beta|dev|pre|post|snapshot|final)\b)"
_FIGURE = re.compile(
    rf"""
      (?<![\d.,]) \d{{1,3}} (?: (?:,\d\d)* (?:[,'\u2019\u00a0\u2009\u202f]\d{{3}})+ (?:\.\d+)?  # 1,234.5
                            | (?:\.\d{{3}})* ,\d+ ) (?![.,]?\d)                                # 1.234,5
    | \d+ (?:/\d+)+ (?!\.?\d)                                                                 # 1/2, but not 1.2/1.3
    | \d+ (?: [-.:_+~]\d+ | e[-+]\d+ | [-._]?{_STAGE}\d* | [+~][a-z]+\d* )+                    # 1:2.3-4~rc1
    """,
    re.VERBOSE | re.IGNORECASE,
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?!\d)")
_RANGE = re.compile(r"(?<![\w.:-])(\d+(?:[.:]\d+)*)-(?!0\d)(\d+(?:[.:]\d+)*)(?![-.:_+~]?\d|[.+~][a-z])")
_ID_OR_VERSION = re.compile(r"(?<![\w./-])(?:[A-Za-z]+(?:-\d+){2,}|v?\d+(?:\.\d+){2,}\w*)", re.ASCII)


def inner_places(text: str) -> set[int]:
    """Return the places at which a cut would leave a piece of a figure. A date's year stands by itself."""
    return {
        place
        for figure in _FIGURE.finditer(text)
        for place in range(figure.start() + 1, figure.end())
        if not (place == figure.start() + 4 and _DATE.match(figure[0]))
    }


def range_edges(text: str, *, decimals: bool) -> set[int]:
    """Return the places beside the hyphen of each range, such as 10-20, whose ends have one shape and rise.

    1.0-1.1 is also how a package's revision is written, so it is a range only with `decimals`.
    """
    edges: set[int] = set()
    for found in _RANGE.finditer(text):
        low, high = ([*map(float, re.split("[.:]", end))] for end in found.groups())
        is_decimal = found[1].count(".") == found[2].count(".") == 1
        if is_decimal and ":" not in found[0]:
            is_range = decimals and float(found[1]) < float(found[2])
        else:
            is_range = re.sub(r"\d", "", found[1]) == re.sub(r"\d", "", found[2]) and low < high
        if is_range:
            edges.update((found.end(1), found.start(2)))
    return edges


def ids_and_versions(text: str) -> list[str]:
    """Return such as CVE-2024-1234 and 1.2.3-4, each whole."""
    inner, found = inner_places(text), []
    for match in _ID_OR_VERSION.finditer(text):
        start, end = match.span()
        while start in inner:
            start -= 1
        while end in inner:
            end += 1
        found.append(text[start:end])
    return found
