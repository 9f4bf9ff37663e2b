"""The `find` primitive: the index ranks passages, and of those the few sentences with most of a query are shown."""

import math
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from siftkit.default_index import IndexChoice
from siftkit.hits import Hit, as_values
from siftkit.keyword_writer import analyzer
from siftkit.keywords import Keywords
from siftkit.lookup.excerpts import Excerpts, describe
from siftkit.lookup.outline import OPENING_PASSAGES, Entry, Outline
from siftkit.lookup.scope import Paths, Scope, path_of, version_order
from siftkit.queries import QUESTION_WORDS, Word, find_compounds, split_words
from siftkit.rendering import place_of
from siftkit.request import check_width
from siftkit.similarity import jaccard
from siftkit.snippets import snippet
from siftkit.terms import find_versioned, spaced_terms, split_terms
from siftkit.tracing import given, trace

_PASSAGES, _NEIGHBOURS = 60, 2
# In characters: an ordinary sentence, beyond which words come together by chance.
_SENTENCE = 200
# What counts beside the rarity of a place's words: two of them in a row, those in its title, and its passage's score.
_PAIR, _TITLE, _PASSAGE = 0.3, 0.7, 0.3
# Shares of the best score below which a place is noise, and of the words above which it is a copy.
_WEAK, _COPY = 0.7, 0.75
_FEW, _DEFAULTS = 3, 2
_FULL_STOP = re.compile(r"[^\W\d]\W?[.!?。](?!\S)")
_DEFAULT = re.compile(r"\bdefault(?:s to| value| is|:| -?\d)|\bby default|^default\b", re.IGNORECASE)
_LANGUAGE = re.compile(r"(?<![^/])[a-z]{2}(?:[-_][a-zA-Z]{2})?/")


def find(*queries: str, index: IndexChoice = None, path: Paths = None, limit: int = 3, width: int = 400) -> Excerpts:
    """Find the few best places for each query, cut to the part that answers it. Print the result.

    Args:
        *queries: Each has the likely words and names for one fact. They need not all match.
        index: An Index, or a saved one's path.
        path: Only this file, folder or glob, or a list of them.
        limit: Most places for a query. Up to 3, those far weaker than the best are dropped.
        width: About how many characters to show of the best place; the others get half.

    Returns:
        Dicts with query, path, page, lines, heading, name (of the entry), text and date (its file's own).
    """
    asked = [query for each in queries for query in as_values(each)]
    if not asked or not all(isinstance(query, str) for query in asked):
        raise TypeError(f"give one or more queries as strings, then index=...; got {queries!r:.80}")
    if not isinstance(limit, int) or limit < 1:
        raise ValueError(f"limit must be an int of 1 or more, and for every match use grep; got {limit!r}")
    check_width(width)
    scope = Scope(index, path)
    keywords = scope.keywords
    hits: list[Hit] = []
    report: list[str] = []
    dated: set[str] = set()
    for number, text in enumerate(asked, start=1):
        query = _Query(text, keywords)
        passages = scope.best(query.words, max(_PASSAGES, 4 * limit))
        places = [place for row, hit in passages for place in _places(query, hit, _surroundings(hit, row, keywords))]
        found = _choose(query, _ranked(places), limit, width)
        hits.extend(found)
        absent = f" (nowhere in the index: {', '.join(query.absent)})" if query.absent else ""
        report.extend([f"## {number}{absent}", *(describe(found, dated) if found else ["no match"])])
    trace("find", asked, given(path=path), f"{len(asked)} queries", len(hits))
    return Excerpts(hits, report)


