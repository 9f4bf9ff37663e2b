"""Limiting a search by site, source, date, path and a document's own fields."""

import warnings
from collections.abc import Iterable
from datetime import date
from fnmatch import fnmatchcase
from functools import cached_property

import tantivy
from tantivy import Occur, Query

from siftkit.keyword_writer import LABELS, field_term
from siftkit.matching import has_field
from siftkit.request import Request
from siftkit.urls import as_site

_CHOICES_SHOWN = 20


class Restrictions:
    """Makes the queries that a hit must also pass. A name or value that no document has is an error."""

    def __init__(self, schema: tantivy.Schema, searcher: tantivy.Searcher) -> None:
        self._schema, self._searcher = schema, searcher
        self._labels_found: set[tuple[str, str]] = set()

    def of(self, request: Request) -> list[Query]:
        """Return a query for each of the request's restrictions."""
        labels = zip(LABELS, (request.site, request.source), strict=True)
        clauses = [self._match_label(label, value) for label, value in labels if value is not None]
        if request.since or request.until:
            clauses.append(self._match_period(request.since or date.min, request.until or date.max))
        return clauses + [self._match_field(name, wanted) for name, wanted in request.fields.items()]

    def has_paths(self) -> bool:
        """Tell whether the index can be searched by path."""
        return self._has_fields and bool(self._paths)

    def _match_label(self, label: str, value: str) -> Query:
        spellings = (value, as_site(value) if label == "site" else value) if isinstance(value, str) else ()
        for spelling in spellings:
            query = Query.term_query(self._schema, label, spelling, index_option="basic")
            if (label, spelling) in self._labels_found or self._finds(query):
                self._labels_found.add((label, spelling))
                return query
        raise _unknown(label, value, self._terms(label, ""))

    def _match_period(self, first: date, last: date) -> Query:
        if not self._years:
            if not self._has_dates:
                raise ValueError("no document has a date, so leave out year, since and until")
            return self._match_days(first, last)
        # A table's column may be called "year", which the option of that name would otherwise hide.
        years = self._match_values("year", [year for year in self._years if first.year <= int(year) <= last.year])
        undated = Query.boolean_query([(Occur.Must, years), (Occur.MustNot, self._match_days(date.min, date.max))])
        return Query.boolean_query([(Occur.Should, self._match_days(first, last)), (Occur.Should, undated)])

    def _match_days(self, first: date, last: date) -> Query:
        return Query.range_query(self._schema, "day", tantivy.FieldType.Integer, first.toordinal(), last.toordinal())

    def _match_field(self, name: str, wanted: list[object]) -> Query:
        if not self._has_fields:
            raise ValueError(f"this index is too old to be searched by {name}; build it again, or use filter")
        for value in wanted:
            if not isinstance(value, str | int | float):
                raise TypeError(f"{name} must be a string, a number or a list; got {value!r:.80}. For more, use filter")
        values = choose_paths(wanted, self._paths) if name == "path" else wanted
        if self._finds(query := self._match_values(name, values)) or not wanted:
            return query
        if choices := self._values(name):
            raise _unknown(name, wanted[0] if len(wanted) == 1 else wanted, choices)
        names = {term.partition("\x1f")[0] for term, _ in self._searcher.terms_with_prefix("fields", "")}
        options = ", ".join([*sorted(names)[:_CHOICES_SHOWN], "site, source, year, since, until, limit, mode, index"])
        raise ValueError(f"{name!r} is not an option or a field to search by; choose from {options}, or use filter")

    def _match_values(self, name: str, values: Iterable[object]) -> Query:
        return Query.term_set_query(self._schema, "fields", [field_term(name, value) for value in values])

    def _values(self, name: str) -> list[str]:
        return self._terms("fields", field_term(name, ""))

    def _terms(self, field: str, start: str) -> list[str]:
        # Without a filter, the terms of files that an update has removed would be listed too.
        terms = self._searcher.terms_with_prefix(field, start, filter_query=Query.all_query())
        return [term.removeprefix(start) for term, _ in terms]

    @cached_property
    def _paths(self) -> list[str]:
        return self._values("path")

    @cached_property
    def _years(self) -> list[str]:
        return [year for year in self._values("year") if year.isdecimal()] if self._has_fields else []

    @cached_property
    def _has_fields(self) -> bool:
        return has_field(self._searcher, "fields")

    @cached_property
    def _has_dates(self) -> bool:
        return not self._searcher.num_docs or self._finds(self._match_days(date.min, date.max))

    def _finds(self, query: Query) -> bool:
        return bool(self._searcher.search(query, 1, count=False).hits)


def choose_paths(written: Iterable[object], paths: list[str]) -> list[str]:
    """Return the paths that a caller means. Warn of a name or glob that means none, and raise if all do."""
    meant = {name: _paths_like(name, paths) for name in map(str, written)}
    if paths and (unknown := [name for name in meant if not meant[name]]):
        if len(unknown) == len(meant):
            raise _unknown("path", unknown[0], paths)
        message = f"no file matches the path {', '.join(map(repr, unknown))}; the others were searched"
        warnings.warn(message, stacklevel=1)
    return [path for found in meant.values() for path in found]


def _paths_like(written: str, paths: list[str]) -> list[str]:
    """Return the paths that a file, a folder or a glob means: from the top if it can, and otherwise at any depth."""
    name = written.removeprefix("./").rstrip("/")
    if name in ("", "."):
        return paths
    # Taken literally first, since brackets are common in the names of files.
    if literal := [path for path in paths if f"{path}/".startswith(f"{name}/")]:
        return literal
    globs = {f"{glob}{below}" for glob in (name, name.replace("**/", "")) for below in ("", "/*")}
    for above in ("", "*/"):
        if found := [path for path in paths if any(fnmatchcase(path, above + glob) for glob in globs)]:
            return found
    return []


def _unknown(name: str, value: object, known: Iterable[str]) -> ValueError:
    choices = sorted(known)
    if name == "path" and len(choices) > _CHOICES_SHOWN:
        choices = sorted({"".join(path.partition("/")[:2]) for path in choices})
    shown = ", ".join(f"{choice!r:.80}" for choice in choices[:_CHOICES_SHOWN]) or "nothing, as no document has one"
    more = ", ..." if len(choices) > _CHOICES_SHOWN else ""
    return ValueError(f"unknown {name} {value!r:.200}; choose from {shown}{more}")
