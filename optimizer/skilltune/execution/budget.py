"""Turns every limit of the budget into rollouts, with the gate and the sealed test set aside first."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from skilltune.errors import BudgetSpentError, InputError
from skilltune.execution.base import Remaining
from skilltune.execution.costs import MARGIN, Cost, MinimumBudget
from skilltune.execution.meter import Meter

RECENT_ROLLOUTS = 24


class SearchBudget:
    """What the search may spend, by what its rollouts have really cost."""

    def __init__(self, meter: Meter, minimum: MinimumBudget, proposals_before: int = 0) -> None:
        self._meter = meter
        self.minimum = minimum
        self.final_rollouts = minimum.final  # of the gate and the sealed test
        self._proposals_before = proposals_before
        self._readings = deque([meter.spent_on_rollouts()])
        self._origin = self._readings[0]
        self._at_first: Mapping[str, float] | None = None  # what a rollout of the start cost

    @contextmanager
    def reserving(self) -> Iterator[None]:
        """Within it, the meter refuses whatever would be paid for out of the gate and the sealed test."""
        self._set_aside()
        try:
            yield
        except BudgetSpentError:
            try:
                self.require_enough()
            except InputError as shortage:  # the run has ended, so this is advice for the next
                self._meter.say(f"{shortage}.")
            raise
        finally:
            self._meter.set_aside = {}

    def require_enough(self) -> None:
        """Refuses a budget that is too small, once some rollouts have shown what they really cost."""
        self._set_aside()
        if self._at_first:
            self.minimum.require(Cost(self._at_first, self._meter.dearest_call), "at what its first rollouts cost")

    def remaining(self, proposals_made: int = 0) -> Remaining:
        cost = self._set_aside()
        left = {limit: self._room(limit, cost) / each if each else math.inf for limit, each in cost.each.items()}
        binding = min(left, key=left.__getitem__)
        proposals = (self._meter.budget.proposals or math.inf) - self._proposals_before - proposals_made
        return Remaining(left[binding] / self.minimum.models, binding, proposals)

    def seconds_left(self) -> float:
        return 3600 * max(0.0, self._room("hours", self._set_aside()))

    def _room(self, limit: str, cost: Cost) -> float:
        allowed: float = getattr(self._meter.budget, limit) or math.inf
        return allowed - self._meter.spent()[limit] - self._meter.set_aside[limit] - cost.call.get(limit, 0.0)

    def _set_aside(self) -> Cost:
        """Sets the gate and the test aside anew, and gives what a rollout of the search should be taken to cost."""
        spent, readings = self._meter.spent_on_rollouts(), self._readings
        if spent["rollouts"] > readings[-1]["rollouts"]:
            readings.append(spent)
            self._at_first = self._at_first or _mean(self._origin, spent)
        while len(readings) > 1 and spent["rollouts"] - readings[1]["rollouts"] >= RECENT_ROLLOUTS:
            readings.popleft()
        if self._at_first is None:
            cost = final = self.minimum.guess
        else:
            whole, recent = _mean(self._origin, spent), _mean(readings[0], spent)
            cost = Cost({limit: max(whole[limit], recent[limit]) for limit in spent}, self._meter.dearest_call)
            # Half of the gate is the start's, which may be the dearer: it may be over its cap, or fail at length.
            # With [triggering], the search may dwell on requests, which cost far less than the tasks beside them.
            share = 1 if self.minimum.workspace.config.triggering else 1 / 2
            paired = {limit: each + share * max(0, self._at_first[limit] - each) for limit, each in cost.each.items()}
            final = Cost(paired, cost.call)
        self._meter.set_aside = {limit: self.minimum.to_confirm(final, limit) for limit in spent}
        return Cost({limit: each * MARGIN[limit] for limit, each in cost.each.items()}, cost.call)


def _mean(before: Mapping[str, float], after: Mapping[str, float]) -> dict[str, float]:
    return {limit: max(0.0, after[limit] - before[limit]) / (after["rollouts"] - before["rollouts"]) for limit in after}
