"""The case study's baseline: a scripted reader with one search function, which reads whatever that returns.

It knows the vendors' sites and formats, understands all that it sees, and spends no token on thinking. The key stands
in for that understanding: it says whether the text seen so far shows a row.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from evals.real.key import Finding
from evals.real.tables import sites_of
from onecall import search
from skilltune.models import count_tokens

# The narrowest that find every fix in a field, with the words that put it in the passages. The reader is told where
# each fix in words is, which favours it.
QUERIES = {
    "mozilla": ['"impact high"', '"impact critical"'],
    "apache": [
        *(f'product lessThan "text {word}"' for word in ("important", "high", "critical")),
        *(f'product lessThan "baseSeverity {word}"' for word in ("high", "critical")),
    ],
    "nodejs": ["high downloads"],
    "curl": ['"severity high" upgrade', '"severity critical" upgrade'],
}
_ALL = 99  # passages


class Sizes(NamedTuple):
    """How much one call of the search function returns."""

    page_size: int
    snippet_chars: int


class _Call(NamedTuple):
    tokens: int
    text: str


class Cost(NamedTuple):
    """The tokens that the reader spends, under two assumptions."""

    honest: int  # it has to see which CVE each high rating belongs to, to know whether that is new
    clairvoyant: int  # it is told


def tokens_to_read(findings: Sequence[Finding], since: str, sizes: Sizes) -> Cost:
    """The calls and their results, until each of these rows, all of one vendor, has been seen."""
    tokens, seen = 0, defaultdict[str, str](str)
    for query in QUERIES[findings[0].vendor]:
        for page in count(1):
            call = _search(query, site=sites_of(findings)[0], since=since, page=page, snippets=_ALL, **sizes._asdict())
            tokens += call.tokens
            for result in call.text.split("\n\n"):
                if len(lines := result.split("\n")) > 1:
                    seen[lines[1].split()[0]] += result.lower()
            if not call.text.endswith(f"page {page + 1}."):
                break
    clairvoyant = tokens + _fill_gaps(findings, seen.copy())
    for url in list(seen):
        listed = (found for found in findings if any(fix.url == url for fix in found.fixes))
        if unclear := [found.cve for found in listed if found.cve.lower() not in seen[url]]:
            tokens += _look_closer(url, unclear, seen)
    tokens += _fill_gaps(findings, seen)
    return Cost(tokens, min(tokens, clairvoyant))


def _fill_gaps(findings: Sequence[Finding], seen: defaultdict[str, str]) -> int:
    tokens = 0
    for found in findings:
        url, missing = _least_missing(found, seen)
        if missing:
            tokens += _look_closer(url, missing, seen)
    return tokens


def _least_missing(found: Finding, seen: defaultdict[str, str]) -> tuple[str, list[str]]:
    """The page that has shown the most of a right answer, and what it has yet to show."""
    rows = ((fix.url, (found.cve, " ".join(fix.product.split()), fix.version)) for fix in found.fixes)
    gaps = ((url, [cell for cell in row if cell.lower() not in seen[url]]) for url, row in rows)
    return min(gaps, key=lambda gap: len(gap[1]))


def _look_closer(url: str, missing: Sequence[str], seen: defaultdict[str, str]) -> int:
    """One call that lands on the very words that are missing, which no real reader could aim so well."""
    for snippets in (len(missing), _ALL):
        call = _search(" ".join(f'"{words}"' for words in missing), site=url, snippets=snippets, snippet_chars=40)
        if all(words.lower() in call.text.lower() for words in missing):
            seen[url] += call.text.lower()
            return call.tokens
    raise RuntimeError(f"the reader cannot see {', '.join(missing)} at {url}, so its coverage is not the same")


def _search(query: str, **options: Any) -> _Call:
    text = search(query, **options)
    return _Call(count_tokens(f"search({json.dumps({'query': query} | options)})") + count_tokens(text), text)
