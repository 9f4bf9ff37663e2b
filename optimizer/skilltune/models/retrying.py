"""Retries and throttles a model's calls, so that a provider's faults cost time and never a score."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Protocol

from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.models import (
    NO_HINTS,
    ContextOverflowError,
    CostBounded,
    DeclinedError,
    Hints,
    Message,
    Model,
    PreparedCall,
    ProviderError,
    Reply,
    Usage,
    clock,
)

# In seconds.
RETRY_WAITS = (0.5, 2.0, 4.0, 8.0)  # for a request that fails while the provider answers others
LONGEST_OUTAGE = 6 * 3600
SHORTEST_OUTAGE = 120  # less is part of what rollouts cost with this provider
BETWEEN_NOTICES = 300
LONGEST_PAUSE = 60
LONGEST_PAUSE_IF_BILLED = 300

FAILURES_BEFORE_A_PROBE = 2
PROBE = (Message(role="user", content="Reply with the word ready."),)
CUT_SHORT = (
    "A reply was cut short by max_reply_tokens or a full context, and is scored as it is. "
    "A model that reasons needs more."
)
TRANSLATED = (
    "The agent program's requests are translated, so its model does not get them as it would from the program itself."
)
MOST_CUT_SHORT = 3
ALWAYS_CUT_SHORT = f"{MOST_CUT_SHORT} replies in a row were cut short; raise proposer.max_reply_tokens"


class CallMeter(Protocol):
    """What retries need of whoever keeps the budget."""

    def pay_for(self, call: PreparedCall, hints: Hints, *, serves_rollouts: bool) -> tuple[Reply, float]:
        """Makes the call, if the budget has room for it. Also gives the time at which it was sent."""

    def require_time(self) -> None:
        """Raises once there is no more point in waiting."""

    def note_outage(self, seconds: float) -> None: ...

    @property
    def say(self) -> Callable[[str], None]:
        """Tells the user what is being waited for."""


class RetryingModel:
    """A model that keeps to the budget, and waits out rate limits and outages."""

    def __init__(self, model: Model, meter: CallMeter, *, serves_rollouts: bool) -> None:
        self._model = model
        self._meter = meter
        self._serves_rollouts = serves_rollouts
        self._throttle = Throttle(self._require_not_given_up)
        self._given_up = ""  # why
        self._overrun = Usage()  # the dearest call that broke its bound, as from a server that ignores the limit
        self._cut_in_a_row = 0
        self._said: set[str] = set()
        self._last_notice = -math.inf

    def prepare(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> PreparedCall:
        if isinstance(self._model, CostBounded):
            call = self._model.prepare(messages, hints)
        else:
            call = PreparedCall(Usage(), Usage(), partial(self._model.complete, messages))
        return call._replace(most=self._overrun) if self._overrun.tokens > call.most.tokens else call

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        throttle, began = self._throttle, clock.now()
        failures = answers_then = 0
        while True:
            with throttle.turn() as round_:
                if hints.is_wanted and not hints.is_wanted():
                    raise InfrastructureError("its caller is gone")
                # Is it the provider or this request? Only an answer to another can tell.
                probing = failures >= FAILURES_BEFORE_A_PROBE and 0 < throttle.answers == answers_then
                tried = clock.now()
                try:
                    reply, sent = self._try(PROBE, NO_HINTS) if probing else self._try(messages, hints)
                except ContextOverflowError as overflow:
                    overflow.waited = round(tried - began, 1)
                    raise
                except ProviderError as error:
                    fault = error
                else:
                    if probing:
                        continue
                    return _having_waited(reply, sent - began)
                if fault.if_repeated and failures >= FAILURES_BEFORE_A_PROBE:
                    return _having_waited(fault.if_repeated, tried - began)
                if fault.kind == "adapted":
                    self._say_once(f"{fault}.")
                    continue
                # An address that has never answered is more likely wrong than down.
                is_down = fault.kind == "unreachable" and throttle.answers
                if probing or is_down or fault.kind in ("limited", "unavailable"):
                    self._wait_for_the_provider(fault, round_, tried)
                    continue
            if fault.kind == "declined":
                raise DeclinedError(str(fault))
            if failures == len(RETRY_WAITS):
                raise InfrastructureError(str(fault))
            failures, answers_then = failures + 1, throttle.answers
            self._wait_alone(fault, max(RETRY_WAITS[failures - 1], min(fault.retry_after, LONGEST_OUTAGE)))

    def close(self) -> None:
        self._model.close()

    def _require_not_given_up(self) -> None:
        """Raises if the run is over or another call has given up, so that nobody sits out the same wait again."""
        self._meter.require_time()
        if self._given_up:
            raise SkilltuneError(self._given_up)

    def _try(self, messages: Sequence[Message], hints: Hints) -> tuple[Reply, float]:
        call = self.prepare(messages, hints)
        reply, sent = self._meter.pay_for(call, hints, serves_rollouts=self._serves_rollouts)
        if reply.usage.tokens > max(call.most.tokens, self._overrun.tokens):
            self._overrun = reply.usage
        self._note_ending(reply)
        if reply.sent and reply.sent.route == "translated":
            self._say_once(TRANSLATED)
        if reply.usage.waited >= SHORTEST_OUTAGE and self._serves_rollouts:  # for a worker of the hand-off
            self._meter.note_outage(reply.usage.waited)
        if (trouble := self._throttle.speed_up(sent)) >= SHORTEST_OUTAGE:
            self._meter.note_outage(trouble if self._serves_rollouts else 0)
            self._meter.say(f"The model answers again, after {_roughly(trouble)}.")
            self._last_notice = -math.inf
        return reply, sent

    def _note_ending(self, reply: Reply) -> None:
        """A rollout's reply that is cut short is scored. A proposer's is lost, so more of them are not paid for."""
        self._cut_in_a_row = self._cut_in_a_row + 1 if reply.cut_short else 0
        if reply.cut_short and self._serves_rollouts:
            self._say_once(CUT_SHORT)
        elif self._cut_in_a_row >= MOST_CUT_SHORT:
            self._given_up = ALWAYS_CUT_SHORT
            self._say_once(f"The proposer's model is asked no more: {ALWAYS_CUT_SHORT}.")

    def _wait_for_the_provider(self, fault: ProviderError, round_: int, tried: float) -> None:
        pause, so_far = self._throttle.slow_down(fault, round_, tried)
        if so_far + pause > LONGEST_OUTAGE:
            self._given_up = f"{fault}; it would have given no answer for {_roughly(so_far + pause)}"
            raise SkilltuneError(self._given_up)
        since = f" It has not answered for {_roughly(so_far)}." if so_far >= SHORTEST_OUTAGE else ""
        self._notify(f"{fault}.{since} Waiting {_roughly(pause)}, then sending fewer calls at once.", pause)

    def _wait_alone(self, fault: ProviderError, seconds: float) -> None:
        self._notify(f"{fault}. Trying again in {_roughly(seconds)}.", seconds)
        until = clock.now() + seconds
        while clock.now() < until:
            self._require_not_given_up()
            clock.doze_until(until)

    def _notify(self, text: str, pause: float) -> None:
        """Tells the user of a wait, now and then, and before any long one."""
        if clock.now() + pause >= self._last_notice + BETWEEN_NOTICES:
            self._last_notice = clock.now() + pause
            self._meter.say(text)

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._meter.say(text)


def _having_waited(reply: Reply, seconds: float) -> Reply:
    usage = reply.usage.model_copy(update={"waited": round(reply.usage.waited + seconds, 1)})
    return reply.model_copy(update={"usage": usage})


def _roughly(seconds: float) -> str:
    if seconds < 120:
        # A difference of two clock readings can be a hair over the whole number that was added.
        return f"{math.ceil(round(seconds, 3))} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


class Throttle:
    """Decides how many calls a model is sent at once, and when: fewer after trouble, and more as they succeed."""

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
