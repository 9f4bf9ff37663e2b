"""The real search, on a simulated agent whose true scores are known."""

from copy import deepcopy
from statistics import fmean

import numpy as np
import optuna
import pytest

from benchmarks.simulated import Landscape, World, simulate
from benchmarks.simulated.executor import SimulatedExecutor
from benchmarks.simulated.landscapes import Idea
from benchmarks.simulated.resumed import simulate_with_kills
from benchmarks.simulated.run import problem_of
from benchmarks.simulated.world import kind_of
from skilltune.sdk import Sdk
from skilltune.search import SearchProblem, SearchSettings, search
from skilltune.search.effect_model import EffectModel
from skilltune.search.layout import try_layout
from skilltune.search.revisit import most_informative_revisit
from skilltune.search.state import measure_start
from skilltune.search.study import parameter_of
from skilltune.skill import AddBlock, Edit, Start
from skilltune.task_clusters import TaskClusters
from skilltune.tasks import Task

HELPFUL = Landscape((Idea(1 / 3, cure=0.8),))


def search_in(world, proposers=None, *, is_noisy=True, **settings):
    problem, executor = problem_of(world)._replace(is_noisy=is_noisy), SimulatedExecutor(world)
    return search(problem, proposers or world.proposers, executor, settings=SearchSettings(**settings))


def test_finds_planted_gains_within_its_budget():
    outcomes = [simulate(World(HELPFUL, seed)) for seed in range(4)]
    assert fmean(outcome.true_gain for outcome in outcomes) > 0.25
    assert all(outcome.rollouts <= 600 for outcome in outcomes)


def test_the_search_and_its_proposers_see_training_tasks_only():
    world = World(HELPFUL, 0)
    outcome = simulate(world)
    briefed = [case.task for brief in world.briefs for case in brief.failures + brief.successes]
    untried = [task for brief in world.briefs for task in brief.untried]
    assert {task.split for task in briefed + untried + [j.task for j in world.jobs[: outcome.search_rollouts]]} == {
        "train"
    }


def test_no_candidate_over_the_cap_is_ever_run():
    world = World(Landscape((Idea(1, cure=0.8),), max_tokens=400), 0, proposals=15)
    assert simulate(world).found.best.edits
    assert 300 < max(job.candidate.tokens for job in world.jobs) <= 400


def test_an_example_is_never_measured_on_its_own_task():
    class Exemplary(World):
        def propose(self, brief):
            return super().propose(brief).model_copy(update={"sources": (brief.failures[0].task.id,)})

    world = Exemplary(HELPFUL, 0)
    simulate(world)
    assert any(job.candidate.sources for job in world.jobs)
    assert not any(job.task.id in job.candidate.sources for job in world.jobs)


def test_a_repeated_proposal_costs_no_rollouts_and_ends_the_search():
    class Stubborn(World):
        def propose(self, brief):
            return brief.earlier[0].edit if brief.earlier else super().propose(brief)

    world = Stubborn(Landscape(), 0)
    outcome = simulate(world)
    assert outcome.found.stopped == "exhausted"
    assert len({job.candidate.id for job in world.jobs}) == 2


def test_failures_outside_the_measured_sample_are_found():
    class NearlySolved(World):
        def remaining(self, made=0):
            return super().remaining(made)._replace(rollouts=120 - len(self.jobs))

        def true_score(self, candidate, task):
            return float(len(self.jobs) <= 24 or task in [job.task for job in self.jobs[:24]])

    world = NearlySolved(Landscape(), 0)
    simulate(world)
    assert world.briefs


def test_a_group_whose_sample_passed_is_measured_further_before_any_proposal():
    class OneKindPassesAtFirst(World):
        def true_score(self, candidate, task):
            return float(kind_of(task) == "zip logs" and task in [job.task for job in self.jobs[:25]])

    world = OneKindPassesAtFirst(Landscape(), 0, proposals=1)
    simulate(world)
    later = [job.task for job in world.jobs[25:] if not job.candidate.edits]
    assert {kind_of(task) for task in later[:3]} == {"zip logs"}
    assert "zip logs" in {kind_of(case.task) for case in world.briefs[0].failures + world.briefs[0].other_failures}


class LuckyAtFirst(World):
    def true_score(self, candidate, task):
        return float(len(self.jobs) <= len(self.split("train")))


def test_a_lucky_pass_of_every_task_does_not_end_the_search():
    assert simulate(LuckyAtFirst(Landscape(tasks=20), 0, proposals=3)).found.proposals == 3