class _Query:
    """A query's words, names and pairs of words, each weighed by how rare it is in the index."""

    def __init__(self, text: str, keywords: Keywords) -> None:
        self.text = text
        language = keywords.stem or "english"
        self._stems, telling = analyzer(language), analyzer(language, drop_stop_words=True)
        written = split_words(text)
        terms = [run for word in written for run in word.pieces or [[term] for term in word.terms]]
        single = [run for run in terms if run[1:] or (run[0] not in QUESTION_WORDS and telling.analyze(run[0]))]
        names = [
            word for word in (*written, *find_compounds(text)) if not word.pieces and (word.terms[1:] or word.names)
        ]
        joined = keywords.camel_names(text)
        names += [Word(["".join(run)]) for run in joined]
        self.words = list({str(word.terms): word for word in (*map(Word, single or terms), *names)}.values())
        counts = [keywords.count(word) for word in self.words]
        self.absent = [
            " ".join(word.names or word.terms)
            for word, count in zip(self.words, counts, strict=True)
            if word.exact and not count
        ]
        self._weights = {
            self._key(" ".join(word.terms)): math.log(1 + len(keywords) / count)
            for word, count in zip(self.words, counts, strict=True)
            if count
        }
        # A name stands for each of its words too.
        for run in joined:
            self._weights[self._key("".join(run))] += sum(self._weights.get(self._key(word), 0) for word in run)
        self.rarest = max(self._weights, key=self._weights.__getitem__, default="")
        for one, other in pairwise(self._key(" ".join(run)) for run in terms):
            weight = min(self._weights.get(one, 0), self._weights.get(other, 0))
            self._weights.setdefault(one + other[1:], _PAIR * weight)

    def within(self, text: str) -> set[str]:
        """Return the parts of the query that a text has."""
        parted = (f"{word} {version}" for _, word, version in find_versioned(text))
        stems = self._key(" ".join([spaced_terms(text), *parted]))
        return {part for part in self._weights if part in stems}

    def worth(self, parts: set[str]) -> float:
        return math.fsum(self._weights[part] for part in parts)

    def in_title(self, title: str) -> float:
        """Return how much of the query a title has, less for each word that the query lacks."""
        stems = self._key(spaced_terms(re.split(r"[(=<]", title)[0])).split()
        asked = sum(f" {stem} " in self._weights for stem in stems)
        return self.worth(self.within(title)) * asked / len(stems) if asked else 0.0

    def _key(self, terms: str) -> str:
        return f" {' '.join(self._stems.analyze(terms))} "


class _Sentence(NamedTuple):
    start: int
    end: int
    opens_block: bool
    has: set[str]


class _Place(NamedTuple):
    """A sentence or two that may answer a query."""

    score: float
    path: str
    outline: Outline
    entry: Entry
    sentences: list[_Sentence]
    # Whether the query asks for the entry by its name or heading.
    by_title: bool


def _surroundings(passage: Hit, row: int, keywords: Keywords) -> Outline:
    """Outline a passage with its neighbours, in which its first entry may start and its last may end."""
    if not isinstance(number := passage.get("passage"), int):
        return Outline([passage])
    first = row - number

    def own(low: int, high: int) -> list[Hit]:
        near = enumerate(keywords.in_rows(max(low, 0), max(high, 0)), start=max(low, 0) - first)
        return [each for place, each in near if each["url"] == passage["url"] and each.get("passage") == place]

    return Outline(own(max(first, row - _NEIGHBOURS), row + _NEIGHBOURS), own(first, first + OPENING_PASSAGES - 1))


def _places(query: _Query, passage: Hit, outline: Outline) -> Iterator[_Place]:
    """Yield the best place in each entry of a passage."""
    heading = str(passage.get("heading") or passage["title"]).rpartition(" > ")[2]
    start, end = outline.span_of(passage)
    while start < end:
        entry = outline.entry_at(start)
        sentences = _sentences(query, outline, start, min(end, entry.end))
        start = entry.end + 1
        titled = query.within(f"{entry.name} {heading}")
        runs = [[one] for one in sentences] + [[one, two] for one, two in pairwise(sentences) if not two.opens_block]
        worths = [_worth(query, run, titled) for run in runs]
        if worth := max(worths, default=0):
            title = max(query.in_title(entry.name), query.in_title(heading))
            score = worth + _TITLE * title + _PASSAGE * passage["score"]
            # Contents and indexes name everything and say nothing.
            if not _FULL_STOP.search(outline.text, entry.start, entry.end):
                score *= _WEAK
            yield _Place(
                score,
                path_of(passage),
                outline,
                entry,
                runs[worths.index(worth)],
                by_title=title > worth / 4 or query.rarest in titled,
            )


def _worth(query: _Query, run: list[_Sentence], titled: set[str]) -> float:
    length = max(1, (run[-1].end - run[0].start) / _SENTENCE)
    return query.worth(titled.union(*(sentence.has for sentence in run))) / math.pow(length, 0.2)


def _ranked(places: list[_Place]) -> list[_Place]:
    """Sort places, best first, without those in a translation whose English page does about as well."""
    ranked = sorted(places, key=lambda place: -place.score)
    best = {place.path: place.score for place in reversed(ranked)}
    originals = (_LANGUAGE.sub("en/", place.path, count=1) for place in ranked)
    return [
        place
        for place, original in zip(ranked, originals, strict=True)
        if original == place.path or best.get(original, 0) < _WEAK * place.score
    ]


