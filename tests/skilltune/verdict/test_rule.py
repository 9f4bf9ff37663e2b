import random
from collections import Counter
from dataclasses import replace

import pytest

from skilltune.rollout.mean import mean_of
from skilltune.skill import AddBlock, Edit
from skilltune.store import Rollout
from skilltune.tasks import Task
from skilltune.verdict import needed_p_value, objection, passes_gate
from skilltune.verdict.gate import run_gate
from skilltune.verdict.losses import rerun_of, stay_broken
from skilltune.verdict.pairs import Kinds, Matchup
from skilltune.verdict.sealed import run_sealed_test
from skilltune.workspace import Objective


class Agent:
    """Each task's id ends in its chances of passing, in tenths: under the start, the challenger, and no skill."""

    def __init__(self, seed=0):
        self.luck, self.phases = random.Random(seed), Counter()

    def chance(self, task, side, phase):
        return "0123456789X".index(task.id[side - 3]) / 10

    def evaluate(self, jobs, phase):
        self.phases[phase] += len(jobs)
        return [
            Rollout(
                task=task.id,
                candidate=candidate.id,
                phase=phase,
                status="partial",
                score=self.luck.random() < self.chance(task, len(candidate.edits) if candidate.skill else 2, phase),
            )
            for candidate, task in jobs
        ]


class Unlucky(Agent):
    """Every task passes when it is run again."""

    def chance(self, task, side, phase):
        return 1 if phase == "recheck" else super().chance(task, side, phase)


def suite(split, kinds):
    return [
        Task(
            id=f"{kind} {split}{n} {chances}",
            prompt="p",
            **{"should_trigger": False} if kind == "off" else {"expected": 1},
        )
        for kind, tasks in kinds.items()
        for n, chances in enumerate(tasks)
    ]


def matchup(start, agent, tasks):
    challenger = start.build([Edit(changes=(AddBlock(text="New."),), proposer="test", reason="test")])
    kinds = Kinds({task.id: task.id.split()[0] for task in tasks})
    return Matchup(agent, start.candidate, challenger, kinds, Objective(), random.Random(0))


def judge(start, val, test=None, agent=None, earlier_gates=0):
    validation, sealed = suite("val", val), suite("test", test or val)
    both = matchup(start, agent or Agent(), [*validation, *sealed])
    gate = run_gate(both, validation)
    result = run_sealed_test(both, sealed, validation, gate, earlier_gates) if passes_gate(gate.comparison) else None
    return objection(gate.comparison, result), result or gate.comparison


FIXED, BROKEN, KEPT = ["0X0"], ["X00"], ["XX0"]


def test_a_clear_gain_is_a_win_with_its_kinds_and_the_score_of_no_skill(start):
    agent = Agent()
    reason, test = judge(start, {"search": FIXED * 6, "delete": ["XXX"] * 2}, agent=agent)
    assert reason is None
    assert {kind: (own.better, own.worse) for kind, own in test.kinds.items()} == {"delete": (0, 0), "search": (6, 0)}
    assert (test.no_skill.score, test.no_skill.with_skill) == (0.25, 1)
    assert test.interval_by_kind[0] < 0 < test.low
    assert agent.phases == {"gate": 16, "test": 16, "no-skill": 8}


def test_a_kind_that_is_plainly_lost_stops_at_the_gate(start):
    agent = Agent()
    reason, gate = judge(start, {"search": FIXED * 20, "delete": BROKEN * 6}, agent=agent)
    assert gate.p_value < 0.05
    assert (reason, [(loss.on, loss.kind) for loss in gate.losses]) == ("loss", [("kind", "delete")])
    assert set(agent.phases) == {"gate"}


@pytest.mark.parametrize(("agent", "expected"), [(Agent, "loss"), (Unlucky, None)])
def test_a_small_kind_that_fell_is_run_again_to_tell_a_loss_from_luck(start, agent, expected):
    agent = agent()
    assert judge(start, {"search": FIXED * 12, "delete": BROKEN}, agent=agent)[0] == expected
    assert 0 < agent.phases["recheck"] <= 24


def test_one_stray_task_is_no_loss_of_its_kind(start):
    reason, test = judge(
        start, {"search": FIXED * 12, "delete": KEPT * 4}, {"search": FIXED, "delete": BROKEN + KEPT, "a": FIXED}
    )
    assert (reason, test.kinds["delete"].worse) == (None, 1)