def test_an_agent_that_repeats_itself_is_not_asked_twice():
    world = LuckyAtFirst(Landscape(tasks=20), 0)
    search_in(world, is_noisy=False)
    assert (len(world.jobs), world.briefs) == (len(world.split("train")), [])


def test_a_start_that_keeps_passing_is_soon_left_alone():
    class Solved(World):
        def true_score(self, candidate, task):
            return 1.0

    outcome = simulate(Solved(Landscape(tasks=20), 0))
    assert (outcome.found.stopped, outcome.rollouts) == ("exhausted", 24)


def test_a_seed_repeats_a_search():
    assert simulate(World(HELPFUL, 1)) == simulate(World(HELPFUL, 1))


@pytest.fixture
def two_groups():
    tasks = [Task(id=f"{kind}{n}", prompt=kind, expected=1) for kind in ("parse", "merge") for n in range(27)]
    clusters = TaskClusters(tasks, {}, Sdk())
    model = EffectModel(clusters)
    model.add("edit", aimed_at=0)
    return model, *(np.flatnonzero(clusters.group_of == group) for group in (0, 1))


def test_failed_tasks_that_pass_on_a_second_try_earn_little_credit(two_groups):
    model, aimed, _ = two_groups
    for number, task in enumerate(aimed):
        model.observe(task, [], number % 2)
    for number, task in enumerate(aimed[::2]):
        model.observe(task, ["edit"], number % 2)
    # On the retried tasks the raw gain is 46 points, all of it chance.
    assert (model.beliefs().predict(["edit"]) - model.beliefs().predict([]))[aimed].mean() < 0.15


def test_harm_elsewhere_counts_against_an_edit(two_groups):
    model, aimed, others = two_groups
    for task in aimed:
        model.observe(task, [], 0)
        model.observe(task, ["edit"], 0.4)
    assert model.effect("edit").mean > 0.15
    for task in others:
        model.observe(task, [], 1)
        model.observe(task, ["edit"], 0)
    assert model.effect("edit").mean < 0


def test_retiring_an_edit_leaves_other_beliefs_as_if_it_had_stayed(two_groups):
    model, aimed, others = two_groups
    model.add("gone", aimed_at=1)
    for task in [*aimed, *others]:
        model.observe(task, ["edit", "gone"], task % 2)
    kept = deepcopy(model)
    model.retire("gone")
    for each in (model, kept):
        each.add("new", aimed_at=1)
        for task in others:
            each.observe(task, ["edit", "new"], 1)
    assert model.edits == ["edit", "new"]
    for edit in model.edits:
        assert model.effect(edit).model_dump() == pytest.approx(kept.effect(edit).model_dump(), abs=1e-3)


@pytest.mark.parametrize("concurrency", [1, 32])
def test_a_long_search_lets_edits_go_and_still_accounts_for_them(monkeypatch, concurrency):
    retired, retire = [], EffectModel.retire
    monkeypatch.setattr(EffectModel, "retire", lambda model, edit: (retired.append(edit), retire(model, edit)))
    world = World(HELPFUL, 0)
    outcome = simulate(world, concurrency, SearchSettings(most_modelled_edits=6, most_spare_edits=1))
    assert len(retired) > 10
    assert outcome.true_gain > 0.2
    assert {edit.id for job in world.jobs for edit in job.candidate.edits} == set(outcome.found.estimates.effects)
    assert {job.candidate.id for job in world.jobs} - {"no-skill"} <= set(outcome.found.estimates.estimates)


def test_a_proposal_that_repeats_one_under_way_counts_against_the_budget():
    class Repetitive(World):
        asked = 0

        def propose(self, brief):
            self.asked += 1
            self.first = getattr(self, "first", None) or super().propose(brief)
            return self.first

        def remaining(self, made=0):
            return super().remaining(made)._replace(proposals=2 - made)

    simulate(world := Repetitive(HELPFUL, 0), 32)
    assert world.asked == 2


