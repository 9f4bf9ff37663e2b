"""JSON over HTTP with the standard library, for search engines and models. Imported on first use, as it is slow to."""

import gzip
import json
import time
import zlib
from collections.abc import Collection
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

_PAUSES = (0.5, 2.0)
_LONGEST_PAUSE = 30.0
_PASSING = (408, 429, 500, 502, 503, 504)
# SearXNG's limiter refuses a client that does not take HTML, gzip and some language.
_HEADERS = {
    "Accept": "application/json, text/html;q=0.1",
    "Accept-Encoding": "gzip",
    "Accept-Language": "*",
    "Content-Type": "application/json",
    "User-Agent": "siftkit",
}
_LARGEST_REPLY = 32_000_000


class ServiceError(OSError):
    """A service could not be reached, refused, or answered with something else than was asked for."""

    status: int | None = None


class _NoRedirects(HTTPRedirectHandler):
    # urllib would send the key on to wherever it is pointed, and turn a POST into a GET.
    def redirect_request(self, *arguments: object) -> None:
        return None


def call(
    url: str, *, body: object = None, key: str | None = None, seconds: float = 30, retry: Collection[int] = _PASSING
) -> dict[str, Any]:
    """POST the body, or GET without one. A status in `retry` is tried twice more."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise ValueError("a service's address must start with http:// or https://, and hold no user or password")
    where = f"{parts.netloc}{parts.path}"
    headers = dict(_HEADERS)
    if key := (key or "").strip():
        if not (key.isascii() and key.isprintable()):
            raise ValueError(f"the key for {where} holds characters that no key has")
        headers["Authorization"] = f"Bearer {key}"
    request = Request(url, None if body is None else json.dumps(body).encode(), headers)
    try:
        reply = json.loads(_send(request, seconds, retry))
    except HTTPError as refusal:
        with refusal:
            said = refusal.headers.get("Location") or _read(refusal, 4096).decode(errors="replace")
        # Some services quote a wrong key back.
        said = " ".join((said.replace(key, "***") if key else said).split())
        error = ServiceError(f"{where} answered {refusal.code}: {said[:200]!r}")
        error.status = refusal.code
        raise error from None
    except (OSError, HTTPException) as fault:
        raise ServiceError(f"no answer from {where}: {getattr(fault, 'reason', fault)}") from None
    except ValueError:
        reply = None
    if not isinstance(reply, dict):
        raise ServiceError(f"{where} did not answer with a JSON object")
    return reply


def _read(response: HTTPResponse | HTTPError, most: int) -> bytes:
    try:
        return (gzip.open(response) if response.headers["Content-Encoding"] == "gzip" else response).read(most)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        return b""


def _send(request: Request, seconds: float, retry: Collection[int]) -> bytes:
    pauses = iter(_PAUSES)
    while True:
        try:
            with build_opener(_NoRedirects).open(request, timeout=seconds) as response:
                return _read(response, _LARGEST_REPLY)
        except HTTPError as refusal:
            pause = next(pauses, None)
            if pause is None or refusal.code not in retry or refusal.headers.get("X-Should-Retry") == "false":
                raise
            asked = refusal.headers.get("Retry-After", "")
            refusal.close()
            time.sleep(min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause)
