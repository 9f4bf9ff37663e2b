"""Reading a day from the ways that people write one."""

import re
from contextlib import suppress
from datetime import date, datetime

# A time may follow, but no digit: the timestamp 1709111200 must not pass for a day in 1709.
_ISO = re.compile(r"(\d{4}-\d\d-\d\d|\d{8})(?!\d)")
_WEEKDAY_OR_TIME = re.compile(r"^[A-Za-z]+, |[T ] ?\d\d?:\d\d.*")
# None has both the day and the month as numbers before the year, since 01/02/2024 is two different days.
_FORMS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_IN_PROSE = re.compile(r"\b(?:\d{4}([-/])\d\d\1\d\d|\d\d? [A-Z][a-z]+,? \d{4}|[A-Z][a-z]+\.? \d\d?,? \d{4})\b")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")


def parse_date(name: str, value: object) -> date:
    """Read the day from a date or text, with or without a time; `name` says in an error where it came from."""
    text = str(value).strip()
    if iso := _ISO.match(text):
        with suppress(ValueError):
            return date.fromisoformat(iso[1])
    parts = " ".join(re.findall(r"\w+", _WEEKDAY_OR_TIME.sub("", text)))
    for form in _FORMS:
        with suppress(ValueError):
            return datetime.strptime(parts, form).date()
    raise ValueError(f"{name} must be an ISO date such as '2024-03-27', or name its month; got {value!r:.80}")


def as_iso(value: object) -> str:
    """Return a document's date as text that sorts, which keeps the time only if it was written that way."""
    day = parse_date("date", value).isoformat()
    written = value.isoformat() if isinstance(value, date) else str(value)
    return written if written.startswith(day) else day


def day_or_none(value: object) -> str | None:
    """Return the ISO day of a page that is worth keeping even if its date cannot be read."""
    try:
        return parse_date("date", value).isoformat()
    except ValueError:
        return None


def first_date(text: str) -> str | None:
    """Return the first day that a text names, in ISO form."""
    return next(filter(None, (day_or_none(found[0]) for found in _IN_PROSE.finditer(_ORDINAL.sub("", text)))), None)
