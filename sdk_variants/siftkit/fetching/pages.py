"""The `fetch` primitive."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from siftkit.concurrency import run_all, with_failures
from siftkit.hits import Hit, as_hit_list
from siftkit.state import state_folder, write_whole
from siftkit.tracing import trace
from siftkit.urls import site_of

_THREADS = 8
_KEPT_FOR = 7 * 86_400
# What a hit says of its old text, or of an earlier try.
_OUTDATED = ("passage", "lines", "page", "heading", "error", "final_url")


def fetch(
    hits: Iterable[Hit | str] | Hit | str,
    *,
    timeout: float = 30,
    max_bytes: int = 10_000_000,
    max_age: float = 86_400,
    allow_private: bool | Collection[str] = False,
) -> list[Hit]:
    """Download hits or URLs, and return a hit for each whose `text` is the whole page, PDF or other document.

    It obeys robots.txt. A hit that fails keeps its text and gets an `error`; one that was redirected gets `final_url`.

    Args:
        hits: Hits or URLs, to get concurrently.
        timeout: Most seconds to download a page, and to wait when its site asks for that.
        max_bytes: Largest page, once decompressed.
        max_age: Seconds for which a page is taken from the cache; 0 gets it again.
        allow_private: Hosts that may be on a private network or this machine, as ["wiki.corp"]; True for all.
    """
    # Imported on first use, as the HTTP library is slow to.
    from siftkit.fetching.reading import read_download
    from siftkit.fetching.visits import Visitor

    given: Any = [hits] if isinstance(hits, str | Mapping) else hits
    wanted = as_hit_list([{"url": hit} if isinstance(hit, str) else hit for hit in given])
    if not all(isinstance(hit.get("url"), str) for hit in wanted):
        raise ValueError("each hit must have a url to fetch")
    for name, value, least in (("timeout", timeout, 0.001), ("max_bytes", max_bytes, 1), ("max_age", max_age, 0)):
        if not isinstance(value, int | float) or not value >= least:
            raise ValueError(f"{name} must be a number of {least} or more; got {value!r:.80}")
    hosts = [allow_private] if isinstance(allow_private, str) else allow_private
    allowed = hosts if isinstance(hosts, bool) else sorted(host.lower() for host in hosts)
    visitor = Visitor(allowed, timeout, int(max_bytes))
    cache = state_folder() / "fetched"
    _drop_older(cache, max(max_age, _KEPT_FOR))

    def get(url: str) -> Hit:
        # What a call was allowed to reach is part of the key, so that the cache lends no other call its leave.
        path = cache / hashlib.sha256(json.dumps([url, allowed]).encode()).hexdigest()
        with suppress(OSError, ValueError):
            if max_age and time.time() - path.stat().st_mtime < max_age:
                return dict(json.loads(path.read_bytes()))
        target, reply = visitor.page(url)
        name, kind = unquote(target.url.path or ""), reply.headers.get("Content-Type")
        page = read_download(reply.body, name, kind, int(max_bytes), timeout)
        page |= {"final_url": target.url.url} if target != target.of(url) else {}
        if "no-store" not in reply.headers.get("Cache-Control", ""):
            # A folder that cannot be written to must not lose the page.
            with suppress(OSError):
                write_whole(path, json.dumps(page))
        return page

    urls = _sites_in_turn(map(_address, wanted))
    outcomes = dict(zip(urls, run_all("fetch", get, urls, str, _THREADS), strict=True))
    trace("fetch", [], {}, len(wanted), with_failures(len(wanted), [outcomes[_address(hit)] for hit in wanted]))
    return [_merge(hit, outcomes[_address(hit)]) for hit in wanted]


def _drop_older(cache: Path, seconds: float) -> None:
    for path in cache.glob("[0-9a-f]" * 64):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > seconds:
                path.unlink()


def _address(hit: Hit) -> str:
    return str(hit["url"]).partition("#")[0]


def _sites_in_turn(urls: Iterable[str]) -> list[str]:
    """Return each URL once, in an order that keeps the threads from all waiting for one site."""
    sites = defaultdict(list)
    for url in dict.fromkeys(urls):
        sites[site_of(url)].append(url)
    return [url for url in chain.from_iterable(zip_longest(*sites.values())) if url is not None]


def _merge(hit: Hit, outcome: Hit | Exception) -> Hit:
    whole = {
        "url": hit["url"],
        "title": "",
        "site": site_of(hit["url"]),
        "date": None,
        "source": None,
        "text": "",
    } | hit
    if isinstance(outcome, Exception):
        return whole | {"error": str(outcome)}
    # The title and date that a search gave are kept, since it was filtered by them.
    known = {name: hit[name] for name in ("title", "date") if hit.get(name)}
    return {name: value for name, value in whole.items() if name not in _OUTDATED} | outcome | known
