"""One session's calls to the model: what they may cost, what they did cost, and whose fault a failure is."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from skilltune.errors import AttemptLostError, InfrastructureError
from skilltune.models import ContextOverflowError, Hints, Message, Model, Reply, Usage
from skilltune.models.base import BrokenStreamError

_CHARACTERS_PER_TOKEN = 4
SLOW_REPLY_SECONDS = 60
LONG_WAIT_SECONDS = 5  # a client that hangs up after less had a reason of its own
OVERFLOWED, QUOTA_SPENT, BROKEN = "context_length_exceeded", "insufficient_quota", "broken_stream"


class Quota(NamedTuple):
    """The most that one session may spend on a model."""

    calls: int
    tokens: float
    dollars: float = math.inf


class RefusedCallError(Exception):
    """A call was refused through the caller's own doing, so it is told, and its rollout is scored as usual."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class NeedsModelError(Exception):
    """The code called the model where none is paid for, so its result says nothing."""


class SessionMeter:
    """Makes one session's calls to a model, keeps them within a quota, and counts their cost and waiting."""

    def __init__(self, model: Model | None, quota: Quota, now: Callable[[], float] = time.monotonic) -> None:
        """Without a model every call is refused, and `went_without` says so."""
        self.usage = Usage()
        self.went_without = False
        self._model = model
        self._quota = quota
        self._now = now
        self._calls = 0
        self._in_flight: list[int] = []  # the likely prompt tokens of each
        self._waited = self._waited_in_vain = 0.0
        self._waiting_since = 0.0
        self._fault: Exception | None = None
        self._closed = self._is_lost = False
        self._changed = threading.Condition()

    def complete(self, messages: Sequence[Message], hints: Hints, hung_up: Callable[[], bool] = lambda: False) -> Reply:
        """Calls the model for the code in the sandbox.

        Raises only `RefusedCallError`. A failure that is not the caller's comes out of `clock` and `settle`.

        A caller that has `hung_up` on a provider in trouble has met such a failure, though the reply came at last.
        """
        size = sum(len(message.content) for message in messages) // _CHARACTERS_PER_TOKEN
        with self._changed:
            model = self._admit(size)
        usage, began = Usage(), self._now()
        try:
            reply = model.complete(messages, hints.model_copy(update={"is_wanted": lambda: not self._is_lost}))
            usage = reply.usage
            if (usage.waited > LONG_WAIT_SECONDS or self._now() - began > SLOW_REPLY_SECONDS) and hung_up():
                raise InfrastructureError("the provider took longer to answer than the sandbox's client would wait")
            return reply
        except ContextOverflowError:
            # Claude Code knows it by these words.
            raise RefusedCallError(OVERFLOWED, "prompt is too long for the model's context") from None
        except BrokenStreamError as error:
            with self._changed:
                self._calls -= 1
                self._waited_in_vain += self._now() - began
            raise RefusedCallError(BROKEN, str(error)) from None
        except Exception as error:
            self.fail(error)
        finally:
            self._finish(size, usage)
        # Told of the failure, the code could finish with a wrong answer, and the agent be asked to mend it.
        with self._changed:
            self._changed.wait_for(lambda: self._closed)
        raise RefusedCallError("closed", "the session is over")

    def fail(self, error: Exception) -> None:
        self._fault = self._fault or error

    def clock(self) -> float:
        """The session's time, which stands still while a call waits for the model. Raises what a call has met."""
        with self._changed:
            if self._fault:
                raise self._fault
            return (self._waiting_since if self._in_flight else self._now()) - self._waited

    @property
    def delay(self) -> float:
        """Seconds lost to the provider's faults and limits, which calls made at once lose together."""
        return min(self.usage.waited + self._waited_in_vain, self._waited)

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Closes it on leaving. If the attempt is lost, no call is tried again, and those in flight are awaited."""
        try:
            yield
        except AttemptLostError:
            self._is_lost = True
            self.close()
            with self._changed:
                self._changed.wait_for(lambda: not self._in_flight)
            raise
        finally:
            self.close()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def settle(self) -> None:
        """Waits for the calls that the code left behind, since they are paid for, and may be why it failed."""
        with self._changed:
            self._changed.wait_for(lambda: self._fault or not self._in_flight)
        if self._fault:
            raise self._fault

    def _admit(self, size: int) -> Model:
        if self._fault:
            self._changed.wait_for(lambda: self._closed)
        if self._closed:
            raise RefusedCallError("closed", "the session is over")
        if self._model is None:
            self.went_without = True
            raise RefusedCallError("model_not_available", "no model is called in a check or a replay")
        quota = self._quota
        for unit, wanted, allowed in (
            ("calls", self._calls + 1, quota.calls),
            ("tokens", self.usage.tokens + sum(self._in_flight) + size, quota.tokens),
            ("dollars", self.usage.dollars or 0.0, quota.dollars),
        ):
            if wanted > allowed:
                raise RefusedCallError(QUOTA_SPENT, f"a task may spend {allowed:,g} {unit} on the model")
        self._calls += 1
        if not self._in_flight:
            self._waiting_since = self._now()
        self._in_flight.append(size)
        return self._model

    def _finish(self, size: int, usage: Usage) -> None:
        with self._changed:
            self.usage += usage
            self._in_flight.remove(size)
            if not self._in_flight:
                self._waited += self._now() - self._waiting_since
            self._changed.notify_all()
