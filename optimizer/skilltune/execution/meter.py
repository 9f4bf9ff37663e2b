"""Counts what a run spends, and refuses to spend past its budget."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from skilltune.errors import BudgetSpentError, SkilltuneError, StoppedError
from skilltune.models import Hints, Model, PreparedCall, ProviderError, Reply, Usage, clock
from skilltune.models.retrying import RetryingModel
from skilltune.workspace import Budget

SECONDS_OF_GRACE = 1  # for the calls in flight when a run is stopped


def amounts(usage: Usage) -> dict[str, float]:
    """The usage, by the name of the limit that it counts against."""
    return {"tokens": usage.tokens, "dollars": usage.dollars or 0.0}


class Meter:
    """Counts the rollouts, time, tokens and dollars of one command, and holds each call to the budget."""

    def __init__(self, budget: Budget, say: Callable[[str], None] = lambda text: None) -> None:
        """`say` tells the user what a model is being waited for."""
        self.budget = budget
        self.say = say
        self.rollouts = 0
        self.usage = Usage()
        self.before_call: Callable[[], None] = lambda: None  # where a run writes down `at_most`, in case it is killed
        self.set_aside: Mapping[str, float] = {}  # by limit: what may not be spent yet
        self.dearest_call = amounts(Usage())  # the most that was ever held for a rollout's call
        self._began = clock.now()
        self._held: list[Usage] = []  # the most that each call in flight can cost
        self._on_rollouts = dict.fromkeys(self.spent(), 0.0)
        self._under_way = 0
        self._counted_until = self._outage_ended = self._began
        self._stopped: tuple[str, float] | None = None
        self._changed = threading.Condition()

    def carry_over(self, *, rollouts: int, usage: Usage, seconds: float) -> None:
        """Counts what the run spent before it was resumed."""
        with self._changed:
            self.rollouts += rollouts
            self.usage += usage
            self._began -= seconds

    def at_most(self) -> Usage:
        """The usage so far, with the most that the calls in flight can cost."""
        with self._changed:
            return sum(self._held, self.usage)

    def spent(self) -> dict[str, float]:
        return {"rollouts": self.rollouts, "hours": (clock.now() - self._began) / 3600, **amounts(self.usage)}

    def spent_on_rollouts(self) -> dict[str, float]:
        """What this process's rollouts have cost, without failed calls or outages. It predicts the cost of more."""
        with self._changed:
            return dict(self._on_rollouts)

    @contextmanager
    def rollout(self) -> Iterator[None]:
        with self._changed:
            if self._left("rollouts") < 1:
                raise BudgetSpentError("rollouts")
            self.require_time()
            self._require_room(amounts(Usage()))
            self.rollouts += 1
            self._count_time(1)
        finished = False
        try:
            yield
            finished = True
        finally:
            with self._changed:
                self._count_time(-1)
                self._on_rollouts["rollouts"] += finished

    def note_outage(self, seconds: float) -> None:
        """Takes an outage off the time that rollouts cost. It comes off once where models were down together."""
        with self._changed:
            self._count_time(0)
            if seconds:
                seconds = min(seconds, self._counted_until - self._outage_ended)
                self._outage_ended = self._counted_until
            self._on_rollouts["hours"] -= seconds / 3600 if self._under_way else 0

    def stop(self, reason: str) -> None:
        """Ends the rollouts under way at their next call to a model, and soon the calls in flight."""
        self._stopped = self._stopped or (reason, clock.now())

    def watch(self, model: Model, *, serves_rollouts: bool = True) -> RetryingModel:
        """The same model, kept to the budget and waited for through its provider's faults."""
        return RetryingModel(model, self, serves_rollouts=serves_rollouts)

    def require_time(self) -> None:
        if self._stopped:
            raise StoppedError(self._stopped[0])
        if self._left("hours") <= 0:
            raise BudgetSpentError("hours")

    def pay_for(self, call: PreparedCall, hints: Hints, *, serves_rollouts: bool) -> tuple[Reply, float]:
        """Makes one try, once the most that it can cost is held. Also gives the time at which it was sent."""
        self._hold(call.most, serves_rollouts)
        called_off = False

        def enough(text: str) -> bool:
            nonlocal called_off
            called_off = self._left("hours") <= 0 or bool(
                self._stopped and clock.now() > self._stopped[1] + SECONDS_OF_GRACE
            )
            return called_off or bool(hints.enough and hints.enough(text))

        billed = answered = Usage()
        try:
            self.before_call()
            billed, sent = call.most, clock.now()  # an interrupted call may be billed in full
            reply = call.send(hints.model_copy(update={"enough": enough}))
            billed = answered = reply.usage
        except SkilltuneError as error:
            billed = error.billed if isinstance(error, ProviderError) else Usage()
            raise
        finally:
            self._settle(call.most, billed, answered if serves_rollouts else Usage())
            if called_off:  # half a reply must not be scored
                self.require_time()
        return reply, sent

    def _hold(self, usage: Usage, serves_rollouts: bool) -> None:
        most = amounts(usage)
        if self.budget.dollars and usage.dollars is None:
            raise SkilltuneError("a model has no known price, so budget.dollars cannot be kept; state its `price`")
        with self._changed:
            while True:
                self.require_time()
                self._require_room(most)
                # The calls in flight will mostly cost far less than is held for them.
                if all(held <= self._left(limit) for limit, held in self._held_with(usage).items()):
                    break
                self._changed.wait(clock.MOMENT)
            self._held.append(usage)
            if serves_rollouts and self._under_way:
                self.dearest_call = {limit: max(most[limit], self.dearest_call[limit]) for limit in most}

    def _held_with(self, usage: Usage) -> dict[str, float]:
        calls = [amounts(call) for call in (usage, *self._held)]
        return {limit: sum(call[limit] for call in calls) for limit in calls[0]}

    def _settle(self, held: Usage, billed: Usage, answered: Usage) -> None:
        with self._changed:
            self._held.remove(held)
            self.usage += billed
            for limit, amount in amounts(answered).items() if self._under_way else ():
                self._on_rollouts[limit] += amount
            self._changed.notify_all()

    def _require_room(self, most: Mapping[str, float]) -> None:
        if self.budget.dollars and self.usage.dollars is None:
            raise SkilltuneError("some of what was spent has no known price, so budget.dollars cannot be kept")
        for limit, amount in most.items():
            if amount > self._left(limit):
                raise BudgetSpentError(limit)

    def _left(self, limit: str) -> float:
        allowed: float = getattr(self.budget, limit) or float("inf")
        return allowed - self.set_aside.get(limit, 0.0) - self.spent()[limit]

    def _count_time(self, more_under_way: int) -> None:
        now = clock.now()
        self._on_rollouts["hours"] += (now - self._counted_until) / 3600 if self._under_way else 0
        self._counted_until = now
        self._under_way += more_under_way
