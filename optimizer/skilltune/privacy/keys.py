"""Finds keys, tokens and passwords with Kingfisher.

Only its `Scanner` is used, which is offline. Asking a provider whether a key works takes its `Validator`.
"""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from kingfisher_sdk import Rules, Scanner

from skilltune.privacy.finding import PrivateData

_OWN_RULES = Path(__file__).with_name("rules.yml")
_NAME_OF_A_KEY = re.compile(r"(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD)$")
_SHORTEST_IN_A_VARIABLE = 16
_PUNCTUATION = re.compile(rb"(?<=[\w=])(?:[,)\]<&|\x80-\xff]+|[.!?](?=\s|$))")
# A random key holds none of these by more than a remote chance.
_PLACEHOLDER = re.compile(
    r"(?i:example|placeholder|change_?me|redacted|dummy|x{6}|0{12}|1234567|abcdefg|abc123)"
    r"|(?i:(?<![a-z0-9])(?:your|my|test|fake|sample)[_-](?:api|key|token|pass|[a-z]+[_-](?:key|token)))"
    r"|\.\.\.|\*\*\*|^[<{$%].*[>}%]$"
    r"|^(?i:[a-z_-]{0,16}(?:password|secret)[a-z_-]{0,8})\d{0,4}!?$"
    r"|^(?i:pass|pwd|postgres|root|admin|guest|test|user|token)\d*$"
    # Words, such as the name of a model or of a variable.
    r"|^(?:[a-z]+[\d.]{0,4}|[A-Z]+\d{0,4}|\d{1,4})(?:[_/.-](?:[a-z]+\d{0,4}|[A-Z]+\d{0,4}|\d{1,4})){2,}$"
    r"|^(?:[A-Z][a-z]{2,}\d{0,4}){3,}$"
)
# A tutorial's database, as in postgresql://scott:tiger@localhost. The host's name has no domain.
_LOCAL_LOGIN = re.compile(rb"://\w*:[a-z]{1,10}\d?[a-z]{0,6}@(?:127\.0\.0\.1|[\w-]+)(?![\w-]|\.\w)")


def find_keys(content: bytes) -> Iterator[PrivateData]:
    """Finds what looks like a key, and the keys in this process's environment, whatever they look like."""
    for name, value in os.environ.items():
        if _NAME_OF_A_KEY.search(name) and len(value) >= _SHORTEST_IN_A_VARIABLE:
            for found in re.finditer(re.escape(os.fsencode(value)), content):
                yield PrivateData(f"the value of {name}", content, *found.span(), is_key=True)
    # Many of the rules are written for code, and want a quote or a space after the key.
    forms = dict.fromkeys([content, _PUNCTUATION.sub(lambda marks: b" " * len(marks[0]), content)])
    seen = set()
    for match in (match for form in forms for match in _scanner().scan(form) if match.visible):
        start, end = match.location["start_offset"], match.location["end_offset"]
        logins = _LOCAL_LOGIN.finditer(content, max(start - 64, 0), end + 256)
        if any(login.start() < end and start < login.end() for login in logins):
            continue
        if (start, end) not in seen and not _PLACEHOLDER.search(match.captures.get("password", match.secret)):
            seen.add((start, end))
            family, _, rule = match.rule_id.partition(".")
            what = "a key or password" if family == "skilltune" else f"a key or password ({rule})"
            yield PrivateData(what, content, start, end, is_key=True)


@cache
def _scanner() -> Scanner:
    """Kingfisher with our rules, which take seconds to compile, so it keeps them in the user's cache folder."""
    return Scanner(Rules([_OWN_RULES]))
