"""What `retrieve` asks of an index, once the caller's arguments are checked."""

from datetime import date
from typing import NamedTuple


class Request(NamedTuple):
    """A search. None means no restriction, and both dates are inclusive."""

    query: str
    site: str | None
    source: str | None
    since: date | None
    until: date | None
    limit: int | None


def parse_date(name: str, value: object) -> date:
    """Read the day from ISO text, with or without a time; `name` says in an error where it came from."""
    try:
        return date.fromisoformat(str(value)[:10])
    except ValueError:
        raise ValueError(f"{name} must be an ISO date such as '2024-03-27'; got {value!r}") from None
