"""Works out what a budget buys in each stage of a run, from what a few rollouts have cost."""

import math
from bisect import bisect_left
from collections.abc import Mapping

from skilltune.execution.costs import MARGIN, NO_SKILL_SAMPLE, Cost, MinimumBudget, rounded_up
from skilltune.execution.meter import amounts
from skilltune.models import Usage, is_handed_off, is_local
from skilltune.models.pricing import Pricing
from skilltune.proposers.reflect import can_research
from skilltune.proposers.registry import proposer_names
from skilltune.run.suite import Suite
from skilltune.search import DEFAULT_SEARCH
from skilltune.store.eval_records import BudgetPlan, CostEstimate, Stage
from skilltune.workspace import Config
from skilltune.workspace.config import USUAL_PROPOSALS

MOST_PROPOSALS = 1000  # that are planned for, where they have no limit

# A proposer is too dear to try, so its tokens are guessed: the prompts', the replies', and those read from the cache.
RESEARCH_SESSION = (600_000, 20_000, 540_000)  # 20 replies, in a conversation that grows to 60,000 tokens
RESEARCH_SESSIONS = 4
SHORT_PROPOSAL = (4_000, 500, 0)
SHORT_PROPOSALS_SHARE = 0.5  # the other proposers need no model

Amounts = Mapping[str, float]  # by limit of the budget


