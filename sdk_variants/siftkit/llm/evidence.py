"""Checking what a model says against the page: that a quote is in it, and that a value is in the quote."""

import re
import unicodedata
from array import array
from collections.abc import Iterator

Span = tuple[int, int]

# A letter or digit that would go on with a word. From Thai upward, scripts put no space before a word or its ending.
_LETTER = r"[^\W_\u0e00-\u1dff\u2e80-\U0010ffff]"
_NUMBER = re.compile(rf"(?<!{_LETTER})(?<!\d\.)-?(?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d+)?(?!\.?\d)")
_MID_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}|(?<=\d)\.\d|(?<=\d\.)\d")
# Each is swapped for one character, so that places in the page stay as they are.
_PLAIN = str.maketrans("\u2010\u2011\u2013\u2212\u2018\u2019\u201c\u201d", "----''\"\"")
_SIGN, _UNIT = re.compile(r"(?<![\w-])[-$€£]{1,2}\Z"), re.compile(r"[%°€#]|\+\+?")
_AROUND = 120
_BESIDE = 20
_MOST_PLACES = 100


class UnsupportedError(Exception):
    """The page does not bear out what the model said."""


class PageText:
    """A hit's text, in which quotes and values are looked up."""

    def __init__(self, text: str) -> None:
        self._text = unicodedata.normalize("NFC", text)
        self._plain = _plain(self._text)
        # Models respell the spaces, punctuation and markup of a quote, so only its letters and digits are compared.
        self._places = array("I", (place for place, character in enumerate(self._plain) if character.isalnum()))
        self._letters = _letters(self._plain)

    def has(self, value: str) -> bool:
        """Return whether the page has this value as a whole: 1.2 is not in 1.2.3."""
        return any(self._spans_of_value(value))

    def support(self, quote: str | None, *values: str | float) -> str:
        """Return the page's own wording of a quote that holds one of the values, if any are given; or raise.

        Without a quote, it is the line in which a value first stands.
        """
        held = [span for value in values for span in self._spans_of_value(value)]
        if values and not held:
            raise UnsupportedError("the value is not in the page")
        if not (letters := _letters(_plain(quote or ""))):
            if not held:
                raise UnsupportedError("no quote was given")
            start, end = held[0]
            before, after = self._text[max(0, start - _AROUND) : start], self._text[end : end + _AROUND]
            return (before.rpartition("\n")[2] + self._text[start:end] + after.partition("\n")[0]).strip()
        found = re.finditer(re.escape(letters), self._letters)
        quoted = [(self._places[match.start()], self._places[match.end() - 1] + 1) for match in found]
        quoted = [span for span in quoted if not any(_MID_WORD.match(self._plain, edge) for edge in span)]
        if not quoted:
            raise UnsupportedError("the quote is not in the page")
        # Models often quote what stands under an id and leave out the id, so a quote takes in a value beside it.
        spans = [
            (min(start, first), max(end, last))
            for start, end in quoted[:_MOST_PLACES]
            for first, last in held or [(start, end)]
            if max(first - end, start - last) <= _BESIDE
        ]
        if not spans:
            raise UnsupportedError("the quote does not hold the value")
        start, end = min(spans, key=lambda span: span[1] - span[0])
        # Only letters and digits were compared, but -5 is not 5, nor 10% 10.
        sign, unit = _SIGN.search(self._plain, max(0, start - 2), start), _UNIT.match(self._plain, end)
        return self._text[sign.start() if sign else start : unit.end() if unit else end]

    def _spans_of_value(self, value: str | float) -> Iterator[Span]:
        if not isinstance(value, str):
            numbers = _NUMBER.finditer(self._plain)
            return (match.span() for match in numbers if float(match[0].replace(",", "")) == value)
        words = re.sub(r"(?i)^v(?=\d+\.\d)", "", _plain(value).strip())
        pattern = r"[\s*_`]+".join(re.escape(word.strip("*`") or word) for word in words.split())
        if re.match(r"\d", words):
            pattern = rf"(?<!\d\.)v?{pattern}"
        if re.match(_LETTER, words):
            pattern = rf"(?<!{_LETTER}){pattern}"
        if re.match(_LETTER, words[-1:]):
            # What would make it another version, or C another language.
            longer = r"\.(?:\d|x\b)|-(?:rc|alpha|beta|m\d)" if words[-1].isdigit() else r"\+\+|#"
            pattern = rf"{pattern}(?!{_LETTER}|{longer})"
        return (match.span() for match in re.finditer(pattern, self._plain, re.IGNORECASE) if match[0])


def _plain(text: str) -> str:
    # A page of JSON has its line breaks escaped.
    return re.sub(r"\\[nrt]", "  ", unicodedata.normalize("NFC", text).translate(_PLAIN))


def _letters(text: str) -> str:
    return "".join(character.lower()[0] for character in text if character.isalnum())
