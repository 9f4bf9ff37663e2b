"""How documents and queries are cut into search terms."""

import functools
import re
import unicodedata

# In these scripts each character is a term, since spaces do not part their words, or a Korean word from its endings.
HAN, HIRAGANA, KATAKANA = r"\u3400-\u9fff", r"\u3041-\u309f", r"\u30a1-\u30fa\u30fc-\u30ff"
HANGUL = r"\uac00-\ud7a3"
# With Lao, Burmese and Khmer, and without their digits and punctuation.
THAI = r"\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
_TERM = r"""
      [a-z]++ (?:-\d++){{2,}}+ (?!\.\d)  # an identifier, cve-2024-900123
    | \d++ (?:\.\d++)++ {letter}*        # a version, 8.7.1 or 1.1.1w
    | (?!v\d+\.\d) {letter}+             # a word; a version's "v" is skipped, so v8.7.1 is 8.7.1
    """
_NAME = re.compile(
    r"""
      (?<!\w) (?=[a-z0-9]*+_) _*+ [a-z0-9] \w*+  # is_some_and, __init__
    | (?<!\w) [a-z]++ (?:\+\+ | \#(?![a-z_]))    # c++, c#, but not a URL's anchor
    | (?<![\w-]) -- [a-z][\w-]*+                  # --dry-run
    """,
    re.VERBOSE | re.ASCII,
)
_DOTTED = re.compile(r"\.(?<!\.\.)[a-z]\w*", re.ASCII)
# A word with a version on its end, as in python3.11 or TLSv1.3. Its terms are cut at the first dot.
_VERSIONED = re.compile(r"(?<![a-z])([a-z]+?)v?(\d++(?:\.\d++)++[a-z\d]*+)", re.ASCII | re.IGNORECASE)
_DECIMAL_POINT = re.compile(r"\.(?<=\d\.)\d")
# Dashes are hyphens, a soft hyphen is nothing, and ™ must not become two more letters of its word.
_RESPELT = str.maketrans("\u2010\u2011\u2012\u2013™", "---- ", "\xad")


def split_terms(text: str, *, first_format: bool = False) -> list[str]:
    """Cut text into lower-case words, keeping identifiers and versions whole.

    An index of the first format holds Korean and Thai uncut, and so its queries must be.
    """
    return _pattern(text.isascii(), first_format=first_format).findall(fold(text))


def spaced_terms(text: str) -> str:
    """Return the terms with spaces between. Most words are one term as they stand, which spares them the regex."""
    words, cut = fold(text).split(), _pattern(text.isascii()).findall
    return " ".join([word if word.isalnum() and word.isascii() else " ".join(cut(word)) for word in words])


def find_names(text: str) -> list[str]:
    """Return the names that their punctuation is part of, such as c#, .net and is_some_and, which terms leave out."""
    # Most text has none, and these tests cost far less than the regexes.
    dotted, other = "." in text, "_" in text or "#" in text or "++" in text or "--" in text
    folded = fold(text) if dotted or other else ""
    return (_DOTTED.findall(folded) if dotted else []) + (_NAME.findall(folded) if other else [])


def find_versioned(text: str) -> list[tuple[int, str, str]]:
    """Return the place, word and version of each word that has a version on its end."""
    found = _VERSIONED.finditer(text) if _DECIMAL_POINT.search(text) else ()
    return [(each.start(), each[1].lower(), each[2].lower()) for each in found if each[1] not in "vV"]


def locate_terms(text: str) -> tuple[list[tuple[int, str]], list[tuple[int, str]]]:
    """Return each term with its place in the text, and each name with its."""
    # Folding the whole text first would move the places, as "ß" becomes "ss".
    terms, names, dotted = (
        [(match.start(), fold(match[0])) for match in re.finditer(each.pattern, text, each.flags | re.IGNORECASE)]
        for each in (_pattern(text.isascii()), _NAME, _DOTTED)
    )
    return terms, names + dotted


def fold(text: str) -> str:
    """Return text in the one case and form that is searched."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", text.translate(_RESPELT)).casefold()
    # Folding takes a few letters apart again, and leaves İ with a second dot.
    return unicodedata.normalize("NFC", folded.replace("i\u0307", "i"))


@functools.cache
def _pattern(only_ascii: bool, *, first_format: bool = False) -> re.Pattern[str]:
    """Return the regex for terms. ASCII text gets a simpler one, which is quicker to make and to run."""
    if only_ascii:
        return re.compile(_TERM.format(letter=r"[^\W_]"), re.VERBOSE)
    # `\w` leaves out marks, such as the vowels of Hindi.
    marks = "".join(filter(lambda character: unicodedata.category(character)[0] == "M", map(chr, range(0x2000))))
    unspaced = HAN + HIRAGANA + KATAKANA + ("" if first_format else HANGUL + THAI)
    letter = rf"(?:[^\W_{unspaced}]|[{marks}])"
    return re.compile(f"[{unspaced}][{marks}]* | {_TERM.format(letter=letter)}", re.VERBOSE)
