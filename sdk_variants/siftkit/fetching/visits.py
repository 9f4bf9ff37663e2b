"""Getting a page as a polite client does: robots.txt first, one request to a host at a time, and waiting when asked."""

import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urljoin

from protego import Protego
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from siftkit.fetching.addresses import resolve
from siftkit.fetching.download import AGENT, Reply, Target, get

_GAP = 0.25
# After each try that finds the server busy, unless it says how long.
_PAUSES = (1.0, 2.0, 4.0)
_BUSY = (429, 502, 503, 504)
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5
# As much as RFC 9309 has a client read.
_ROBOTS_BYTES = 512_000


@dataclass
class _Host:
    turn: threading.Lock = field(default_factory=threading.Lock)
    ready: float = 0.0
    gap: float = _GAP


@dataclass
class _Robots:
    reading: threading.Lock = field(default_factory=threading.Lock)
    rules: Protego | str | None = None  # a string says why they are unknown


@dataclass
class _Time:
    """What is left of a page's timeout. Waiting for its turn does not count."""

    left: float


# For the whole process, so that a loop of calls is as polite as one call.
_HOSTS: dict[str, _Host] = {}


class Visitor:
    """Gets the pages of one call of `fetch`, from any number of threads."""

    def __init__(self, allow_private: bool | Collection[str], seconds: float, most_bytes: int) -> None:
        self._allowed, self._seconds, self._most_bytes = allow_private, seconds, most_bytes
        self._robots: dict[str, _Robots] = {}

    def page(self, url: str) -> tuple[Target, Reply]:
        """Return where a URL leads and the page there, or raise."""
        target, reply = self._follow(Target.of(url), is_page=True)
        if reply.status >= 300:
            raise OSError(f"{target.host} answered {reply.status}")
        if len(reply.body) > self._most_bytes:
            raise OSError(f"the page is over {self._most_bytes:,} bytes; to read it, raise max_bytes")
        return target, reply

    def _follow(self, target: Target, *, is_page: bool) -> tuple[Target, Reply]:
        budget = _Time(self._seconds)
        for _ in range(_MOST_REDIRECTS + 1):
            allowed = self._allowed if isinstance(self._allowed, bool) else target.host in self._allowed
            start = time.monotonic()
            addresses = resolve(target.host, target.port, budget.left, allow_private=allowed)
            budget.left -= time.monotonic() - start
            if is_page and not self._rules(target).can_fetch(target.url.url, AGENT):
                raise PermissionError(f"the robots.txt of {target.host} forbids {target.url.request_uri:.200}")
            reply = self._ask(target, addresses, budget, self._most_bytes + 1 if is_page else _ROBOTS_BYTES)
            if reply.status not in _REDIRECTS or "Location" not in reply.headers:
                return target, reply
            # Headers are read as Latin-1, but servers write a path in UTF-8.
            location = reply.headers["Location"].encode("latin-1").decode(errors="replace")
            target = Target.of(urljoin(target.url.url, location))
        raise OSError(f"more than {_MOST_REDIRECTS} redirects")

    def _rules(self, target: Target) -> Protego:
        place = target._replace(url=target.url._replace(path="/robots.txt", query=None))
        robots = self._robots.setdefault(place.url.url, _Robots())
        with robots.reading:
            if robots.rules is None:
                robots.rules = self._read_rules(place)
        if isinstance(robots.rules, str):
            raise OSError(f"{robots.rules} (when asked for robots.txt)")
        return robots.rules

    def _read_rules(self, place: Target) -> Protego | str:
        """By RFC 9309, a site without the file allows everything, and one that fails to serve it allows nothing."""
        try:
            _, reply = self._follow(place, is_page=False)
        except (OSError, ValueError) as fault:
            return str(fault)
        if reply.status >= 500 or reply.status in _BUSY:
            return f"{place.host} answered {reply.status}"
        rules, host = Protego.parse(reply.body.decode("utf-8-sig", errors="replace")), _HOSTS[place.host]
        with host.turn:
            gap = max(_GAP, rules.crawl_delay(AGENT) or 0)
            host.ready, host.gap = host.ready + gap - host.gap, gap
        return rules

    def _ask(self, target: Target, addresses: list[str], budget: _Time, most_bytes: int) -> Reply:
        host = _HOSTS.setdefault(target.host, _Host())
        with host.turn:
            for pause in _PAUSES:
                if (wait := host.ready - time.monotonic()) > self._seconds:
                    raise TimeoutError(f"{target.host} asks for a wait of {wait:.0f} s; try later, or raise timeout")
                time.sleep(max(wait, 0))
                start = time.monotonic()
                try:
                    reply = get(target, addresses, budget.left, most_bytes)
                finally:
                    budget.left -= time.monotonic() - start
                    host.ready = time.monotonic() + host.gap
                if reply.status not in _BUSY:
                    break
                with suppress(InvalidHeader):
                    pause = Retry().parse_retry_after(reply.headers.get("Retry-After", ""))
                host.ready = max(host.ready, time.monotonic() + pause)
        return reply
