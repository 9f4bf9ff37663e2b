"""What `retrieve` asks of a back end, once the caller's arguments are checked."""

from datetime import MAXYEAR, date
from typing import Literal, NamedTuple, get_args

from siftkit.dates import parse_date
from siftkit.hits import Hit, as_values

Mode = Literal["auto", "all", "any", "dense", "hybrid"]

_MODES = get_args(Mode)
# So that 24 is refused, and does not just find nothing.
_FIRST_YEAR = 1000


class Request(NamedTuple):
    """A search. None means no restriction, and both dates are inclusive."""

    query: str
    site: str | None
    source: str | None
    since: date | None
    until: date | None
    limit: int | None
    mode: Mode
    # The values wanted of `path` and of a document's own fields.
    fields: dict[str, list[object]]


class Searchable:
    """What `index=` takes: an `Index`, or a search engine on the web."""

    def _search(self, request: Request) -> list[Hit]:
        """The back end of `retrieve`, and private to the package so that users have one way to search."""
        raise NotImplementedError


def make_request(
    query: str,
    site: str | None,
    source: str | None,
    year: int | None,
    since: str | None,
    until: str | None,
    limit: int | None,
    mode: Mode,
    fields: dict[str, object],
) -> Request:
    """Check the arguments of a search."""
    if not isinstance(query, str):
        raise TypeError(f"query must be one string (fanout takes several); got {query!r}")
    check_limit(limit)
    if mode not in _MODES:
        raise ValueError(f"unknown mode {mode!r}; choose from {', '.join(map(repr, _MODES))}")
    starts = [] if since is None else [parse_date("since", since)]
    ends = [] if until is None else [parse_date("until", until)]
    if year is not None:
        if not isinstance(year, int) or not _FIRST_YEAR <= year <= MAXYEAR:
            several = ". For several, use since and until" if isinstance(year, list | tuple | range) else ""
            raise ValueError(f"year must be an int such as 2024; got {year!r}{several}")
        starts.append(date(year, 1, 1))
        ends.append(date(year, 12, 31))
    wanted = {name: as_values(value) for name, value in fields.items() if value is not None}
    return Request(query, site, source, max(starts, default=None), min(ends, default=None), limit, mode, wanted)


def check_limit(limit: int | None) -> None:
    """Raise unless `limit` is a count or None."""
    if limit is not None and (not isinstance(limit, int) or limit < 0):
        raise ValueError(f"limit must be an int of 0 or more, or None for all hits; got {limit!r}")


def check_width(width: int) -> None:
    """Raise unless `width` is a count of characters."""
    if not isinstance(width, int) or width < 0:
        raise ValueError(f"width must be a number of characters, 0 or more; got {width!r}")