def _sentences(query: _Query, outline: Outline, start: int, end: int) -> list[_Sentence]:
    return [_Sentence(*span, query.within(outline.text[span[0] : span[1]])) for span in outline.sentences(start, end)]


def _choose(query: _Query, places: list[_Place], limit: int, width: int) -> list[Hit]:
    """Return the best places as hits, one for each entry, with the places of its copies as `also`."""
    chosen: list[tuple[set[str], Hit]] = []
    seen = set()
    for place in places:
        if limit <= _FEW and place.score < _WEAK * places[0].score:
            break
        start, end = place.sentences[0].start, place.sentences[-1].end
        hit = place.outline.cite(start, end, "")
        if (key := (hit["url"], hit["heading"], hit["name"] or hit.get("passage"))) in seen:
            continue
        seen.add(key)
        # A summary may open with the same words as the full entry, and is no copy of it.
        words = set(split_terms(place.outline.quote(*(place.entry[:2] if place.by_title else (start, end)))))
        copied = (first for other, first in chosen if first["path"] != hit["path"] and jaccard(words, other) > _COPY)
        if first := next(copied, None):
            copies = {*first["also"], place_of(hit | {"lines": None})}
            first["also"] = sorted(copies, key=version_order)
        elif len(chosen) < limit:
            hit = _excerpt(query, place, width // 2 if chosen else width)
            chosen.append((words, hit | {"score": place.score, "query": query.text, "also": []}))
    return [hit for _, hit in chosen]


def _excerpt(query: _Query, place: _Place, width: int) -> Hit:
    """Cite a place with as many sentences of its entry as fit."""
    outline, entry, best = place.outline, place.entry, place.sentences[0]
    sentences = _sentences(query, outline, entry.start, entry.end)
    # Such a line leads in to the next entry, and would be misread as part of this one.
    if sentences[-1].start > place.sentences[-1].start and outline.text[entry.end - 1] == ":":
        sentences.pop()
    # The hit's place has the heading already.
    heading = str(outline.passage_at(best.start).get("heading")).rpartition(" > ")[2]
    if sentences[0].end <= best.start and split_terms(outline.quote(*sentences[0][:2])) == split_terms(heading):
        sentences.pop(0)
    needed, wanted = _priorities(place, sentences)
    kept: dict[int, str] = {}
    for number in (*needed, *wanted):
        if number in needed or sum(map(len, kept.values())) < width:
            kept[number] = snippet(outline.quote(*sentences[number][:2]), query.text, max(width, 2 * _SENTENCE))
    order = sorted(kept)
    parts = [f"... {kept[each]}" if each > order[0] and each - 1 not in kept else kept[each] for each in order]
    if order[-1] + 1 < len(sentences) and (entry.name or place.by_title):
        parts.append("...")
    hit = outline.cite(best.start, best.end, " ".join(parts).replace("... ...", "..."))
    return hit | {"lines": outline.cite(sentences[order[0]].start, sentences[order[-1]].end, "")["lines"]}


def _priorities(place: _Place, sentences: list[_Sentence]) -> tuple[list[int], list[int]]:
    """Return which of an entry's sentences must be shown, and which may be, the most useful first."""
    every = list(range(len(sentences)))
    first, last = place.sentences[0].start, place.sentences[-1].end
    needed = [number for number in every if sentences[number].end > first and sentences[number].start < last]
    defaults = (each for each in every if _DEFAULT.search(place.outline.quote(*sentences[each][:2])))
    default = list(islice(defaults, _DEFAULTS if place.entry.name else 0))
    if place.by_title:
        # An entry often ends with its default, or the version that brought it.
        ending = every[-1:] if place.entry.name and sentences[-1].end - sentences[-1].start < _SENTENCE else []
        return needed + default + ending, every
    low, high = place.outline.block_around(first, last)
    block = [number for number in every if low <= sentences[number].start < high]
    after, before = [each for each in block if each > needed[-1]], [each for each in block if each < needed[0]]
    # The opening of an entry or a short file says what it is about, and the end of a paragraph has its reference.
    opening = every[:2] if place.entry.name or len(place.outline.passages) == 1 else []
    return needed + default, [
        *opening,
        *block[-1:],
        *after,
        *reversed(before),
        *(every[needed[-1] :] if place.entry.name else []),
    ]
