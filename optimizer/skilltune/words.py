"""Splits text into words for comparing it, also in scripts that are written without spaces."""

import unicodedata
from itertools import pairwise

import regex

# Korean has spaces, but its particles are written onto the word before them.
_SCRIPTS = r"[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED_LETTER = rf"[\p{{L}}&&{_SCRIPTS}]"
SPACED_CHARACTER = rf"[\w--\p{{M}}--{_UNSPACED_LETTER}]"
# A mark belongs to the letter before it, whichever script it is listed under.
_UNSPACED = regex.compile(rf"(?V1){_UNSPACED_LETTER}[{_UNSPACED_LETTER}\p{{M}}]*")
_SPACED = rf"{SPACED_CHARACTER}[{SPACED_CHARACTER}\p{{M}}]*"
_STRETCH = regex.compile(rf"{_UNSPACED.pattern}|{_SPACED}")
_COMPOUND = regex.compile(rf"{_UNSPACED.pattern}|{_SPACED}(?:[-./:]+{_SPACED})*")
_CHARACTER = regex.compile(r"\X")

_COMMON = """
about after all also and answer any are been before but can could did does each for from get give had has have her his
how into its just many more most much need not one only other our out please print return same should some than that
the their them then there these they this those two use using want was were what when where which who whose why will
with would you your
"""
STOP_WORDS = frozenset(_COMMON.split())  # English words of three letters or more that say nothing of a topic


def folded(text: str) -> str:
    """Normalises case and Unicode form, so that texts which read the same are equal."""
    return unicodedata.normalize("NFKC", text).casefold()


def words(text: str) -> list[str]:
    """The folded words of a text, in order. In a script with no spaces, each pair of neighbours counts as one."""
    return [word for stretch in stretches(folded(text)) for word in words_of(stretch)]


def stretches(text: str, *, compounds: bool = False) -> list[str]:
    """Words as they are written, and whole runs of unspaced script. With `compounds`, "7.1.3" and "a-b" are one."""
    return (_COMPOUND if compounds else _STRETCH).findall(text)


def words_of(stretch: str) -> list[str]:
    return ["".join(pair) for pair in pairwise(pieces_of(stretch))] or [stretch]


def pieces_of(stretch: str) -> list[str]:
    """Where a word may begin: each character of an unspaced stretch, with its marks, or else the one word."""
    return _CHARACTER.findall(stretch) if is_unspaced(stretch) else [stretch]


def phrase_pattern(phrase: str) -> regex.Pattern[str]:
    """Finds the phrase in any case and spacing, but not as a part of a longer word."""
    spelt = r"\s+".join(map(regex.escape, phrase.split()))
    edge = rf"(?:(?<!{SPACED_CHARACTER})|(?!{SPACED_CHARACTER}))"
    return regex.compile(rf"(?iV1){edge}{spelt}{edge}")


def is_unspaced(stretch: str) -> bool:
    return bool(_UNSPACED.match(stretch))


def is_alphabetic(word: str) -> bool:
    """Unlike `str.isalpha`, it allows the marks that Hindi and Thai write their vowels with."""
    return all(unicodedata.category(character)[0] in "LM" for character in word)
