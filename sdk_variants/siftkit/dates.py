"""Reading a day from the ways that people write one."""

import re
from contextlib import suppress
from datetime import date, datetime

# A time may follow, but no digit: the timestamp 1709111200 must not pass for a day in 1709.
_ISO = re.compile(r"(\d{4}-\d\d-\d\d|\d{8})(?!\d)")
_WEEKDAY_OR_TIME = re.compile(r"^[A-Za-z]+, |[T ] ?\d\d?:\d\d.*")
# None has both the day and the month as numbers before the year, since 01/02/2024 is two different days.
_FORMS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_IN_PROSE = re.compile(rf"\b(?:\d{{4}}([-/])\d\d\1\d\d|(?:\d\d? {_MONTH}|{_MONTH}\.? \d\d? ?),? \d{{4}})\b")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
# Not "Last updated", which in a footer is the day that the site was built.
_LABEL = r"(?i:date|released?|version|published|posted|written|updated|revised)\b.*?"
_DATELINE = re.compile(rf"\W*(?:{_LABEL}|v?\d+\.[\d.]+\W+|[A-Z][a-z]+day, )?{_IN_PROSE.pattern}(?! [a-z]+ [a-z])")
_LONGEST_DATELINE = 60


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


def only_date(text: str) -> str | None:
    """Return the day that a text names, in ISO form, unless it names several."""
    days = {day_or_none(found[0]) for found in _IN_PROSE.finditer(_ORDINAL.sub("", text))} - {None}
    return days.pop() if len(days) == 1 else None


def is_dateline(line: str) -> bool:
    """Tell whether a line is there to give a date, unlike a sentence or a menu's item that mentions one."""
    return len(line) <= _LONGEST_DATELINE and bool(_DATELINE.match(_ORDINAL.sub("", line)))
