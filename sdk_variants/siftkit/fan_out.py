"""The `fanout` primitive."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from siftkit import retrieval
from siftkit.concurrency import run_all, with_failures
from siftkit.default_index import choose_index
from siftkit.hits import Hit, as_values
from siftkit.templates import fill, placeholders
from siftkit.tracing import trace, untraced

Each = Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]]

_VARYING = ("site", "source", "year", "since", "until", "path")


def fanout(queries: Iterable[str], *, each: Each | None = None, **options: Any) -> list[Hit]:
    """Run several queries concurrently, each with the same `retrieve` options.

    `each={"app": [...], "year": [...]}` runs every combination, filling in "{app}" and setting options or fields.

    Returns:
        One flat list in query order, repeats included. Each hit also has its `query`.
    """
    texts = as_values(queries)
    if (isinstance(queries, str) and each is None) or not all(isinstance(text, str) for text in texts):
        raise TypeError(f"queries must be a list of strings (retrieve takes one); got {queries!r:.80}")
    shared: dict[str, Any] = {name: value for name, value in options.items() if name != "index"}
    # Chosen here, or each thread would build its own.
    index = choose_index(options.get("index"))
    # Rows may carry keys that mean nothing here, but each list in a dict is there to be searched by.
    fields = set(each).difference(*map(placeholders, texts)) if isinstance(each, Mapping) else set()
    jobs = list(product(texts, [{}] if each is None else _combinations(each, texts)))

    def search(job: tuple[str, dict[str, Any]]) -> list[Hit]:
        template, values = job
        query = template if each is None else fill(template, values)
        varied = {name: value for name, value in values.items() if name in _VARYING or name in fields}
        tags = {name: value for name, value in values.items() if name in varied or name in placeholders(template)}
        with untraced():
            hits = retrieval.retrieve(query, index=index, **shared | varied)
        for hit in hits:
            for name, value in tags.items():
                hit.setdefault(name, value)
            hit["query"] = query
        return hits

    outcomes = run_all("fanout", search, jobs, lambda job: job if job[1] else job[0])
    found = [outcome for outcome in outcomes if isinstance(outcome, list)]
    hits = [hit for hits in found for hit in hits]
    empty, full = found.count([]), sum(len(hits) == shared.get("limit", 10) for hits in found)
    notes = [f"{count} {note}" for count, note in ((empty, "empty"), (full, "at the limit")) if count]
    asked = "1 query" if len(jobs) == 1 else f"{len(jobs)} queries"
    trace("fanout", [texts], shared, with_failures(", ".join((asked, *notes)), outcomes), len(hits))
    return hits


def _combinations(each: Each, templates: list[str]) -> list[dict[str, Any]]:
    used = {name for template in templates for name in placeholders(template)}
    if isinstance(each, Mapping):
        for name, values in each.items():
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise TypeError(f"each[{name!r}] must be a list; got {values!r}")
        rows = [dict(zip(each, values, strict=True)) for values in product(*each.values())]
    else:
        listed = list(each) if isinstance(each, Iterable) else [each]
        if not all(isinstance(row, Mapping) for row in listed):
            raise TypeError(f"each must be a dict of lists, or a list of dicts; got {each!r:.80}")
        rows = [dict(row) for row in listed]
        # Other keys may ride along, such as the count of `aggregate`, but rows with nothing else are a mistake.
        if any(rows) and not any(name in used or name in _VARYING for row in rows for name in row):
            raise ValueError(f"each has {rows[0]!r:.80}, but no key is a query's {{placeholder}} or one of {_VARYING}")
    if missing := sorted(name for name in used if rows and not any(name in row for row in rows)):
        raise ValueError(f"a query has {{{missing[0]}}}, but each has no {missing[0]!r}")
    return rows
