"""Reading and checking the documents that are given as dicts or as a JSONL file."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from siftkit.dates import as_iso
from siftkit.hits import Hit
from siftkit.urls import site_of

Documents = Iterable[Mapping[str, Any]] | str | PathLike[str]


def read_documents(documents: Documents) -> Iterator[Hit]:
    """Yield completed documents one at a time, so that a corpus need not fit in memory."""
    if not isinstance(documents, str | PathLike):
        if isinstance(documents, Mapping) or not isinstance(documents, Iterable):
            raise TypeError(f"documents must be a list of dicts, a JSONL file or a folder; got {documents!r:.80}")
        return _read_dicts(documents)
    return _read_jsonl(Path(documents).expanduser())


def _read_dicts(documents: Iterable[Mapping[str, Any]]) -> Iterator[Hit]:
    for place, document in enumerate(documents):
        try:
            yield complete(document)
        except (TypeError, ValueError) as error:
            raise type(error)(f"documents[{place}]: {error}") from None


def _read_jsonl(path: Path) -> Iterator[Hit]:
    address = path.resolve().as_uri()
    # A bad byte is kept for now, so that its line can be named.
    with path.open("rb") as file, io.TextIOWrapper(file, json.detect_encoding(file.peek()), "surrogateescape") as lines:
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            try:
                document = _parse(line.rstrip())
                if isinstance(document, dict) and document.get("url") in (None, ""):
                    document["url"] = f"{address}?line={number}"
                yield complete(document)
            except (TypeError, ValueError, RecursionError) as error:
                cure = "" if path.suffix in (".jsonl", ".json") else ". A file is read as JSONL; else give its folder"
                raise ValueError(f"{path}, line {number}: {error}{cure}") from None


def _parse(line: str) -> Any:
    if line.startswith("["):
        raise ValueError("each line must be a dict, and this starts a list; pass what json.load reads from the file")
    try:
        line.encode()
        return json.loads(line)
    except UnicodeError:
        raise ValueError("it is not UTF-8; save the file in that encoding") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not one JSON object ({error.msg} at column {error.colno})") from None


def complete(document: Mapping[str, Any]) -> Hit:
    """Check a document, and return a copy that has every standard key as well as its own."""
    if not isinstance(document, Mapping):
        raise TypeError(f"a document must be a dict with 'url' and 'text'; got {document!r:.80}")
    for key in ("url", "text", "title", "site", "source"):
        value = document.get(key)
        if not isinstance(value, str) and (value is not None or key in ("url", "text")):
            got = f"got {value!r:.80}" if key in document else f"it has only {list(document)!r:.200}"
            raise ValueError(f"a document needs a string for {key!r}; {got}")
    completed = {"url": document["url"], "title": "", "site": None, "date": None, "source": None, **document}
    completed["title"] = completed["title"] or ""
    completed["site"] = completed["site"] or site_of(document["url"])
    completed["date"] = None if completed["date"] in (None, "") else as_iso(completed["date"])
    return completed