@pytest.mark.parametrize(("own", "expected"), [(BROKEN + KEPT * 9, "loss"), (KEPT * 10, None)])
def test_requests_cannot_carry_a_fall_on_the_attempted_tasks(start, own, expected):
    reason, test = judge(start, {"off": FIXED * 10, "own": own})
    assert reason == expected
    assert [loss.on for loss in test.losses] == ["attempted tasks"] * bool(expected)
    assert test.no_skill.tasks == 10


@pytest.mark.parametrize(
    ("sealed", "expected"),
    [
        (["0XX"] * 5 + ["00X"], "no skill"),
        (["0XX"] * 5 + ["000"], None),
        (KEPT * 6, "no rise"),
        (FIXED + BROKEN * 2 + KEPT * 6, "no rise"),
    ],
)
def test_the_sealed_score_must_rise_and_be_no_lower_than_with_no_skill(start, sealed, expected):
    assert judge(start, {"all": FIXED * 6}, {"all": sealed})[0] == expected


class Faulty(Agent):
    def evaluate(self, jobs, phase):
        rollouts = super().evaluate(jobs, phase)
        return [each.model_copy(update={"score": None}) for each in rollouts] if phase == "no-skill" else rollouts


@pytest.mark.parametrize(("rest", "expected"), [([], None), (["000"], "no skill")])
def test_faults_with_no_skill_cannot_hide_that_it_might_be_better(start, rest, expected):
    reason, test = judge(start, {"all": FIXED * 6 + rest}, agent=Faulty())
    assert (reason, test.no_skill.faults, test.no_skill.at_most) == (expected, 6 + len(rest), 1)


class TwoModels(Agent):
    """The second loses the paging tasks that the first gains."""

    def evaluate(self, jobs, phase):
        def second(first):
            return first.model_copy(
                update={"model": "b", "score": 1 - first.score if "paging" in first.task else first.score}
            )

        return [mean_of([first, second(first)]) for first in super().evaluate(jobs, phase)]


def test_one_model_may_not_lose_a_kind_that_another_gains(start):
    reason, last = judge(start, {"search": FIXED * 8, "paging": FIXED * 4}, agent=TwoModels())
    assert (reason, last.worse, [(loss.kind, loss.model) for loss in last.losses]) == ("loss", 0, [("paging", "b")])


def test_a_cluster_that_is_lost_counts_though_the_ids_name_other_kinds(start):
    tasks = suite("val", {"jira": FIXED * 12 + BROKEN * 4, "desk": FIXED * 12 + BROKEN * 4})
    by_source = matchup(start, Agent(), tasks)
    clusters = {task.id: "refund" if task.id.endswith("X00") else "look up" for task in tasks}
    gate = run_gate(replace(by_source, kinds=by_source.kinds._replace(clusters=clusters)), tasks).comparison
    assert (passes_gate(gate), [loss.kind for loss in gate.losses]) == (False, ["refund"])


def test_a_saving_that_the_sealed_test_bears_out_needs_no_rise_there(start):
    _, level = judge(start, {"all": FIXED * 6}, {"all": KEPT * 6})
    gate = level.model_copy(update={"weighted": True, "before": 0.9, "p_value": 0.01})
    assert [objection(gate, level.model_copy(update={"p_value": p})) for p in (0.02, 0.5)] == [None, "no rise"]


def test_used_tasks_ask_for_more_evidence(start):
    narrow, clear = ({"all": FIXED * 5}, {"all": FIXED + KEPT * 4}), ({"all": FIXED * 8}, {"all": FIXED * 8})
    assert [judge(start, *narrow, earlier_gates=gates)[0] for gates in (0, 1)] == [None, "worn"]
    assert judge(start, *clear, earlier_gates=19)[0] is None


def test_all_later_gates_together_risk_no_more_than_the_first():
    assert 0.049 < sum(map(needed_p_value, range(1, 10_000))) <= 0.05


def broken_for_good(start, tasks, seed):
    tasks = suite("val", {"all": tasks})
    both = matchup(start, Agent(seed), tasks)
    return stay_broken(both.pairs(both.play(tasks, "eval")), rerun_of(both, tasks))


def test_a_broken_task_is_found_among_lucky_ones_and_luck_alone_seldom_passes_for_one(start):
    assert all("all val0 X00" in broken_for_good(start, BROKEN + ["550"] * 20, seed) for seed in range(5))
    assert sum(bool(broken_for_good(start, ["550"] * 20, seed)) for seed in range(100)) <= 5
