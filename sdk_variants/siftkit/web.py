"""Search engines on the live web, which stand where an index does."""

import os
import re
import warnings
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlencode

from siftkit.dates import day_or_none
from siftkit.hits import Hit
from siftkit.request import Request, Searchable
from siftkit.urls import as_site, canonical_url, site_of

_MOST_PERPLEXITY_RESULTS = 20
_MOST_SEARXNG_PAGES = 5
# SearXNG takes a word such as !go, :de or <3 out of the query, as a choice of engine, language or timeout.
_SEARXNG_COMMAND = re.compile(r"(?<!\S)(?:[!:]|<(?=\d+(?!\S)))+")
_SEARXNG_CURES = {
    403: "refuses JSON; add json to search.formats in its settings.yml",
    429: "answered 429; its limiter allows 4 JSON requests an hour, unless your address is in pass_ip in limiter.toml",
}


class _Engine(Searchable):
    def _search(self, request: Request) -> list[Hit]:
        if request.source is not None or request.mode in ("dense", "hybrid"):
            raise ValueError("the web has no source labels or embeddings; narrow it by site and date")
        if request.fields:
            raise ValueError(f"the web cannot be searched by {', '.join(request.fields)}; narrow it by site and date")
        if not request.query.strip():
            raise ValueError("the web cannot be searched with an empty query")
        if request.site is not None:
            if not isinstance(request.site, str) or "/" in (site := as_site(request.site)) or not site:
                raise ValueError(f"site must be one domain, such as 'example.org'; got {request.site!r:.80}")
            request = request._replace(site=site)
        if request.limit == 0 or (request.since or date.min) > (request.until or date.max):
            return []
        hits: dict[str, Hit] = {}
        for hit in self._results(request):
            # Engines take a site as a hint at best, so it is checked here.
            if _on_site(hit["site"], request.site):
                hits.setdefault(canonical_url(hit["url"]), {**hit, "score": 1 / (len(hits) + 1)})
            if len(hits) == request.limit:
                break
        return list(hits.values())

    def _results(self, request: Request) -> Iterator[Hit]:
        raise NotImplementedError


class Perplexity(_Engine):
    """Perplexity's Search API, to pass as `index=`. A query gets at most 20 hits.

    Args:
        api_key: By default PERPLEXITY_API_KEY.
        base_url: Where the API is.
    """

    def __init__(self, api_key: str | None = None, *, base_url: str = "https://api.perplexity.ai") -> None:
        self._key = api_key or os.environ.get("PERPLEXITY_API_KEY")
        if not self._key:
            raise ValueError("Perplexity needs a key; pass api_key or set PERPLEXITY_API_KEY")
        self._url = f"{base_url.rstrip('/')}/search"

    def _results(self, request: Request) -> Iterator[Hit]:
        from siftkit.transport import call

        # A request costs the same whatever its size, and some results may yet be dropped here.
        body: dict[str, Any] = {"query": request.query, "max_results": _MOST_PERPLEXITY_RESULTS}
        if request.site:
            body["search_domain_filter"] = [request.site]
        # "After" and "before" may leave out the day itself, so a day more is asked for.
        for side, day, step in (("after", request.since, -1), ("before", request.until, 1)):
            if day and date.min < day < date.max:
                body[f"search_{side}_date_filter"] = f"{day + timedelta(step):%m/%d/%Y}"
        hits = _to_hits(call(self._url, body=body, key=self._key), "snippet", "date")
        return (hit for hit in hits if hit["date"] is None or _in_period(hit["date"], request))


class SearXNG(_Engine):
    """A SearXNG instance that allows the JSON format, to pass as `index=`. A query reads at most five pages."""

    def __init__(self, url: str) -> None:
        self._url = f"{url.rstrip('/').removesuffix('/search')}/search"

    def _results(self, request: Request) -> Iterator[Hit]:
        words = _SEARXNG_COMMAND.sub("", request.query)
        query = f"site:{request.site} {words}" if request.site else words
        seen: set[str] = set()
        for page in range(1, _MOST_SEARXNG_PAGES + 1):
            try:
                hits = [hit for hit in self._page(query, page) if hit["url"] not in seen]
            except OSError as error:
                if page == 1:
                    raise
                warnings.warn(f"kept only the results before page {page}: {error}", stacklevel=4)
                return
            if not hits:
                return
            seen.update(hit["url"] for hit in hits)
            # SearXNG has no range of dates, so only a result that shows its date can be known to be in one.
            dated = request.since or request.until
            yield from (hit for hit in hits if not dated or (hit["date"] and _in_period(hit["date"], request)))

    def _page(self, query: str, page: int) -> list[Hit]:
        from siftkit.transport import ServiceError, call

        try:
            # The limiter counts the requests that it refuses too, so a 429 is not tried again.
            url = f"{self._url}?{urlencode({'q': query, 'format': 'json', 'pageno': page})}"
            reply = call(url, retry=(502, 503, 504))
        except ServiceError as error:
            if error.status in _SEARXNG_CURES:
                raise ServiceError(f"{self._url} {_SEARXNG_CURES[error.status]}") from None
            raise
        hits = _to_hits(reply, "content", "publishedDate")
        if page == 1 and not hits and reply.get("unresponsive_engines"):
            raise ServiceError(
                f"SearXNG found nothing, and some engines failed: {reply['unresponsive_engines']!r:.200}"
            )
        return hits


def _to_hits(reply: dict[str, Any], text_key: str, date_key: str) -> list[Hit]:
    if not isinstance(reply.get("results"), list):
        raise OSError(f"the search engine's answer has no list of results: {reply!r:.200}")
    return [
        {
            "url": result["url"],
            "title": str(result.get("title") or ""),
            "site": site_of(result["url"]),
            "date": day_or_none(result.get(date_key)),
            "source": None,
            "text": str(result.get(text_key) or ""),
        }
        for result in reply["results"]
        if isinstance(result, dict) and isinstance(result.get("url"), str)
    ]


def _in_period(day: str, request: Request) -> bool:
    return (request.since or date.min) <= date.fromisoformat(day) <= (request.until or date.max)


def _on_site(host: str, site: str | None) -> bool:
    return site is None or f".{host}".endswith(f".{site}")
