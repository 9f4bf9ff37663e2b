"""Choosing the passage of a page that is most about a query."""

import functools
import re
from collections import Counter

from siftkit.keyword_writer import analyzer
from siftkit.queries import QUESTION_WORDS, split_words
from siftkit.terms import HAN, HIRAGANA, KATAKANA, THAI, find_versioned, locate_terms

# A hit does not say how its index was stemmed, so in any language words that start alike may be what matched.
_SHARED_START = 5
_ROOM_FOR_A_WORD = 30
_SLIGHT, _ALIKE, _SAME, _EXACT = 0.05, 0.5, 1.0, 3.0
# The dots that lead to a page number in a table of contents are a token each.
LEADER = re.compile(r"(?: ?\.){6,}")
_LETTER = rf"[^\W{HAN}{HIRAGANA}{KATAKANA}{THAI}]"
# Best first: at a space, outside a word, id or version, and outside a word.
_EDGES = (r"(?<=\s)|(?=\s)", rf"(?<!{_LETTER})(?<!\w[-.])|(?!{_LETTER}|[-.]\w)", rf"(?<!{_LETTER})|(?!{_LETTER})")
_FURTHEST_EDGE = 60


def snippet(text: str, query: str, size: int) -> str:
    """Return about `size` characters: those with the most of the query's rarer terms, or else the first."""
    text = LEADER.sub(" ...", " ".join(text.split()))
    if len(text) <= size:
        return text
    lead = size // 8
    match = _best_place(text, query, size, lead)
    start = max(0, min(match - lead, len(text) - size))
    end = start + size
    if start > 0:
        start = word_edge(text, range(start, min(match, start + _FURTHEST_EDGE) + 1))
    if end < len(text):
        end = word_edge(text, range(end, max(match, end - _FURTHEST_EDGE), -1))
    return f"{'... ' if start else ''}{text[start:end].strip()}{' ...' if end < len(text) else ''}"


def word_edge(text: str, places: range) -> int:
    """Return the first of these places that is between words, since 8.7.10 cut short would read as another version."""
    edges = (place for edge in map(re.compile, _EDGES) for place in places if edge.match(text, place))
    return next(edges, places.start)


def _best_place(text: str, query: str, size: int, lead: int) -> int:
    """Return where the first match of the best stretch is."""
    found, weights = _matches(text, query)
    best, start, end = 0.0, 0, 0
    window: Counter[str] = Counter()
    for place, term in found:
        while end < len(found) and found[end][0] < place + size - lead - max(lead, _ROOM_FOR_A_WORD):
            window[found[end][1]] += 1
            end += 1
        if (score := sum(weight for name, weight in weights.items() if window[name])) > best:
            best, start = score, place
        window[term] -= 1
    return start


# `render` asks again for each size that it tries.
@functools.lru_cache(maxsize=64)
def _matches(text: str, query: str) -> tuple[list[tuple[int, str]], dict[str, float]]:
    """Return the place of everything in the text that the query asks for, and what each kind is worth."""
    if not (words := split_words(query)):
        return [], {}
    located, names = locate_terms(text)
    located += [(place, term) for place, *parts in find_versioned(text) for term in parts]
    terms = [term for _, term in located]
    stems, telling = analyzer("english"), analyzer("english", drop_stop_words=True)
    roots = {term: _root("".join(stems.analyze(term))) for term in set(terms)}
    found: list[tuple[int, str]] = []
    weights: dict[str, float] = {}

    def add(kind: str, worth: float, places: list[int]) -> None:
        if places and kind not in weights:
            found.extend((place, kind) for place in places)
            weights[kind] = worth * (1 + 1 / len(places))

    for word in words:
        for name in word.names:
            add(f"name {name}", _EXACT, [place for place, other in names if other == name])
        for run in (word.terms, *word.pieces):
            slight = len(run) == 1 and (run[0] in QUESTION_WORDS or not telling.analyze(run[0]))
            starts = [at for at, term in enumerate(terms) if term == run[0] and terms[at : at + len(run)] == run]
            worth = _EXACT if word.exact else _SLIGHT if slight else _SAME
            add(f"run {run}", worth, [located[at][0] for at in starts])
        for term in word.terms:
            if term not in QUESTION_WORDS and (stem := telling.analyze(term)):
                root = _root(stem[0])
                add(f"root {root}", _ALIKE, [place for place, other in located if roots[other] == root])
    return sorted(found), weights


def _root(stem: str) -> str:
    return stem[:_SHARED_START] if stem.isalpha() else stem
