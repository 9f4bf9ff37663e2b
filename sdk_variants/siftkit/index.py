"""The BM25 back end: a tantivy index held in memory."""

import functools
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import tantivy
from tantivy import Occur, Query

from siftkit.documents import complete, read_jsonl
from siftkit.hits import Hit
from siftkit.request import Request, parse_date
from siftkit.terms import split_phrases, split_terms

GENERATED_CORPUS = Path(__file__).parent / "data" / "generated_advisories.jsonl"

_LABELS = ("site", "source")
_CHOICES_SHOWN = 20
# The least that tantivy accepts; a larger corpus spills into more segments.
_WRITER_HEAP_BYTES = 15_000_000


class Index:
    """An in-memory index of your own documents: dicts with url and text, or a JSONL path."""

    def __init__(self, documents: Iterable[Mapping[str, Any]] | str | Path) -> None:
        if isinstance(documents, str | Path):
            self._documents = list(read_jsonl(Path(documents)))
        else:
            self._documents = [complete(document) for document in documents]
        self._choices = {
            label: {str(document[label]) for document in self._documents if document[label]} for label in _LABELS
        }
        self._schema = _build_schema()
        self._searcher = _build_searcher(self._schema, self._documents)

    def __len__(self) -> int:
        return len(self._documents)

    def _search(self, request: Request) -> list[Hit]:
        """The back end of `retrieve`, and private to the package so that users have one way to search."""
        clauses = [self._match_phrase(phrase) for phrase in split_phrases(request.query)]
        # Restrictions score zero, so that a hit's score does not depend on them.
        clauses += [Query.const_score_query(clause, 0.0) for clause in self._restrictions(request)]
        query = Query.boolean_query([(Occur.Must, clause) for clause in clauses])
        limit = len(self) if request.limit is None else min(request.limit, len(self))
        return [{**self._documents[row], "score": score} for score, row in self._rank(query, limit)]

    def _match_phrase(self, terms: list[str]) -> Query:
        if len(terms) == 1:
            return Query.term_query(self._schema, "terms", terms[0])
        return Query.phrase_query(self._schema, "terms", [*terms])

    def _restrictions(self, request: Request) -> list[Query]:
        # A boolean query with no clauses matches nothing, and an empty search must match everything.
        clauses = [Query.all_query()]
        for label, value in zip(_LABELS, (request.site, request.source), strict=True):
            if value is not None:
                clauses.append(self._match_label(label, value))
        if request.since or request.until:
            first, last = (request.since or date.min).toordinal(), (request.until or date.max).toordinal()
            clauses.append(Query.range_query(self._schema, "day", tantivy.FieldType.Integer, first, last))
        return clauses

    def _match_label(self, label: str, value: str) -> Query:
        if not isinstance(value, str) or value not in self._choices[label]:
            choices = sorted(self._choices[label])
            shown = ", ".join(map(repr, choices[:_CHOICES_SHOWN])) or "nothing, as no document has one"
            more = ", ..." if len(choices) > _CHOICES_SHOWN else ""
            raise ValueError(f"unknown {label} {value!r}; choose from {shown}{more}")
        return Query.term_query(self._schema, label, value)

    def _rank(self, query: Query, limit: int) -> list[tuple[float, int]]:
        """Return the best (score, row) pairs, with ties in the order that the documents were given."""
        if limit == 0:
            return []
        # tantivy breaks ties by segment, whose order varies, so fetch every hit that ties at the cut.
        wanted = limit + 1
        found = self._searcher.search(query, wanted, count=False).hits
        while len(found) == wanted and found[-1][0] == found[limit - 1][0]:
            wanted *= 4
            found = self._searcher.search(query, wanted, count=False).hits
        ranked = [(score, self._searcher.doc(address)["row"][0]) for score, address in found]
        return sorted(ranked, key=lambda pair: (-pair[0], pair[1]))[:limit]


@functools.cache
def default_index() -> Index:
    """Return the index of the generated advisories, built on first use."""
    return Index(GENERATED_CORPUS)


def _build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    # Terms are cut in Python, because keeping versions whole needs look-ahead, which tantivy's regexes lack.
    builder.add_text_field("terms", tokenizer_name="whitespace")
    for label in _LABELS:
        builder.add_text_field(label, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("day", indexed=True, fast=True)
    builder.add_integer_field("row", stored=True)
    return builder.build()


def _build_searcher(schema: tantivy.Schema, documents: list[Hit]) -> tantivy.Searcher:
    index = tantivy.Index(schema)
    index.config_reader(reload_policy="manual")
    writer = index.writer(heap_size=_WRITER_HEAP_BYTES, num_threads=1)
    for row, document in enumerate(documents):
        writer.add_document(_to_entry(row, document))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index.searcher()


def _to_entry(row: int, document: Hit) -> tantivy.Document:
    entry = tantivy.Document()
    entry.add_integer("row", row)
    # As two values, so that a phrase cannot run from the title into the text.
    for part in (document["title"] or "", document["text"]):
        entry.add_text("terms", " ".join(split_terms(part)))
    for label in _LABELS:
        if document[label]:
            entry.add_text(label, str(document[label]))
    if document["date"] is not None:
        entry.add_integer("day", parse_date("date", document["date"]).toordinal())
    return entry
