"""Checking what a model says against the page: that a quote is in it, and a value in the quote and its record."""

import copy
import functools
import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from operator import itemgetter
from typing import Self

from siftkit.llm.figures import inner_places, range_edges
from siftkit.llm.outline import Outline, Span

# A letter or digit that would go on with a word. From Thai upward, scripts put no space before a word or its ending.
_LETTER = r"[^\W_\u0e00-\u1dff\u2e80-\U0010ffff]"
# 5 is not in -5 or .5, but it is in zlib-5.
_UNSIGNED = r"(?<!(?<![\w.)\]-])[-.])"
_NUMBER = re.compile(rf"(?<!{_LETTER}){_UNSIGNED}-?(?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d+)?(?!\.?\d)")
_MID_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}")
# Each is swapped for one character, so that places in the page stay as they are.
_PLAIN = str.maketrans("\u2010\u2011\u2013\u2212\u2018\u2019\u201c\u201d", "----''\"\"")
_SIGN, _UNIT = re.compile(r"(?<![\w-])[-$€£]{1,2}\Z"), re.compile(r"[%°€#]|\+\+?")
_AROUND = 120
_BESIDE = 20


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
        # An en dash parts the ends of a range, where a hyphen joins the pieces of a version.
        figures = _plain(self._text.replace("\u2013", " "))
        self._inner = inner_places(figures) - range_edges(figures, decimals=True)
        self._inner_to_text = self._inner | (range_edges(figures, decimals=True) - range_edges(figures, decimals=False))
        self._numbers = [(float(found[0].replace(",", "")), found.span()) for found in _NUMBER.finditer(self._plain)]
        # The record that is being read, after any that it is nested in.
        self._records: list[tuple[str, Outline | None]] = []
        self._outlines: dict[frozenset[str], Outline] = {}
        self._spans_of_value = functools.cache(self._find_value)
        self._spans_of_quote = functools.cache(self._find_quote)
        self._find_all = functools.cache(functools.partial(re.findall, string=self._plain))

    def has(self, value: str) -> bool:
        """Return whether the page has this value as a whole: 1.2 is not in 1.2.3 or 1.2-3, nor 234 in 1,234."""
        return any(self._spans_of_value(value))

    def about(self, name: str, others: Collection[str]) -> Self:
        """Return the page for one record, in which the parts about the other records support nothing.

        A record that the model missed has its part too, if an id like this one's opens a line or is in a heading.
        """
        shape = re.sub(r"\d+", r"\\d+", re.escape(name))
        missed = self._find_all(rf"(?m)^(?:#.*?|[^\w\n]*)\b({shape})\b") if is_id(name) else []
        names = frozenset((name, *others, *missed))
        if len(names) > 1 and names not in self._outlines:
            mentions = {each: [start for start, _ in self._spans_of_value(each)] for each in names}
            self._outlines[names] = Outline(self._plain, mentions)
        page = copy.copy(self)
        page._records = [*self._records, (name, self._outlines.get(names))]
        return page

    def support(self, quote: str | None, *values: str | float) -> str:
        """Return the page's own wording of a quote that holds one of the values, if any are given; or raise.

        It is the line in which a value first stands if there is no quote, or if the value is the record's name and
        the quote is from that record's part.
        """
        held = [span for value in values for span in self._spans_of_value(value)]
        if values and not held:
            raise UnsupportedError("the value is not in the page")
        held = self._own(held, "value")
        if not (letters := _letters(_plain(quote or ""))):
            if not held:
                raise UnsupportedError("no quote was given")
            return self._line(*held[0])
        if not (quoted := self._spans_of_quote(letters)):
            raise UnsupportedError("the quote is not in the page")
        # Models often quote what stands under an id and leave out the id, so a quote takes in a value beside it.
        spans = [span for each in held for span in _widened(quoted, *each)] if values else self._own(quoted, "quote")
        if not spans:
            if not any(name in values for name, _ in self._records):
                raise UnsupportedError("the quote does not hold the value")
            self._own(quoted, "quote")
            return self._line(*held[0])
        start, end = min(spans, key=lambda span: (span[1] - span[0], span))
        # Only letters and digits were compared, but -5 is not 5, nor 10% 10.
        sign, unit = _SIGN.search(self._plain, max(0, start - 2), start), _UNIT.match(self._plain, end)
        return self._text[sign.start() if sign else start : unit.end() if unit else end]

    def _own(self, spans: list[Span], kind: str) -> list[Span]:
        """Return those that are not in another record's part; or raise if all are."""
        kept = spans
        for name, outline in self._records:
            kept = [span for span in kept if outline.is_about(name, span[0])] if outline else kept
        if spans and not kept:
            raise UnsupportedError(f"the {kind} is in another record's part of the page")
        return kept

    def _line(self, start: int, end: int) -> str:
        before, after = self._text[max(0, start - _AROUND) : start], self._text[end : end + _AROUND]
        return (before.rpartition("\n")[2] + self._text[start:end] + after.partition("\n")[0]).strip()

    def _find_quote(self, letters: str) -> list[Span]:
        found = re.finditer(re.escape(letters), self._letters)
        spans = ((self._places[match.start()], self._places[match.end() - 1] + 1) for match in found)
        whole = filter(self._inner.isdisjoint, spans)
        return [span for span in whole if not any(_MID_WORD.match(self._plain, edge) for edge in span)]

    def _find_value(self, value: str | float) -> list[Span]:
        if not isinstance(value, str):
            return [span for number, span in self._numbers if number == value and self._inner.isdisjoint(span)]
        words = re.sub(r"(?i)^v(?=\d+\.\d)", "", _plain(value).strip())
        pattern = r"[\s*_`]+".join(re.escape(word.strip("*`") or word) for word in words.split())
        # The edges have regexes of their own, since `_LETTER` takes long to compile for each value.
        spans, search, place = [], re.compile(pattern, re.IGNORECASE).search, 0
        while words and (found := search(self._plain, place)):
            start, end = found.span()
            if words[0].isdecimal() and self._plain[start - 1 : start] in ("v", "V"):
                start -= 1
            is_whole = self._stands_alone(words, start, end) and self._inner_to_text.isdisjoint((start, end))
            spans += [(start, end)] * is_whole
            place = end if is_whole else found.start() + 1
        return spans

    def _stands_alone(self, words: str, start: int, end: int) -> bool:
        if words[0].isdecimal() and not re.compile(_UNSIGNED).match(self._plain, start):
            return False
        if re.match(_LETTER, words) and start and re.match(_LETTER, self._plain[start - 1]):
            return False
        # C is not in C++.
        goes_on = _LETTER if words[-1].isdigit() else rf"{_LETTER}|\+\+|#"
        return not (re.match(_LETTER, words[-1]) and re.match(goes_on, self._plain[end : end + 2]))


def _widened(quoted: list[Span], first: int, last: int) -> list[Span]:
    """Return those places of a quote that are at or beside a value, each widened to take it in."""
    low = bisect_left(quoted, first - _BESIDE, key=itemgetter(1))
    high = bisect_right(quoted, last + _BESIDE, key=itemgetter(0))
    return [(min(start, first), max(end, last)) for start, end in quoted[low:high]]


def is_id(value: str) -> bool:
    """Return whether a value is such as CVE-2024-1234 or B12."""
    return bool(re.fullmatch(r"(?i)(?!v\d)[a-z][\w:-]*\d[\w:-]*", value, re.ASCII))


def _plain(text: str) -> str:
    # A page of JSON has its line breaks escaped.
    return re.sub(r"\\[nrt]", "  ", unicodedata.normalize("NFC", text).translate(_PLAIN))


def _letters(text: str) -> str:
    return "".join(character.lower()[0] for character in text if character.isalnum())
