"""Reading the documents that an index is built from."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from siftkit.hits import Hit
from siftkit.request import parse_date


def read_jsonl(path: Path) -> Iterator[Hit]:
    """Yield the completed document on each line of a file."""
    with path.open(encoding="utf-8") as lines:
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            try:
                yield complete(json.loads(line))
            except (TypeError, ValueError) as error:
                raise ValueError(f"{path}, line {number}: {error}") from None


def complete(document: Mapping[str, Any]) -> Hit:
    """Check a document, and return a copy that has every standard key as well as its own."""
    if not isinstance(document, Mapping):
        raise TypeError(f"a document must be a dict with 'url' and 'text'; got {document!r:.80}")
    for key in ("url", "text"):
        if not isinstance(document.get(key), str):
            raise ValueError(f"a document needs a string for {key!r}; got {document!r:.80}")
    if document.get("date") is not None:
        parse_date("date", document["date"])
    site = document.get("site") or (urlsplit(document["url"]).hostname or "").removeprefix("www.")
    return {"url": document["url"], "title": "", "site": site, "date": None, "source": None, **document}
