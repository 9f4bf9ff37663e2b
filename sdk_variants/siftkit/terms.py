"""How documents and queries are cut into search terms."""

import functools
import re
import unicodedata

# Chinese and Japanese have no spaces, so each character is a term.
_UNSPACED = r"\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
_TERM = r"""
      [a-z]++ (?:-\d++){{2,}}+ (?!\.\d)  # an identifier, cve-2024-900123
    | \d++ (?:\.\d++)++ {letter}*        # a version, 8.7.1 or 1.1.1w
    | (?!v\d+\.\d) {letter}+             # a word; a version's "v" is skipped, so v8.7.1 is 8.7.1
    """
# Two terms, so that "covid" finds COVID-19, but a query that joins them means them together.
_NUMBERED = re.compile(r"\b([a-z]++-\d++)\b(?![-.]\d)")
_QUOTED = re.compile(r'["“”„]([^"“”„]*)["“”]')
_OPERATOR = re.compile(r"(?<!\S)(?:(?:OR|AND|NOT)(?!\S)|-[a-zA-Z]\S*|site:\S+|\w+\*(?!\S))")
# Dashes are hyphens, a soft hyphen is nothing, and ™ must not become two more letters of its word.
_RESPELT = str.maketrans("\u2010\u2011\u2012\u2013™", "---- ", "\xad")


def split_terms(text: str) -> list[str]:
    """Cut text into lower-case words, keeping identifiers and versions whole."""
    return _pattern(text.isascii()).findall(_fold(text))


def spaced_terms(text: str) -> str:
    """Return the terms with spaces between. Most words are one term as they stand, which spares them the regex."""
    words, cut = _fold(text).split(), _pattern(text.isascii()).findall
    return " ".join([word if word.isalnum() and word.isascii() else " ".join(cut(word)) for word in words])


def locate_terms(text: str) -> list[tuple[int, str]]:
    """Return each term with its place in the text."""
    # Folding the whole text first would move the places, as "ß" becomes "ss".
    return [(match.start(), _fold(match[0])) for match in _pattern(text.isascii(), re.IGNORECASE).finditer(text)]


def split_phrases(query: str) -> list[list[str]]:
    """Cut a query into runs of terms that must be adjacent; an unquoted term is a run of one."""
    phrases: list[list[str]] = []
    # Splitting by a pattern with one group leaves its matches at the odd places.
    for place, part in enumerate(_QUOTED.split(_fold(query))):
        for inner, piece in enumerate([part] if place % 2 else _NUMBERED.split(part)):
            terms = split_terms(piece)
            phrases.extend([terms] if terms and (place % 2 or inner % 2) else ([term] for term in terms))
    return phrases


def find_operator(query: str) -> str | None:
    """Return the first part of a query that other search engines would take for an operator."""
    match = _OPERATOR.search(_QUOTED.sub(" ", query))
    return match[0] if match else None


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", text.translate(_RESPELT)).casefold()
    # Folding takes a few letters apart again, and leaves İ with a second dot.
    return unicodedata.normalize("NFC", folded.replace("i\u0307", "i"))


@functools.cache
def _pattern(only_ascii: bool, flags: int = 0) -> re.Pattern[str]:
    """Return the regex for terms. ASCII text gets a simpler one, which is quicker to make and to run."""
    if only_ascii:
        return re.compile(_TERM.format(letter=r"[^\W_]"), re.VERBOSE | flags)
    # `\w` leaves out marks, such as the vowels of Hindi.
    marks = "".join(filter(lambda character: unicodedata.category(character)[0] == "M", map(chr, range(0x2000))))
    letter = rf"(?:[^\W_{_UNSPACED}]|[{marks}])"
    return re.compile(f"[{_UNSPACED}] | {_TERM.format(letter=letter)}", re.VERBOSE | flags)
