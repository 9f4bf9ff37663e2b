import time

import pytest

from skilltune.errors import BudgetSpentError, InputError
from skilltune.execution.budget import SearchBudget
from skilltune.execution.costs import Cost, MinimumBudget
from skilltune.execution.meter import Meter
from skilltune.models import NO_HINTS, PreparedCall, ProviderError, Reply, Usage
from skilltune.workspace import Workspace
from tests.skilltune.support.rollouts import rollout_of, runner_of

FINAL = 20
GUESS = Cost({"rollouts": 1, "hours": 0.0001, "tokens": 10, "dollars": 0.01}, {"tokens": 500, "dollars": 0.5})


class Spender:
    """A model whose call costs `tokens`, as many tenths of a cent and as many seconds, and may cost five times that."""

    def __init__(self, tokens, clock):
        self.tokens, self.faults, self._clock = tokens, [], clock

    def prepare(self, messages, hints=NO_HINTS):
        return PreparedCall(Usage(), Usage(prompt_tokens=5 * self.tokens, dollars=self.tokens / 200), self._send)

    def _send(self, hints):
        if self.faults:
            raise self.faults.pop()
        for _ in range(self.tokens // 10):
            self._clock.skipped += 10
            if hints.enough(""):
                break
        return Reply(text="", usage=Usage(prompt_tokens=self.tokens, dollars=self.tokens / 1000))


class Night:
    def __init__(self, project, clock, **budget):
        project.configure(budget=budget)
        workspace = Workspace(project.root)
        self.meter, self.model = Meter(workspace.config.budget), Spender(100, clock)
        self._agent = self.meter.watch(self.model)
        self.proposer = self.meter.watch(Spender(1000, clock), serves_rollouts=False)
        self.budget = SearchBudget(self.meter, MinimumBudget(workspace, 20, FINAL, GUESS, 0))

    def roll_out(self, count):
        for _ in range(count):
            with self.meter.rollout():
                self._agent.complete([])


LIMITS = [{"tokens": 20_000}, {"dollars": 20}, {"hours": 20_000 / 3600}]


@pytest.mark.parametrize("budget", LIMITS)
def test_a_proposer_cannot_spend_the_gate(project, skipped_time, budget):
    night = Night(project, skipped_time, **budget)
    with night.budget.reserving():
        night.roll_out(8)
        night.budget.remaining()
        with pytest.raises(BudgetSpentError):
            [night.proposer.complete([]) for _ in range(20)]
    night.roll_out(FINAL)
    ((limit, allowed),) = budget.items()
    assert 0.7 * allowed < night.meter.spent()[limit] <= allowed


@pytest.mark.parametrize("budget", LIMITS)
def test_the_search_uses_the_budget_though_rollouts_grow_dearer(project, skipped_time, budget):
    night = Night(project, skipped_time, **budget)
    with night.budget.reserving():
        while night.budget.remaining().rollouts >= 4:
            night.roll_out(4)
            night.model.tokens += 2
    night.roll_out(FINAL)
    ((limit, allowed),) = budget.items()
    assert 0.85 * allowed < night.meter.spent()[limit] <= allowed


def test_a_search_on_cheap_requests_leaves_enough_for_the_tasks_of_the_gate(project, skipped_time):
    project.configure(triggering={})
    night = Night(project, skipped_time, tokens=5_000)
    with night.budget.reserving():
        while night.budget.remaining().rollouts >= 4:
            night.roll_out(4)
            night.model.tokens = 10
        assert night.meter.set_aside["tokens"] == 1.25 * FINAL * 100 + 500  # with the margin, and one call's most


def test_proposers_and_outages_are_not_taken_for_the_cost_of_rollouts(project, skipped_time, monkeypatch):
    monkeypatch.setattr("skilltune.models.retrying.LONGEST_OUTAGE", 7200)
    night = Night(project, skipped_time, hours=8)
    night.roll_out(4)
    night.proposer.complete([])
    night.model.faults.append(ProviderError("down", "unavailable", retry_after=3600))
    night.roll_out(4)
    night.budget.remaining()
    assert night.meter.set_aside["hours"] * 3600 == pytest.approx(1.25 * FINAL * 100, rel=0.05)
    assert night.meter.set_aside["tokens"] == 1.25 * FINAL * 100 + 500


def test_a_budget_that_proves_too_small_is_told_a_figure_that_is_enough(project, skipped_time):
    night, said = Night(project, skipped_time, tokens=2000), []
    night.meter.say = said.append
    with pytest.raises(BudgetSpentError), night.budget.reserving():
        night.roll_out(24)
    assert "2,000 is too little; this run needs at least 6,000 at what its first" in said[0]
    night = Night(project, skipped_time, tokens=5900)
    night.roll_out(8)
    with pytest.raises(InputError, match="at least 6,000"):
        night.budget.require_enough()
    night = Night(project, skipped_time, tokens=6000)
    with night.budget.reserving():
        night.roll_out(20)
        night.budget.require_enough()
    night.roll_out(FINAL)


def test_a_rollouts_seconds_leave_out_its_waits(project, environment):
    class Waits:
        def complete(self, messages, hints):
            time.sleep(0.2)
            return Reply(text="", usage=Usage(waited=0.2))

    runner, task = runner_of(environment, Waits()), next(iter(Workspace(project.root).load_tasks().values()))
    began = time.monotonic()
    rollout = rollout_of(runner, task)
    assert 0 < rollout.seconds <= time.monotonic() - began - 0.2


def test_rollouts_that_the_search_planned_before_some_were_lost_cannot_spend_the_gate(project, skipped_time):
    night = Night(project, skipped_time, rollouts=FINAL + 8)
    night.meter.carry_over(rollouts=3, usage=Usage(), seconds=0)
    with pytest.raises(BudgetSpentError), night.budget.reserving():
        night.roll_out(8)
    night.roll_out(FINAL)


def test_a_proposer_that_overlaps_a_rollout_is_no_part_of_its_cost(project, skipped_time):
    night = Night(project, skipped_time, tokens=20_000)
    with night.meter.rollout():
        night.meter.watch(night.model).complete([])
        night.proposer.complete([])
    night.budget.remaining()
    assert night.meter.set_aside["tokens"] == 1.25 * FINAL * 100 + 500


def test_the_search_leaves_what_rollouts_with_no_skill_were_seen_to_cost(project, skipped_time):
    night = Night(project, skipped_time, dollars=20)
    night.budget.minimum = night.budget.minimum._replace(no_skill=4, each_no_skill={"dollars": 1.0})
    with night.budget.reserving():
        while night.budget.remaining().rollouts >= 4:
            night.roll_out(4)
    night.roll_out(FINAL - 4)
    assert 4 * 1.0 < 20 - night.meter.spent()["dollars"] < 8
