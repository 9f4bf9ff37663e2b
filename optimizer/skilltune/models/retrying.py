"""Sees a call through a provider's faults, so that they cost time and never a score."""

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.models import (
    NO_HINTS,
    ContextOverflowError,
    Hints,
    Message,
    Model,
    ProviderError,
    Quote,
    Quoting,
    Reply,
    Usage,
    clock,
)
from skilltune.models.throttle import Throttle

if TYPE_CHECKING:
    from skilltune.execution.meter import Meter

# In seconds.
RETRY_WAITS = (0.5, 2.0, 4.0, 8.0)  # for a request that fails while the provider answers others
LONGEST_OUTAGE = 6 * 3600
SHORTEST_OUTAGE = 120  # less is part of what rollouts cost with this provider
BETWEEN_NOTICES = 300

FAILURES_BEFORE_A_PROBE = 2
PROBE = (Message(role="user", content="Reply with the word ready."),)
CUT_SHORT = "A reply was cut short by max_reply_tokens, and is scored as it is. A model that reasons needs more."


class RetryingModel:
    def __init__(self, model: Model, meter: "Meter", *, serves_rollouts: bool) -> None:
        self._model = model
        self._meter = meter
        self._serves_rollouts = serves_rollouts
        self._throttle = Throttle(self._require_hope)
        self._given_up = ""  # why
        self._overrun = Usage()  # the dearest call that broke its quote, as from a server that ignores the limit
        self._said: set[str] = set()
        self._last_notice = -math.inf

    def quote(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Quote:
        if isinstance(self._model, Quoting):
            quote = self._model.quote(messages, hints)
        else:
            quote = Quote(Usage(), Usage(), partial(self._model.complete, messages))
        return quote._replace(most=self._overrun) if self._overrun.tokens > quote.most.tokens else quote

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        throttle, began = self._throttle, clock.now()
        failures = answers_then = 0
        while True:
            with throttle.turn() as round_:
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
            if fault.kind == "declined" or failures == len(RETRY_WAITS):
                raise InfrastructureError(str(fault))
            failures, answers_then = failures + 1, throttle.answers
            self._wait_alone(fault, max(RETRY_WAITS[failures - 1], min(fault.retry_after, LONGEST_OUTAGE)))

    def close(self) -> None:
        self._model.close()

    def _require_hope(self) -> None:
        """A run outlives its proposer's model, whose other calls would sit out the very wait that one gave up."""
        self._meter.require_time()
        if self._given_up:
            raise SkilltuneError(self._given_up)

    def _try(self, messages: Sequence[Message], hints: Hints) -> tuple[Reply, float]:
        quote = self.quote(messages, hints)
        reply, sent = self._meter.pay_for(quote, hints, serves_rollouts=self._serves_rollouts)
        if reply.usage.tokens > max(quote.most.tokens, self._overrun.tokens):
            self._overrun = reply.usage
        if reply.cut_short:
            self._say_once(CUT_SHORT)
        if (trouble := self._throttle.speed_up(sent)) >= SHORTEST_OUTAGE:
            self._meter.note_outage(trouble if self._serves_rollouts else 0)
            self._meter.say(f"The model answers again, after {_roughly(trouble)}.")
            self._last_notice = -math.inf
        return reply, sent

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
            self._require_hope()
            clock.doze_until(until)

    def _notify(self, text: str, pause: float) -> None:
        """Now and then, and before any long wait."""
        if clock.now() + pause >= self._last_notice + BETWEEN_NOTICES:
            self._last_notice = clock.now() + pause
            self._meter.say(text)

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._meter.say(text)


def _having_waited(reply: Reply, seconds: float) -> Reply:
    return reply.model_copy(update={"usage": reply.usage.model_copy(update={"waited": round(seconds, 1)})})


def _roughly(seconds: float) -> str:
    if seconds < 120:
        # A difference of two clock readings can be a hair over the whole number that was added.
        return f"{math.ceil(round(seconds, 3))} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
