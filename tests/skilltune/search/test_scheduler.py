"""Several trials at once, on a simulated agent."""

from collections import Counter

import pytest

from benchmarks.simulated import Landscape, World, simulate
from benchmarks.simulated.executor import SimulatedExecutor
from benchmarks.simulated.landscapes import Idea
from benchmarks.simulated.run import problem_of, search_of
from skilltune.search import search

HELPFUL = Landscape((Idea(1 / 3, cure=0.8),))


class Counting(SimulatedExecutor):
    """Notes the most rollouts that were ever under way at once."""

    under_way = most = 0

    def submit(self, jobs, phase):
        wait = super().submit(jobs, phase)
        self.under_way += len(jobs)
        self.most = max(self.most, self.under_way)

        def collect():
            self.under_way -= len(jobs)
            return wait()

        return collect


def test_up_to_eight_rollouts_at_once_take_one_trial_at_a_time():
    unsolved = HELPFUL._replace(levels=(0.01, 0.05))  # so that every group shows a failure at once
    executor = Counting(world := World(unsolved, 0))
    assert search_of(world, executor, 8) == simulate(World(unsolved, 0), 1).found
    assert executor.most == 6


@pytest.mark.parametrize(("is_noisy", "most"), [(False, {1}), (True, {2, 3})])
def test_only_a_noisy_agent_gets_second_tries_even_with_many_trials_under_way(is_noisy, most):
    world = World(HELPFUL, 0)
    search(problem_of(world)._replace(concurrency=32, is_noisy=is_noisy), world.proposers, SimulatedExecutor(world))
    assert max(Counter((job.candidate.id, job.task.id) for job in world.jobs).values()) in most


def test_more_are_kept_busy_within_the_budget_and_repeatably():
    outcome, executor = simulate(World(HELPFUL, 0), 32), Counting(world := World(HELPFUL, 0))
    assert search_of(world, executor, 32) == outcome.found
    assert 32 <= executor.most <= 48 + 12 + 4 * 6
    assert outcome.rollouts <= 600
    assert outcome.true_gain > 0.2


def test_trials_under_way_count_as_proposals():
    world = World(HELPFUL, 0, proposals=4)
    found = simulate(world, 32).found
    assert (len(world.briefs), found.proposals, found.stopped) == (4, 4, "proposals")


def test_an_edits_first_verdict_is_that_of_its_screening_however_often_it_is_proposed():
    class Stubborn(World):
        def propose(self, brief):
            self.edit = getattr(self, "edit", None) or super().propose(brief)
            self.verdicts = brief.earlier
            return self.edit

    world = Stubborn(Landscape(), 0)
    assert simulate(world, 32).found.stopped == "exhausted"
    assert next(verdict for verdict in world.verdicts if verdict.edit).outcome != "rejected"
