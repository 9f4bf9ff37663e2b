"""The search for less effort, on a simulated agent whose true effort is known."""

import math
import random
from statistics import fmean

import optuna
import pytest
from optuna.trial import TrialState

from benchmarks.simulated import LANDSCAPES, World
from benchmarks.simulated.effort import WASTES, EffortWorld, Habits
from benchmarks.simulated.executor import SimulatedExecutor
from benchmarks.simulated.run import problem_of, search_of
from skilltune.sdk import Sdk
from skilltune.search import DEFAULT_SEARCH, SearchObserver, search
from skilltune.search.effort_model import EffortModel
from skilltune.search.state import measure_start
from skilltune.skill import AddBlock, Edit, ReplaceBody
from skilltune.store import Effort
from skilltune.task_clusters import TaskClusters
from skilltune.tasks import Task
from skilltune.workspace import Objective

CAREFUL = Habits(shortcuts=0)


def searched(world, storage=None, **problem):
    """What the search found, and what came of each proposal."""
    results, observer = [], SearchObserver()
    observer.on_proposal = results.append
    problem = problem_of(world)._replace(is_gated=True, gate_round=2 * len(world.split("val")), **problem)
    return search(problem, world.proposers, SimulatedExecutor(world), observer=observer, storage=storage), results


def saving_after(factors):
    """Of an edit that multiplies the effort of tasks of very different lengths by these. None is a failure."""
    tasks = [Task(id=str(n), prompt="parse", expected=1) for n in range(len(factors))]
    model = EffortModel(TaskClusters(tasks, {}, Sdk()), DEFAULT_SEARCH, [Effort(turns=10, tokens=1000)])
    model.add("edit", aimed_at=None, added_tokens=0, is_large=True)
    for task, factor in enumerate(factors):
        for edits, size in ((frozenset(), 2 ** (task % 4)), (frozenset(["edit"]), factor and factor * 2 ** (task % 4))):
            model.observe(task, edits, size and Effort(turns=10 * size, tokens=1000 * size))
    return model.share_saved("edit")


def test_four_rollouts_show_a_halving():
    saving = saving_after([0.4, 0.6, 0.45, 0.55])
    assert saving.mean == pytest.approx(0.5, abs=0.06)
    assert saving.mean > 3 * saving.deviation


def test_one_freak_attempt_neither_hides_a_saving_nor_makes_one():
    assert saving_after([0.5] * 7 + [50]).mean > 0.35
    assert saving_after([1] * 7 + [0.1]).mean < 0.12


def test_attempts_that_fell_short_take_their_share_off_a_saving():
    whole, half = (-math.log(1 - saving_after(factors).mean) for factors in ([0.25] * 8, [0.25, None] * 4))
    assert half == pytest.approx(whole / 2, rel=0.1)


def test_a_quick_guess_saves_nothing_even_where_the_start_does_as_badly():
    class Guessing(EffortWorld):
        def evaluate(self, jobs, phase):
            return [each.model_copy(update={"score": 0.2}) for each in super().evaluate(jobs, phase)]

    found, _ = searched(Guessing(CAREFUL, 0, proposals=2))
    assert max(saving.mean for saving in found.estimates.savings.values()) <= 0


def test_few_rollouts_all_go_to_rewrites_that_each_read_the_last_ones_transcripts():
    world = EffortWorld(CAREFUL, 0, rollouts=125)
    found, results = searched(world, concurrency=8)
    assert [result.edit.is_rewrite for result in results] == [True] * 4
    assert (world.phases["measure"], found.gate_rounds) == (12, 1)
    assert world.phases["screen"] >= 46
    assert [len({case.rollout.candidate for case in brief.successes}) for brief in world.briefs] == [1, 2, 3, 4]
    assert {case.task.split for case in world.briefs[-1].successes} == {"train"}
    assert len(found.best.edits) == 1


def test_the_best_of_the_rival_rewrites_is_chosen_as_a_rule():
    regrets = []
    for seed in range(8):
        found, results = searched(world := EffortWorld(CAREFUL, seed))
        best = max(world.true_saving(world.start.build([result.edit])) for result in results)
        regrets.append(best - world.true_saving(found.best))
        assert found.estimates.savings[found.best.edits[0].id].mean > 0.2
    assert fmean(regrets) < 0.04


@pytest.mark.parametrize(("cures", "outcome"), [(range(WASTES), "pruned"), (range(2), "survived")])
def test_a_shorter_rewrite_replaces_a_good_one_only_for_a_clear_share_of_the_starts_effort(cures, outcome):
    class Shortening(EffortWorld):
        def rewrite(self, brief, proposer):
            text = self.write(brief, range(WASTES), 50) if brief.earlier else self.write(brief, cures, 1500)
            return Edit(changes=[ReplaceBody(text=f"# Skill\n\n{text}\n")], proposer=proposer, reason="a rewrite")

    found, (first, second) = searched(Shortening(CAREFUL._replace(waste=0.5, noise=0.02), 0, proposals=2))
    assert (second.outcome, "text that it cuts" in second.detail) == (outcome, outcome == "pruned")
    assert found.best.edits == ((first if outcome == "pruned" else second).edit,)


@pytest.mark.parametrize("has_researcher", [True, False])
def test_an_edit_that_saves_by_failing_is_pruned_and_a_thorough_proposer_is_shown_why(has_researcher):
    class Reckless(EffortWorld):
        def true_score(self, candidate, task):
            return float(not candidate.edits or len(self.jobs) % 2)

    world = Reckless(Habits(shortcuts=1, has_researcher=has_researcher), 0, proposals=3)
    found, results = searched(world)
    assert ([result.outcome for result in results], found.best.edits) == (["pruned"] * 3, ())
    assert bool(world.briefs[-1].other_failures) == has_researcher


