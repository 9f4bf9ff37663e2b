"""Writing documents into a tantivy index."""

from collections.abc import Iterable
from datetime import date
from itertools import chain
from pathlib import Path

import tantivy
from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from siftkit.hits import Hit, as_values
from siftkit.passages import Passage
from siftkit.serial import to_json
from siftkit.terms import find_names, find_versioned, spaced_terms

# Raise this when a text gets other terms than before, so that an update reads every file again.
TERMS_VERSION = 3
LABELS = ("site", "source")
_NOT_FIELDS = {"url", "title", "text", "date", "score", "query", "partial", "record", "lines", "passage", *LABELS}

# The first is the least that tantivy accepts; a corpus that outgrows its heap spills into more segments.
_HEAP_IN_MEMORY, _HEAP_ON_DISK = 15_000_000, 200_000_000


def write_keywords(
    documents: Iterable[Hit],
    folder: Path | None,
    stem: str | None,
    first_row: int = 0,
    dropped: Iterable[range] = (),
    kept: Iterable[tuple[int, Hit]] = (),
) -> tantivy.Index:
    """Add the documents, as rows in the order given, to the index in a folder or a new one in memory.

    `kept` has the rows and documents to carry over from another index.
    """
    builder = tantivy.SchemaBuilder()
    # Terms are cut in Python, because keeping versions whole needs look-ahead, which tantivy's regexes lack.
    builder.add_text_field("terms", tokenizer_name="terms")
    builder.add_text_field("names", tokenizer_name="whitespace", index_option="freq")
    for label in LABELS:
        builder.add_text_field(label, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("fields", tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("day", fast=True)
    builder.add_integer_field("row", indexed=True, fast=True)
    builder.add_bytes_field("document", stored=True)
    # Only passages have these: their document's URL, and what else is needed to put it together.
    builder.add_text_field("part_of", tokenizer_name="raw", index_option="basic")
    builder.add_bytes_field("joint", stored=True)
    index = tantivy.Index(builder.build(), path=str(folder) if folder else None)
    index.config_reader(reload_policy="manual")
    index.register_tokenizer("terms", analyzer(stem))
    writer = index.writer(heap_size=_HEAP_ON_DISK if folder else _HEAP_IN_MEMORY, num_threads=1)
    try:
        for rows in filter(None, dropped):
            span = tantivy.Query.range_query(index.schema, "row", tantivy.FieldType.Integer, rows[0], rows[-1])
            writer.delete_documents_by_query(span)
        for row, document in chain(kept, enumerate(documents, start=first_row)):
            writer.add_document(_to_entry(row, document))
        writer.commit()
    finally:
        writer.wait_merging_threads()
    return index


def analyzer(stem: str | None, *, drop_stop_words: bool = False) -> TextAnalyzer:
    """Return what turns terms, joined by spaces, into what is indexed."""
    builder = TextAnalyzerBuilder(Tokenizer.whitespace())
    if stem is None:
        return builder.filter(Filter.ascii_fold()).build()
    try:
        if drop_stop_words:
            builder = builder.filter(Filter.stopword(stem))
        # Accents go last, since a stemmer reads them.
        return builder.filter(Filter.stemmer(stem)).filter(Filter.ascii_fold()).build()
    except (TypeError, ValueError):
        if drop_stop_words:  # A few languages have a stemmer and no list.
            return analyzer(stem)
        raise ValueError(f"stem must be a language such as 'english', or None; got {stem!r}") from None


def field_term(key: str, value: object) -> str:
    """Return the term that a document has for a value of one of its own fields."""
    return f"{key}\x1f{value if isinstance(value, str) else to_json(value)}"


def _to_entry(row: int, document: Hit) -> tantivy.Document:
    entry = tantivy.Document()
    entry.add_integer("row", row)
    entry.add_bytes("document", to_json(document).encode())
    if isinstance(document, Passage):
        entry.add_text("part_of", to_json(document["url"]))
        entry.add_bytes("joint", to_json([document.gap, document.document]).encode())
    # As separate values, so that a phrase cannot run from one into the next.
    parts = [document["title"], document["text"]]
    if isinstance(document.get("heading"), str):
        parts.append(document["heading"])
    for part in parts:
        entry.add_text("terms", spaced_terms(part))
        versions = [name for _, word, version in find_versioned(part) for name in (version, word + version)]
        if names := find_names(part) + versions:
            entry.add_text("names", " ".join(names))
    for label in LABELS:
        if document[label]:
            entry.add_text(label, document[label])
    for key in document.keys() - _NOT_FIELDS:
        for value in as_values(document[key]):
            if isinstance(value, str | int | float):
                # tantivy refuses the lone surrogates of a file name that is not UTF-8.
                entry.add_text("fields", field_term(key, value).encode(errors="replace").decode())
    if document["date"] is not None:
        # A checked document's date begins with its ISO day.
        entry.add_integer("day", date.fromisoformat(document["date"][:10]).toordinal())
    return entry
