"""BM25 search over a tantivy index, which also holds the documents."""

import json
import re
import warnings
from typing import cast

import tantivy
from tantivy import DocAddress, Occur, Query

from siftkit.hits import Hit
from siftkit.matching import Matcher
from siftkit.passages import Passage
from siftkit.queries import Word, find_operator, is_question, split_words
from siftkit.request import Request
from siftkit.restrictions import Restrictions
from siftkit.serial import to_json

_SPARE_FOR_TIES = 10
_MOST_JOINED, _SPELLINGS_SEEN = 5, 10
# Past `search`, the index and `retrieve`.
_CALLER = 4


class Keywords:
    """Searches what `write_keywords` wrote."""

    def __init__(self, index: tantivy.Index, stem: str | None) -> None:
        index.config_reader(reload_policy="manual")
        self.stem = stem
        self._schema = index.schema
        self._searcher = index.searcher()
        self._matcher = Matcher(self._schema, self._searcher, stem)
        self._restrictions = Restrictions(self._schema, self._searcher)

    def __len__(self) -> int:
        return self._searcher.num_docs

    def search(self, request: Request, limit: int) -> list[Hit]:
        """Return the best hits in the modes that need no embeddings."""
        query, auto = request.query, request.mode == "auto"
        if request.mode != "any" and (operator := find_operator(query)):
            instead = "for alternatives use fanout or mode='any', and to narrow use site= or filter"
            message = f"queries have no operators, so {operator!r} is searched as words; {instead}"
            warnings.warn(message, stacklevel=_CALLER)
        if query.strip("* ") and not any(map(str.isalnum, query)):
            warnings.warn(f"punctuation alone is not searched, so {query!r} matches everything", stacklevel=_CALLER)
        # A caller who asks for every hit wants a set, which loose matching would swell to most of the index.
        if auto and request.limit is None and is_question(query):
            message = "with limit=None every word of a question must match; give a limit, or pass mode='any'"
            warnings.warn(message, stacklevel=_CALLER)
        if not auto or request.limit is None:
            return self._hits(self.rank(request, limit) or self._rank_joined(request, limit))
        if is_question(query):
            found = self._rank(self._matcher.question(query), request, limit)
            if limit and not found and (exact := [" ".join(word.terms) for word in split_words(query) if word.exact]):
                message = f"the question's hits must have one of {exact}, and none does; mode='any' does not need them"
                warnings.warn(message, stacklevel=_CALLER)
            return self._hits(found)
        found = self.rank(request, limit) or self._rank_joined(request, limit)
        if found or (nearest := self._matcher.nearest(query)) is None:
            return self._hits(found)
        if found := self._rank(nearest, request, limit):
            message = "nothing has every word, so the nearest hits are given, with partial=True; mode='all' gives none"
            warnings.warn(message, stacklevel=_CALLER)
        return [{**hit, "partial": True} for hit in self._hits(found)]

    def rank(self, request: Request, limit: int) -> list[tuple[float, DocAddress]]:
        """Return the score and address of the best matches, with ties in the order of their rows."""
        match = self._matcher.every_word if request.mode in ("auto", "all") else self._matcher.any_word
        return self._rank(match(request.query), request, limit)

    def has_paths(self) -> bool:
        """Tell whether the index can be searched by path."""
        return self._restrictions.has_paths()

    def camel_names(self, query: str) -> list[list[str]]:
        """Return the runs of a query's words that are together only as one name, such as maxRetryCount."""
        words = [word.terms[0] if not word.terms[1:] else " " for word in split_words(query)]
        runs = (words[at : at + size] for size in range(_MOST_JOINED, 1, -1) for at in range(len(words) - size + 1))
        return [run for run in runs if "".join(run).isalnum() and self._is_only_a_name(run)]

    def _is_only_a_name(self, run: list[str]) -> bool:
        def first(query: str, limit: int) -> list[tuple[float, DocAddress]]:
            return self._searcher.search(self._matcher.every_word(query) or Query.empty_query(), limit, False).hits

        # "no table" is not "notable".
        spelling = "".join([f"(?i:{run[0]})", *(f"(?=[A-Z])(?i:{word})" for word in run[1:])])
        texts = (f"{hit['title']} {hit['text']}" for hit in self._hits(first("".join(run), _SPELLINGS_SEEN)))
        spelt = (found[0] for text in texts for found in re.finditer(spelling, text))
        return any(not name.isupper() for name in spelt) and not first(" ".join(run), 1)

    def _rank_joined(self, request: Request, limit: int) -> list[tuple[float, DocAddress]]:
        """Rank for a query that found nothing, with the words of each name in it joined."""
        query = request.query
        for run in self.camel_names(query):
            query = re.sub(r"(?i)\b" + r"\s+".join(run) + r"\b", "".join(run), query)
        return self.rank(request._replace(query=query), limit) if query != request.query else []

    def search_words(self, words: list[Word], request: Request, limit: int) -> list[tuple[int, Hit]]:
        """Return the row and hit of the best matches for any of these words, which take the place of the query."""
        query = self._matcher.any_of(words)
        found = self._rank(query, request, min(limit, len(self)) if query else 0)
        return list(zip(self.rows(found), self._hits(found), strict=True))

    def in_rows(self, first: int, last: int) -> list[Hit]:
        """Return the documents or passages from one row to another."""
        query = Query.range_query(self._schema, "row", tantivy.FieldType.Integer, first, last)
        found = self._searcher.search(query, last - first + 1, False, "row", order=tantivy.Order.Asc).hits
        return [self.hit(address, 0.0) for _, address in found]

    def count(self, word: Word) -> int:
        """Return how many documents have a word, in any form."""
        query = self._matcher.any_of([word]) or Query.empty_query()
        # tantivy's type stubs leave this attribute out.
        return cast("int", self._searcher.search(query, 1).count)  # type: ignore[attr-defined]

    def _hits(self, matches: list[tuple[float, DocAddress]]) -> list[Hit]:
        return [self.hit(address, score) for score, address in matches]

    def _rank(self, words: Query | None, request: Request, limit: int) -> list[tuple[float, DocAddress]]:
        restrictions = self._restrictions.of(request)
        if limit == 0:
            return []
        if words is None:
            found = self._searcher.search(_all_of(restrictions), limit, False, "row", order=tantivy.Order.Asc).hits
            return [(0.0, address) for _, address in found]
        # Restrictions score zero, so that a hit's score does not depend on them.
        query = _all_of([words, *(Query.const_score_query(clause, 0.0) for clause in restrictions)])
        # tantivy breaks ties by segment, whose order varies, so fetch every hit that ties at the cut.
        wanted = limit + _SPARE_FOR_TIES
        found = self._searcher.search(query, wanted, count=False).hits
        while len(found) == wanted and found[-1][0] == found[limit - 1][0]:
            wanted *= 8
            found = self._searcher.search(query, wanted, count=False).hits
        # Reading rows is dear beside a quick search, so it is done only if there is a tie to break.
        leaders = [score for score, _ in found[: limit + 1]]
        if len(set(leaders)) < len(leaders):
            by_row = sorted(zip(self.rows(found), found, strict=True), key=lambda pair: (-pair[1][0], pair[0]))
            found = [match for _, match in by_row]
        return found[:limit]

    def rows(self, matches: list[tuple[float, DocAddress]]) -> list[int]:
        """Return the row of each match."""
        return cast("list[int]", self._searcher.fast_field_values("row", [address for _, address in matches]))

    def allowed_rows(self, request: Request) -> list[int] | None:
        """Return the rows that pass the request's restrictions, or None if it has none."""
        if not self._restrictions.of(request):
            return None
        return self.rows(self.rank(request._replace(query=""), len(self)))

    def address(self, row: int) -> DocAddress:
        """Return where a row is stored."""
        return self._searcher.search(Query.term_query(self._schema, "row", row), 1, count=False).hits[0][1]

    def hit(self, address: DocAddress, score: float) -> Hit:
        """Return a new copy of a document, with its score."""
        hit: Hit = json.loads(self._searcher.doc(address)["document"][0].decode())
        # A document that was once a hit has that search's tags, which are not its own.
        if "score" in hit:
            hit.pop("query", None)
            hit.pop("partial", None)
        hit["score"] = score
        return hit

    def stored(self, address: DocAddress) -> Hit:
        """Return a document or passage as it was written."""
        stored = self._searcher.doc(address)
        document: Hit = json.loads(stored["document"][0])
        if not stored["joint"]:
            return document
        passage = Passage(document)
        passage.gap, passage.document = json.loads(stored["joint"][0])
        return passage

    def parts(self, url: str) -> list[Passage]:
        """Return the passages of the documents with this URL, in order."""
        query = Query.term_query(self._schema, "part_of", to_json(url), index_option="basic")
        most = self._searcher.doc_freq("part_of", to_json(url)) or 1
        found = self._searcher.search(query, most, False, "row", order=tantivy.Order.Asc).hits
        return [cast("Passage", self.stored(address)) for _, address in found]


def _all_of(clauses: list[Query]) -> Query:
    if len(clauses) > 1:
        return Query.boolean_query([(Occur.Must, clause) for clause in clauses])
    return clauses[0] if clauses else Query.all_query()