class RunSizer:
    """Shares out a run's rollouts among its stages as the run itself will, and prices them."""

    def __init__(
        self, suite: Suite, minimum: MinimumBudget, start: Cost, searching: Amounts, *, is_priced: bool
    ) -> None:
        """`start` is what a rollout of the start costs, and `searching` what one under an edit does."""
        self._suite, self._minimum, self._is_priced = suite, minimum, is_priced
        self._start, self._searching = start, searching
        self._config = minimum.workspace.config
        self._limits: Amounts = self._config.budget.model_dump(exclude={"proposals"}, exclude_none=True)
        self._a_proposal = minimum.models * DEFAULT_SEARCH.rollouts_per_proposal
        self._most_search = self._a_proposal * (self._config.budget.proposals or MOST_PROPOSALS)
        self._a_round = minimum.models * 2 * len(suite.split("val")) if minimum.final else 0

    def plan(self) -> BudgetPlan:
        proposals, limits = self._config.budget.proposals, self._limits
        # Rollouts beyond those of the proposals buy more rounds of the gate.
        ample = self._most_search + DEFAULT_SEARCH.most_gate_rounds * self._a_round / DEFAULT_SEARCH.gate_share
        most = int(min(limits.get("rollouts", math.inf), self._measured() + self._minimum.final + ample))
        rollouts = bisect_left(range(1, most + 1), True, key=lambda total: bool(self._exceeded(total)))
        stages = self._within_limits(self._stages(rollouts))
        exceeded = self._exceeded(rollouts + 1) if stages["search"]["rollouts"] < self._most_search else []
        in_full = self._rollouts_for(proposals or USUAL_PROPOSALS)
        too_low = self._exceeded(in_full)
        enough = self._needed(in_full if too_low else rollouts, MARGIN)
        unlimited = ["dollars"] if "dollars" not in limits and self._is_priced and enough["dollars"] else []
        return BudgetPlan(
            stages={name: self.estimate(cost) for name, cost in stages.items() if any(cost.values())},
            proposals=int(stages["search"]["rollouts"] // self._a_proposal),
            ended_by=exceeded[0] if exceeded else "proposals" if proposals else None,
            too_low=tuple(too_low),
            advice={limit: rounded_up(enough[limit]) for limit in too_low + unlimited},
        )

    def _within_limits(self, stages: dict[Stage, Amounts]) -> dict[Stage, Amounts]:
        """The proposer is cut off where the other stages leave too little even for its first proposal."""
        wanted, others = stages["proposer"], [cost for name, cost in stages.items() if name != "proposer"]
        left = {limit: allowed - sum(cost[limit] for cost in others) for limit, allowed in self._limits.items()}
        share = min([1.0, *(max(0.0, left[limit]) / wanted[limit] for limit in left if wanted[limit])])
        return stages | {"proposer": {limit: share * amount for limit, amount in wanted.items()}}

    def _rollouts_for(self, proposals: int) -> int:
        """The rollouts of a whole run that makes this many."""
        least = self._measured() + self._minimum.final + self._a_proposal * proposals
        totals = range(least, least + DEFAULT_SEARCH.most_gate_rounds * self._a_round + 1)
        return next(total for total in totals if total - self._later_rounds(total) >= least)

    def _measured(self) -> int:
        jobs = (self._config.budget.rollouts or 0) / self._minimum.models
        return self._minimum.models * DEFAULT_SEARCH.tasks_to_measure(len(self._suite.split("train")), jobs)

    def _later_rounds(self, total: int) -> int:
        return self._a_round and self._a_round * (self._suite.gate_rounds_within(total) - 1)

    def _stages(self, total: int) -> dict[Stage, Amounts]:
        """What each stage costs in a run of this many rollouts."""
        minimum, each, later = self._minimum, self._start.each, self._later_rounds(total)
        search = min(self._most_search, max(0, total - self._measured() - minimum.final - later))
        proposer = amounts(_proposers_usage(self._config, max(1, search // self._a_proposal)))
        sealed, bare = minimum.final - self._a_round - minimum.no_skill, {**each, **minimum.each_no_skill}
        return {
            "measuring": {limit: self._measured() * each[limit] for limit in each},
            "proposer": {limit: proposer.get(limit, 0.0) for limit in each},
            "search": {limit: search * self._searching[limit] for limit in each},
            "gate": {limit: (self._a_round + later) * each[limit] for limit in each},
            "sealed test": {limit: sealed * each[limit] + minimum.no_skill * bare[limit] for limit in each},
        }

    def _needed(self, total: int, margin: Amounts | None = None) -> dict[str, float]:
        """The limits under which a run makes this many rollouts."""
        stages, start, needed = self._stages(total), self._start, {"hours": self._minimum.hours_to_begin}
        for limit in start.each:
            # The search leaves more than the first round of the gate and the sealed test are likely to cost.
            likely = self._a_round * start.each[limit] + stages["sealed test"][limit]
            rest = (sum(stage[limit] for stage in stages.values()) - likely) * (margin[limit] if margin else 1)
            kept = self._minimum.to_confirm(start, limit) + start.call.get(limit, 0.0)
            pricing = min(self._minimum.no_skill, NO_SKILL_SAMPLE * self._minimum.models)
            rest += pricing * self._minimum.each_no_skill.get(limit, 0.0)
            needed[limit] = needed.get(limit, 0.0) + rest + kept
        return needed

    def _exceeded(self, total: int) -> list[str]:
        needed = self._needed(total)
        return [limit for limit, allowed in self._limits.items() if needed[limit] > allowed]

    def estimate(self, cost: Amounts) -> CostEstimate:
        dollars = cost["dollars"] if self._is_priced else None
        return CostEstimate(
            rollouts=round(cost["rollouts"]), hours=cost["hours"], tokens=round(cost["tokens"]), dollars=dollars
        )


def _proposers_usage(config: Config, proposals: int) -> Usage:
    """A guess at what the proposer's model uses in a search of that many proposals."""
    name = config.proposer.model
    if not name or "reflect" not in proposer_names(config):
        return Usage()
    if can_research(config):
        each, times = RESEARCH_SESSION, min(RESEARCH_SESSIONS, proposals)
    else:
        each, times = SHORT_PROPOSAL, max(1, round(SHORT_PROPOSALS_SHARE * proposals))
    prompt, reply, read = each
    if is_local(name) or is_handed_off(name):
        once = Usage(prompt_tokens=prompt, reply_tokens=reply)
    else:
        once = Pricing(config.proposer.model_settings).usage(prompt, reply, read=read, written=prompt - read)
    return Usage(prompt_tokens=times * once.tokens, dollars=once.dollars and times * once.dollars)
