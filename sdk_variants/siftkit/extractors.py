"""Ready-made extractors for the formats that security advisories come in."""

import re
from collections.abc import Callable

Extractor = Callable[[str], str | None]

_SAME_SEVERITY = {"important": "high", "medium": "moderate"}
_RATING = r"(low|moderate|medium|high|important|critical)\b"
_VERSION = r"v?(\d+(?:\.\d+)*[a-z]?)\b"

# In each list the first pattern that matches wins, so structured fields come before prose.
_SEVERITY_PATTERNS = (
    rf"^[ \t]+impact: *{_RATING}",  # YAML, where the indented rating is the CVE's own
    rf'"content":\s*\{{\s*"text":\s*"{_RATING}',  # CVE JSON 5
    rf'(?:severity|impact)[*"]*:[\s*"]*{_RATING}',  # Markdown, OSV, CVSS
    rf"\) *- *\({_RATING}\)",  # a post's heading: (CVE-...) - (High)
    rf'"summary":\s*"{_RATING}:',  # a distribution's OSV
    rf"\b{_RATING}[- ]severity",
)
_FIXED_IN_PATTERNS = (
    rf"^fixed_in:\s*- *(?:[a-z]\S* )*?{_VERSION}",  # YAML
    rf'"lessThan":\s*"{_VERSION}',  # CVE JSON 5; lessThanOrEqual is the last affected version, not a fix
    r'"fixed":\s*"([^"]+)"',  # OSV, where a distribution gives its own build number
    rf"^[-*] \[[a-z]\S* {_VERSION}\]\(",  # a post's list of downloads
    r"\b(?:fixed in|(?:upgrade|update)(?: \S+)? to):? (?:[a-z]+ ){0,2}v?(\d+(?:\.\d+)+[a-z]?)\b",
)


def _first_match(text: str, *patterns: str) -> str | None:
    for pattern in patterns:
        if match := re.search(pattern, text, re.IGNORECASE | re.MULTILINE):
            return match[1]
    return None


def _cve(text: str) -> str | None:
    number = _first_match(text, r"\bCVE-(\d{4}-\d{4,})")
    return number and f"CVE-{number}"


def _cwe(text: str) -> str | None:
    number = _first_match(text, r"\bCWE-(\d+)")
    return number and f"CWE-{number}"


def _severity(text: str) -> str | None:
    rating = _first_match(text, *_SEVERITY_PATTERNS)
    return rating and _SAME_SEVERITY.get(rating.lower(), rating.lower())


def _fixed_in(text: str) -> str | None:
    return _first_match(text, *_FIXED_IN_PATTERNS)


EXTRACTORS: dict[str, Extractor] = {"cve": _cve, "severity": _severity, "fixed_in": _fixed_in, "cwe": _cwe}