@pytest.mark.parametrize(("examples_needed", "is_kept"), [(2, False), (1, True)])
def test_a_layout_that_makes_room_is_kept_only_if_the_set_then_beats_the_best(examples_needed, is_kept):
    class Copying(World):
        def true_score(self, candidate, task):
            return float(candidate.skill.count(f"Example of {task.id.partition('/')[0]} ") >= examples_needed)

    world = Copying(Landscape(), 0)
    training = [task for task in world.tasks if task.split == "train"]
    start = Start(skill_file="SKILL.md", source="# Skill\n", sdk=Sdk(), max_tokens=280)
    state = measure_start(SearchProblem(start, start.candidate, training), SimulatedExecutor(world))
    for kind, task in {task.id.partition("/")[0]: task for task in training}.items():
        blocks = [AddBlock(text=f"Example of {kind} {number}. " + "word " * 20) for number in range(2)]
        state.survivors.add(Edit(changes=blocks, proposer="examples", reason="", sources=[task.id] * 2), 54)
    everything = frozenset(state.survivors.edits)
    assert not state.survivors.can_build(everything)

    study, edits = optuna.create_study(), map(parameter_of, state.survivors.edits.values())
    study.enqueue_trial({"examples": 1, "order": "oldest_first"} | dict.fromkeys(edits, True))
    list(try_layout(state, study.ask()))

    assert world.jobs[-1].candidate.skill.count("Example") == len(everything)
    assert (state.survivors.edits.keys() != everything) == is_kept


def test_a_long_search_shows_a_proposer_only_its_recent_results():
    world = World(HELPFUL, 0, proposals=30)
    assert simulate(world, 32, SearchSettings(recent_results=4)).found.proposals == 30
    assert max(len(brief.earlier) for brief in world.briefs) < 8


def test_a_proposer_that_keeps_having_nothing_is_asked_ever_more_rarely():
    class Blank:
        name, prior_success_rate, needs_failures, is_free, asked = "blank", 0.99, False, False, 0
        is_thorough = False

        def propose(self, brief):
            self.asked += 1

    world, blank = World(Landscape((Idea(1, cure=0.5),)), 0, proposals=30), Blank()
    search_in(world, [world, blank])
    assert 3 <= blank.asked <= 6


def test_a_second_cure_for_the_same_tasks_earns_less_than_the_first(two_groups):
    model, aimed, _ = two_groups
    model.add("again", aimed_at=0)
    for number, task in enumerate(aimed):
        model.observe(task, [], number % 3 == 0)
        model.observe(task, ["edit"], 1)
        model.observe(task, ["again"], 1)
    none, one, both = (model.beliefs().value(edits) for edits in ([], ["edit"], ["edit", "again"]))
    assert 0 < both - one < (one - none) / 3


def test_a_cheaper_failure_ranks_higher_where_the_objective_charges_for_tokens():
    tasks = [Task(id=str(n), prompt="parse", expected=1) for n in range(12)]
    model = EffectModel(TaskClusters(tasks, {}, Sdk()), lowest=-0.4)
    model.add("cut", aimed_at=None)
    for task in range(12):
        model.observe(task, [], -0.2)
        model.observe(task, ["cut"], -0.05)
    assert -0.2 < model.beliefs().value([]) < model.beliefs().value(["cut"]) < 0


def test_a_revisit_goes_where_an_edit_is_in_doubt():
    world = World(Landscape(), 0)
    state = measure_start(problem_of(world), SimulatedExecutor(world))
    for group, name in enumerate(("settled", "doubtful")):
        edit = Edit(changes=[AddBlock(text=name)], proposer="", reason=name)
        state.survivors.add(edit, 1)
        state.effect_model.add(edit.id, aimed_at=group)
    settled, doubtful = state.survivors.edits
    for task in [*range(len(state.problem.training))] * 10:
        state.effect_model.observe(task, [], 0.4)
        state.effect_model.observe(task, [settled], 0.8)

    revisit = most_informative_revisit(state)

    assert doubtful in revisit.edits
    assert revisit.group == 1


def test_no_set_is_run_twice_on_a_task_by_an_agent_that_would_repeat_itself():
    world = World(HELPFUL._replace(tasks=20), 0, proposals=12)
    search_in(world, is_noisy=False, clearly_helped=-1)  # with no look for harm, which repeats on purpose
    searched = world.jobs
    assert len({(job.candidate.id, job.task.id) for job in searched}) == len(searched) > 8 + 12 * 6


def test_a_proposer_is_shown_a_skill_with_room_for_its_edit():
    world = World(Landscape((Idea(1, cure=0.8),), max_tokens=800), 0, proposals=20)
    assert simulate(world).found.best.tokens > 700 >= max(brief.candidate.tokens for brief in world.briefs)


def test_kills_change_nothing_where_a_rollout_always_repeats_itself():
    landscape = HELPFUL._replace(stickiness=1)
    alone, killed = (World(landscape, 0, rollouts=2000, proposals=8) for _ in range(2))
    expected, outcome = simulate(alone), simulate_with_kills(killed)
    assert (outcome.found, outcome.gate, outcome.test) == (expected.found, expected.gate, expected.test)
    assert len(killed.jobs) > len(alone.jobs)
