"""Counts what a run spends, and refuses to spend past its budget."""

import threading
import time
from collections.abc import Callable, Sequence

from skilltune.errors import SkilltuneError
from skilltune.models import NO_HINTS, Hints, Message, Model, Reply, Usage
from skilltune.workspace import Budget


class BudgetSpentError(SkilltuneError):
    def __init__(self, limit: str) -> None:
        super().__init__(f"the budget of {limit} is spent")
        self.limit = limit


class Meter:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.rollouts = 0
        self.usage = Usage()
        self._began = time.monotonic()
        self._calls_in_flight = 0
        self._dearest_call = {"tokens": 0.0, "dollars": 0.0}
        self._stopped: str | None = None
        self._lock = threading.Lock()

    def spent(self) -> dict[str, float]:
        """By the name of the limit that it counts against."""
        return {
            "rollouts": self.rollouts,
            "hours": (time.monotonic() - self._began) / 3600,
            "tokens": self.usage.tokens,
            "dollars": self.usage.dollars or 0.0,
        }

    def begin_rollout(self) -> None:
        with self._lock:
            if self.rollouts == self.budget.rollouts:
                raise BudgetSpentError("rollouts")
            self._refuse_if_spent()
            self.rollouts += 1

    def stop(self, reason: str) -> None:
        """Ends the rollouts under way at their next call to a model."""
        self._stopped = reason

    def watch(self, model: Model) -> Model:
        return _MeteredModel(model, self)

    def pay_for(self, call: Callable[[], Reply]) -> Reply:
        with self._lock:
            self._refuse_if_spent()
            self._calls_in_flight += 1
        usage = Usage()
        try:
            reply = call()
            usage = reply.usage
            return reply
        finally:
            with self._lock:
                self._calls_in_flight -= 1
                self.usage += usage
                for limit, cost in (("tokens", usage.tokens), ("dollars", usage.dollars or 0.0)):
                    self._dearest_call[limit] = max(self._dearest_call[limit], cost)

    def _refuse_if_spent(self) -> None:
        if self._stopped:
            raise SkilltuneError(self._stopped)
        if self.budget.dollars and self.usage.dollars is None:
            raise SkilltuneError("a model's price is unknown, so budget.dollars cannot be kept")
        spent = self.spent()
        for limit in ("hours", "tokens", "dollars"):
            # A call's cost is known only afterwards, so each is assumed to be as dear as the dearest so far.
            promised = (self._calls_in_flight + 1) * self._dearest_call.get(limit, 0.0)
            if (allowed := getattr(self.budget, limit)) and spent[limit] + promised > allowed:
                raise BudgetSpentError(limit)


class _MeteredModel:
    def __init__(self, model: Model, meter: Meter) -> None:
        self._model = model
        self._meter = meter

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        return self._meter.pay_for(lambda: self._model.complete(messages, hints))

    def close(self) -> None:
        self._model.close()
