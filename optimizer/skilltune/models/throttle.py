"""How many calls a model is sent at once, and when: fewer after trouble, and more again as they succeed."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skilltune.models import ProviderError, clock

LONGEST_PAUSE = 60  # seconds
LONGEST_PAUSE_IF_BILLED = 300


class Throttle:
    def __init__(self, require_time: Callable[[], None]) -> None:
        """`require_time` raises once there is no more point in waiting."""
        self._require_time = require_time
        self._width = math.inf
        self.answers = 0
        self._resumes_at = self._last_answer = -math.inf
        self._troubled_since: float | None = None
        self._in_flight = self._widest = 0
        self._round = self._pauses = 0
        self._was_limited = False
        self._changed = threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[int]:
        """Yields the round of the call. Calls that fail together share one, and so slow the rest only once."""
        while not self._enter():
            clock.doze_until(self._resumes_at)
        try:
            yield self._round
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def slow_down(self, fault: ProviderError, round_: int, sent: float) -> tuple[float, float]:
        """Gives the seconds until the next call, and those of trouble so far."""
        with self._changed:
            pause = fault.retry_after
            if round_ == self._round:
                self._round += 1
                self._was_limited = fault.kind == "limited"
                is_overloaded = fault.kind in ("limited", "unavailable")
                self._width = max(1.0, min(self._width, self._in_flight) / 2) if is_overloaded else 1.0
                longest = LONGEST_PAUSE_IF_BILLED if fault.billed.tokens else LONGEST_PAUSE
                pause = pause or min(longest, 2 ** min(self._pauses, 10))
                self._pauses += 1
            now = clock.now()
            self._resumes_at = max(self._resumes_at, now + pause)
            if self._troubled_since is None:
                self._troubled_since = max(sent, self._last_answer)
            return max(0.0, self._resumes_at - now), now - self._troubled_since

    def speed_up(self, sent: float) -> float:
        """Gives the seconds of trouble that this answer ends."""
        with self._changed:
            self.answers += 1
            self._last_answer = clock.now()
            # Slowly after a rate limit, which is still there, and quickly after an outage.
            self._width += 1 / self._width if self._was_limited else 1
            if self._width > self._widest:
                self._width = math.inf
            since, self._troubled_since, self._pauses = self._troubled_since, None, 0
            return 0.0 if since is None else max(0.0, sent - since)

    def _enter(self) -> bool:
        with self._changed:
            self._require_time()
            while self._in_flight + 1 > self._width:
                self._changed.wait(clock.MOMENT)
                self._require_time()
            if clock.now() < self._resumes_at:
                return False
            self._in_flight += 1
            self._widest = max(self._widest, self._in_flight)
            return True