def test_with_many_rollouts_small_edits_follow_the_rewrites_and_add_to_them():
    world = EffortWorld(CAREFUL._replace(finds=0.2, small_cures=0.8), 0, tasks=72, rollouts=600, proposals=16)
    found, results = searched(world)
    are_rewrites = [result.edit.is_rewrite for result in results]
    assert are_rewrites == sorted(are_rewrites, reverse=True)
    rewrite, *_ = found.best.edits
    assert rewrite.is_rewrite
    assert world.true_saving(found.best) > world.true_saving(world.start.build([rewrite])) + 0.05


@pytest.mark.parametrize(("rollouts", "is_screened"), [(130, False), (600, True)])
def test_edits_queued_behind_a_rewrite_are_asked_for_only_if_rollouts_are_many(rollouts, is_screened):
    note = Edit(changes=[AddBlock(text="A note.")], proposer="researcher", reason="a note")

    class Queueing(EffortWorld):
        def rewrite(self, brief, proposer):
            if brief.earlier and brief.earlier[-1].edit.queued:
                return note
            return super().rewrite(brief, proposer).model_copy(update={"queued": (note,)})

    _, results = searched(Queueing(CAREFUL, 0, rollouts=rollouts, proposals=2))
    assert (results[1].edit == note) == is_screened


def test_a_users_objective_leaves_effort_out():
    world = EffortWorld(Habits(has_researcher=False), 0)
    found, results = searched(world, objective=Objective(per_second=0.001))
    assert (results, found.stopped, found.estimates.efforts) == ([], "exhausted", {})


def test_effort_is_the_second_objective_and_trials_are_still_pruned():
    storage, world = optuna.storages.InMemoryStorage(), EffortWorld(Habits(), 0)
    searched(world, storage)
    study = optuna.load_study(study_name="skilltune", storage=storage)
    assert [direction.name for direction in study.directions] == ["MAXIMIZE", "MINIMIZE"]
    assert study.trials[-1].values[1] < 0.7 < study.trials[0].values[1]
    (pruned, *_) = study.get_trials(states=[TrialState.PRUNED])
    assert pruned.user_attrs["screening"]["score"] < pruned.user_attrs["screening"]["expected"]


class Counted(World):
    """Today's agent, which mostly fails, with the effort that `turns` gives each attempt."""

    def __init__(self, seed, turns):
        super().__init__(LANDSCAPES["local gains"], seed, proposals=15)
        self.turns = turns

    def evaluate(self, jobs, phase):
        efforts = [self.turns and Effort(turns=self.turns(job.candidate), tokens=900) for job in jobs]
        rollouts = super().evaluate(jobs, phase)
        return [each.model_copy(update={"effort": effort}) for each, effort in zip(rollouts, efforts, strict=True)]


def test_effort_that_never_varies_changes_no_step():
    without, constant = Counted(0, None), Counted(0, lambda _: 3)
    assert search_of(without, SimulatedExecutor(without)).best == search_of(constant, SimulatedExecutor(constant)).best
    assert without.jobs == constant.jobs


@pytest.mark.parametrize(("tokens", "is_kept"), [(800, True), (1200, False)])
def test_fewer_turns_are_a_saving_only_if_the_tokens_do_not_rise(tokens, is_kept):
    class Solved(Counted):
        def true_score(self, candidate, task):
            return 1.0

    world = Solved(0, lambda _: 4)
    state = measure_start(problem_of(world), SimulatedExecutor(world))
    edit = Edit(changes=[AddBlock(text="An example.")], proposer="", reason="")
    state.effect_model.add(edit.id, aimed_at=None)
    state.survivors.add(edit, 4)
    for task in range(len(state.problem.training)):
        state.effect_model.observe(task, [edit.id], 1, Effort(turns=1, tokens=tokens))
    assert state.estimates(world.start.candidate).savings[edit.id].mean > 0.3
    assert bool(state.best()) == is_kept


@pytest.mark.parametrize("start_passes", [3, 8])
def test_a_gain_in_score_is_kept_though_it_triples_the_effort(start_passes):
    world, rng = Counted(0, lambda _: 2), random.Random(0)
    state = measure_start(problem_of(world), SimulatedExecutor(world))
    edit = Edit(changes=[AddBlock(text="Check your work.")], proposer="", reason="")
    state.effect_model.add(edit.id, aimed_at=None, is_large=True)
    state.survivors.add(edit, 4)
    for number, task in enumerate([*range(len(state.problem.training))] * 5):
        turns = rng.uniform(1, 3)
        state.effect_model.observe(task, [], rng.random() < start_passes / 10, Effort(turns=turns, tokens=900))
        state.effect_model.observe(task, [edit.id], number % 10 <= start_passes, Effort(turns=3 * turns, tokens=2700))
    assert state.beliefs().savings[edit.id][0] < -1
    assert state.best() == {edit.id}


def test_a_thorough_proposer_with_nothing_to_offer_soon_gives_way_to_the_others():
    calls = []
    for seed in range(6):
        world = World(LANDSCAPES["local gains"]._replace(idle_proposers=1), seed, rollouts=1500, proposals=30)
        (idle,) = (proposer for proposer in world.proposers if proposer is not world)
        idle.is_thorough = True
        idle.propose = lambda brief, ask=idle.propose: ask(brief.model_copy(update={"failures": brief.other_failures}))
        calls.append(sum(result.proposer == idle.name for result in searched(world)[1]))
    assert fmean(calls) <= DEFAULT_SEARCH.thorough_misses + 1, calls
