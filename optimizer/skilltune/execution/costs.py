"""The least budget that a run can do anything with, in every unit."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from types import MappingProxyType
from typing import NamedTuple

from skilltune.store import NO_SKILL, RolloutRow
from skilltune.workspace import Workspace

# The skill grows during a run, and with it the cost of a rollout.
MARGIN = {"rollouts": 1.0, "hours": 1.25, "tokens": 1.25, "dollars": 1.25}
NO_SKILL_SAMPLE = 3  # tasks that a run tries with no skill, to learn what that costs


class Cost(NamedTuple):
    """What rollouts cost, in the unit of each limit of the budget."""

    each: Mapping[str, float]  # of a rollout
    call: Mapping[str, float]  # the most that one call can cost, which must be free even for the last

    def of(self, rollouts: float, limit: str) -> float:
        return rollouts * MARGIN[limit] * self.each[limit] + self.call.get(limit, 0.0) if rollouts else 0.0


class MinimumBudget(NamedTuple):
    """The rollouts that a run cannot do without, and a guess at what each costs."""

    workspace: Workspace
    search: int  # rollouts, to measure the start and try an edit or two
    final: int  # and for the gate and the sealed test
    guess: Cost  # before any is made: one short turn each
    hours_to_begin: float
    no_skill: int = 0  # of the final rollouts, those that have no skill
    each_no_skill: Mapping[str, float] = MappingProxyType({})  # what one of them costs, once some have been tried

    @property
    def models(self) -> int:
        """How many models the agent has, and so how many rollouts one job takes."""
        return len(self.workspace.config.agent.model)

    def recalling(self, rows: Sequence[RolloutRow]) -> "MinimumBudget":
        """With the guess replaced by what a run's stored rollouts have cost."""
        made = [row for row in rows if row.phase != "replay" and row.score is not None]
        each = self._mean_cost([row for row in made if row.candidate != NO_SKILL])
        bare = self._mean_cost([row for row in made if row.candidate == NO_SKILL])
        return self._replace(guess=Cost({**self.guess.each, **each}, self.guess.call), each_no_skill=bare)

    def _mean_cost(self, rows: Sequence[RolloutRow]) -> dict[str, float]:
        agent = self.workspace.config.agent
        by_model = [[row for row in rows if row.model == model] for model in agent.models]
        if not all(by_model):
            return {}
        slowest = max(fmean(row.seconds for row in own) for own in by_model)
        return {
            "hours": slowest / (agent.concurrency * len(by_model)) / 3600,
            "tokens": fmean(fmean(r.prompt_tokens + r.reply_tokens + r.judge_tokens for r in own) for own in by_model),
            "dollars": fmean(fmean((r.dollars or 0) + r.judge_dollars for r in own) for own in by_model),
        }

    def to_confirm(self, cost: Cost, limit: str) -> float:
        """What the gate and the sealed test need. An agent with no skill may take far longer than `cost` says."""
        dearer = max(0.0, self.each_no_skill.get(limit, 0.0) - cost.each[limit])
        return cost.of(self.final, limit) + MARGIN[limit] * self.no_skill * dearer

    def short_of(self, cost: Cost) -> dict[str, float]:
        """Each limit that is too low, with what would be enough."""
        least = {limit: cost.of(self.search, limit) + self.to_confirm(cost, limit) for limit in cost.each}
        least["hours"] += self.hours_to_begin
        return {
            limit: need
            for limit, need in least.items()
            if need > (getattr(self.workspace.config.budget, limit) or math.inf)
        }

    def require(self, cost: Cost, basis: str) -> None:
        for limit, need in self.short_of(cost).items():
            raise self.workspace.problem(f"budget.{limit}", self.describe(limit, need, basis))

    def describe(self, limit: str, need: float, basis: str) -> str:
        parts = [
            *([f"{self.search} rollouts to measure the start and search"] if self.search else []),
            *([f"{self.final} for the gate and the sealed test"] if self.final else []),
        ]
        return (
            f"{_figure(getattr(self.workspace.config.budget, limit))} is too little; this run needs at least "
            f"{_figure(rounded_up(need))} {basis}: {', and '.join(parts)}"
        )


def rounded_up(amount: float) -> float:
    """The amount, rounded up to two figures."""
    step = 10.0 ** (math.floor(math.log10(amount)) - 1)
    return math.ceil(round(amount / step, 9)) * step


def _figure(amount: float) -> str:
    return f"{amount:,.10f}".rstrip("0").rstrip(".")
