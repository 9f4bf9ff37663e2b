"""Splits text into words for comparing it, also in scripts that are written without spaces."""

import unicodedata
from itertools import pairwise

import regex

# Korean has spaces, but its particles are written onto the word before them.
_UNSPACED = r"[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_RUN = regex.compile(rf"(?V1)(?P<unspaced>[\w&&{_UNSPACED}]+)|[\w--{_UNSPACED}]+")


def folded(text: str) -> str:
    """The same text for every case and Unicode form that it can be typed in."""
    return unicodedata.normalize("NFKC", text).casefold()


def words(text: str) -> list[str]:
    """Folded words, in order. Where a script has no spaces, each pair of neighbouring characters stands for a word."""
    found: list[str] = []
    for run in _RUN.finditer(folded(text)):
        characters = regex.findall(r"\X", run["unspaced"] or "")
        found += map("".join, pairwise(characters)) if len(characters) > 1 else [run[0]]
    return found
