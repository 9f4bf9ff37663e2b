"""Turns every limit of the budget into rollouts, with the gate and the sealed test set aside first."""

import math
from collections import deque

from skilltune.evaluation import Meter

# The skill grows during a run, and with it the cost of a rollout.
MARGIN = 1.25
RECENT_ROLLOUTS = 24


class BudgetAllowance:
    def __init__(self, meter: Meter, *, reserved: int) -> None:
        self._meter = meter
        self._reserved = reserved
        self._first = meter.spent()
        self._readings = deque([self._first])

    def rollouts_left(self) -> tuple[float, str]:
        spent = self._meter.spent()
        if spent["rollouts"] > self._readings[-1]["rollouts"]:
            self._readings.append(spent)
        while len(self._readings) > 1 and spent["rollouts"] - self._readings[1]["rollouts"] >= RECENT_ROLLOUTS:
            self._readings.popleft()
        left = {"rollouts": math.inf}
        for limit in spent:
            if allowed := getattr(self._meter.budget, limit):
                each = 1.0 if limit == "rollouts" else MARGIN * self._cost_of_a_rollout(limit, spent)
                left[limit] = (allowed - spent[limit]) / each if each else math.inf
        binding = min(left, key=left.__getitem__)
        return left[binding] - self._reserved, binding

    def seconds_left(self) -> float:
        spent = self._meter.spent()
        reserved = self._reserved * MARGIN * self._cost_of_a_rollout("hours", spent)
        return 3600 * max(0.0, (self._meter.budget.hours or math.inf) - spent["hours"] - reserved)

    def proposals_left(self, made: int) -> float:
        return (self._meter.budget.proposals or math.inf) - made

    def _cost_of_a_rollout(self, limit: str, spent: dict[str, float]) -> float:
        """The dearer of the whole run's mean and the recent one. Both include the proposers."""
        return max(
            (spent[limit] - since[limit]) / max(1.0, spent["rollouts"] - since["rollouts"])
            for since in (self._first, self._readings[0])
        )
