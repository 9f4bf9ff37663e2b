"""The corpus: each upstream file as it is, with only what a crawler would add: a URL, a title and a date."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePosixPath

import yaml

from evals.real import publishers
from evals.real.sources import Files, Source, skipping_odd

Page = dict[str, str | None]

_WRITTEN_DATE = re.compile(r"([A-Z][a-z]{2})[a-z]* (\d\d?)(?:st|nd|rd|th)?,? (\d{4})")


def advisory_pages(files: Files) -> Iterator[Page]:
    updated = _apache_dates(files)
    for source in (*publishers.VENDORS, *publishers.THIRD_PARTIES):
        for path, content in source.files_in(files).items():
            with skipping_odd(path):
                text = content.decode()
                title, date = _title_and_date(source, text)
                yield {
                    "url": publishers.url_of(source, path),
                    "title": title,
                    "date": (date or updated.get(PurePosixPath(path).name, ""))[:10] or None,
                    "source": "vendor" if source in publishers.VENDORS else "third-party",
                    "text": text,
                }


def _title_and_date(source: Source, text: str) -> tuple[str, str | None]:
    match source:
        case publishers.MOZILLA:
            head = yaml.load(text.partition("\nadvisories:")[0], yaml.BaseLoader)
            return head.get("title", ""), _written_date(head.get("announced", ""))
        case publishers.NODE | publishers.APACHE_PROJECTS:
            head = yaml.load(text.split("---\n")[1], yaml.BaseLoader)
            return head["title"], head.get("date")
        case publishers.CURL:
            return text.partition("\n")[0], _written_date(text)
        case publishers.APACHE | publishers.CISA:
            record = json.loads(text)
            names = record["cveMetadata"]["cveId"], record["containers"]["cna"].get("title")
            return ": ".join(filter(None, names)), record["cveMetadata"].get("datePublished")
        case _:
            record = json.loads(text)
            return ": ".join(filter(None, (record["id"], record.get("summary")))), record.get("published")


def _written_date(text: str) -> str | None:
    found = _WRITTEN_DATE.search(text)
    return datetime.strptime(" ".join(found.groups()), "%b %d %Y").isoformat() if found else None


def _apache_dates(files: Files) -> dict[str, str]:
    """The dates of Apache's records, which have none, from when their project's page says each was updated."""
    text = b"\n".join(publishers.APACHE_PROJECTS.files_in(files).values()).decode(errors="replace")
    return dict(re.findall(r"\(\./(CVE-[\d-]+\.cve\.json)\).*\s+_Last updated: (\d{4}-\d\d-\d\d)", text))
