"""What `find`, `grep` and `read` return, and how it is printed."""

from collections import Counter
from collections.abc import Iterable, Iterator

from siftkit.hits import Hit
from siftkit.rendering import one_line, place_of
from siftkit.terms import split_terms

_LONGEST_HEADING, _FILES_NAMED = 70, 10


class Excerpts(list[Hit]):
    """A list of hits that prints as a short report."""

    def __init__(self, hits: Iterable[Hit], report: Iterable[str]) -> None:
        super().__init__(hits)
        self._report = "\n".join(map(one_line, report))

    def __repr__(self) -> str:
        return self._report


def describe(hits: Iterable[Hit], dated: set[str]) -> Iterator[str]:
    """Yield a line for each hit, without what the lines before have said. `dated` has the dates already given."""
    last: Hit = {}
    for hit in hits:
        parts = [place_of(hit)]
        if (hit["path"], hit["heading"]) != (last.get("path"), last.get("heading")) and (heading := _heading(hit)):
            parts.append(f"[{heading}]")
        dating = f"{hit['path']} {hit['date']}"
        if hit["date"] and dating not in dated and hit["date"] not in f"{parts[-1]} {hit['text']}":
            parts.append(f"({hit['date']})")
        if hit["name"] and hit["name"] not in hit["text"].replace("`", ""):
            parts.append(f"{hit['name']}:")
        yield " ".join([*parts, hit["text"], *([f"(also {', '.join(hit['also'])})"] if hit.get("also") else [])])
        dated.add(dating)
        last = hit


def left_out(hits: list[Hit]) -> str:
    """Say how many hits were not printed, and where they are."""
    counts = Counter(hit["path"] for hit in hits)
    files = [f"{path} {count}" for path, count in counts.most_common(_FILES_NAMED)] + ["..."] * (
        len(counts) > _FILES_NAMED
    )
    return f"{len(hits)} not shown, so raise limit or narrow path: {', '.join(files)}"


def _heading(hit: Hit) -> str:
    """Return the innermost heading, or two if no name says more, but for any that the line says already."""
    said, kept = set(split_terms(hit["path"])), []
    *outer, innermost = str(hit["heading"] or "").split(" > ")
    for heading in [innermost] if hit["name"] else [innermost, *outer[-1:]]:
        is_title = heading != innermost and split_terms(heading)[:2] == split_terms(hit["title"])[:2]
        if not is_title and not hit["text"].startswith(heading) and not said.issuperset(terms := split_terms(heading)):
            kept.append(heading[:_LONGEST_HEADING])
            said.update(terms)
    return " > ".join(reversed(kept))
