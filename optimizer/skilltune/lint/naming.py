"""What the specification allows a skill to be called. Letters of any script count, as in its validator."""

import re
import unicodedata

_LONGEST = 64


def normal(name: str) -> str:
    return unicodedata.normalize("NFKC", name)


def slug(name: str) -> str:
    """The nearest valid name, or "" if there is none."""
    return "-".join(re.findall(r"[^\W_]+", normal(name).lower()))[:_LONGEST].rstrip("-")


def is_valid(name: str) -> bool:
    return bool(name) and slug(name) == normal(name)
