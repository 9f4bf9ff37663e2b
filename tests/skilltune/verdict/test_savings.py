"""When less effort is a win, and how the two claims share one chance of a false one."""

import itertools
import math
import random
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import pytest

from benchmarks import savings
from skilltune.store import ALPHA, NO_SKILL, Effort, Pair, Rollout
from skilltune.tasks import Task
from skilltune.verdict import claim_of, objection, passes_gate
from skilltune.verdict.gate import run_gate
from skilltune.verdict.pairs import Kinds, Matchup
from skilltune.verdict.rule import risen
from skilltune.verdict.sealed import run_sealed_test, without_skill
from skilltune.verdict.sharing import share_chance
from skilltune.verdict.statistics import confirmable_saving
from skilltune.workspace import Objective


class Did(NamedTuple):
    score: float | None = 1
    turns: int = 4
    tokens: int = 8000
    dollars: float | None = 0.1


USUAL, HALF, QUITS, FAULT = Did(), Did(1, 2, 4000, 0.05), Did(0, 1, 500, 0.01), Did(None)


class Case(NamedTuple):
    """What each side does on one task."""

    challenger: Did = HALF
    start: Did = USUAL
    no_skill: Did | None = None  # as the start, if not given
    is_request: bool = False


SAVES, SAME, FIXED = [Case()], [Case(USUAL)], [Case(USUAL, Did(0))]


class Agent:
    def __init__(self, cases, luck=0):
        self.cases, self.phases, self._luck = cases, Counter(), luck

    def evaluate(self, jobs, phase):
        self.phases[phase] += len(jobs)
        return [self.attempt(candidate, task, phase) for candidate, task in jobs]

    def attempt(self, candidate, task, phase):
        case = self.cases[task.id]
        did = (case.no_skill or case.start) if candidate.id == NO_SKILL else getattr(case, candidate.id)
        effort = Effort(turns=did.turns, tokens=did.tokens + self._luck * self.phases[phase], dollars=did.dollars)
        own = {"score": did.score, "effort": None if did.score is None else effort}
        return Rollout(task=task.id, candidate=candidate.id, phase=phase, status="partial", **own)


class Judged:
    def __init__(self, val, test=None, *, rounds=1, luck=0, earlier_gates=0, start=savings.START, **weights):
        splits = [{f"{name}{n}": case for n, case in enumerate(own)} for name, own in (("v", val), ("t", test or val))]
        validation, sealed = (
            [
                Task(id=name, prompt="p", **{"should_trigger": True} if case.is_request else {"expected": 1})
                for name, case in split.items()
            ]
            for split in splits
        )
        self.agent = Agent(splits[0] | splits[1], luck)
        matchup = Matchup(self.agent, start, savings.CHALLENGER, Kinds({}), Objective(**weights), random.Random(0))
        gate = run_gate(matchup, validation, rounds)
        self.gate, self.test = gate.comparison, None
        if passes_gate(self.gate):
            self.test = run_sealed_test(matchup, sealed, validation, gate, earlier_gates)
        self.verdict = objection(self.gate, self.test) or claim_of(self.gate, self.test)


def test_half_the_effort_at_the_same_score_is_a_win_that_states_its_size_and_the_loss_not_ruled_out():
    judged = Judged(SAVES * 5)
    effort = judged.test.effort
    assert judged.verdict == "effort"
    assert dict(effort.turns) == {"before": 4, "after": 2, "low": -2, "high": -2}
    assert [own.saving for own in (effort.tokens, effort.dollars, effort.size)] == pytest.approx([0.5] * 3)
    assert judged.test.no_skill.effort.tokens.before == 8000
    assert judged.test.low < -0.2


@pytest.mark.parametrize(
    ("val", "test", "verdict"),
    [
        (SAVES * 4 + SAME * 8, None, "chance"),
        ([Case(Did(tokens=7900))] * 12, None, "chance"),
        ([Case(Did(tokens=7900))] * 11 + SAVES, None, "small saving"),
        (SAVES * 12, SAME * 12, "small saving"),
        (SAVES * 11 + [Case(QUITS)], None, "score fell"),
        (SAVES * 12, SAVES * 11 + [Case(QUITS)], "score fell"),
        (SAVES * 11 + [Case(FAULT)], None, "score fell"),
        (SAVES * 12, SAVES + [Case(start=FAULT)] * 2, "faults"),
        (SAVES * 11 + [Case(start=FAULT, no_skill=USUAL)], None, "effort"),
        ([Case(HALF._replace(score=0.99))] * 12, None, "effort"),
        ([Case(HALF._replace(score=0.97))] * 12, None, "loss"),
        ([Case(Did(1, 1, 12_000))] * 12, None, "costlier"),
        (SAVES * 12, [Case(HALF._replace(dollars=0.2))] * 12, "costlier"),
        (SAVES * 12, SAVES * 11 + [Case(Did(1, 40, 80_000))], "small saving"),
        ([Case(no_skill=Did(1, 2, 3000))] * 12, None, "needless"),
        ([Case(no_skill=QUITS)] * 12, None, "effort"),
        (SAVES * 11 + [Case(Did(0), Did(0), USUAL)], None, "no skill"),
        (FIXED * 5, None, "score"),
        ([Case(start=Did(0))] * 5, None, "score"),
        ([Case(start=Did(0))] * 5, SAVES * 5, "effort"),
        (FIXED * 5, SAVES * 5, "no rise"),
    ],
)
def test_the_rule(val, test, verdict):
    assert Judged(val, test).verdict == verdict


@pytest.mark.parametrize(
    "case",
    [Case(QUITS, Did(0)), Case(HALF._replace(score=0.9)), Case(Did(0, 2, 4000)), Case(Did(0.2, 1, 500), Did(0.2))],
    ids=["gives up on a hopeless task", "scores lower", "is wrong", "guesses, where the start was as wrong"],
)
def test_a_pair_that_failed_or_scored_lower_saves_nothing_in_the_test_or_the_figures(case):
    effort = Judged([case] * 8).gate.effort
    assert (effort.p_value, effort.unearned, effort.turns.after, effort.tokens.low) == (1, 8, 4, 0)
    assert Judged([case] * 4 + SAVES * 4).gate.effort.tokens.after == 6000


def test_a_failure_that_took_more_counts_in_full_but_withheld_credit_is_no_rise():
    dearer = Case(Did(0, 6, 12_000), Did(0))
    assert risen(Judged([dearer] * 8).gate) == ["turns", "tokens"]
    even = Judged([dearer, Case(Did(0, 2, 4000), Did(0))] * 20).gate
    assert (even.effort.tokens.after, risen(even)) == (8000, [])


def test_requests_save_nothing():
    requests = [Case(is_request=True)] * 8
    effort = Judged(requests + SAME * 5).gate.effort
    assert (effort.tasks, effort.tokens.saving, effort.p_value) == (5, 0, 1)
    assert Judged(requests).gate.effort is None


def test_an_unknown_price_is_not_a_free_one():
    assert Judged(SAVES * 5 + [Case(HALF._replace(dollars=None))]).test.effort.dollars is None
    free = Judged([Case(HALF._replace(dollars=0), Did(dollars=0))] * 5)
    assert (free.verdict, free.test.effort.dollars.high) == ("effort", 0)


def test_a_users_own_weights_keep_their_meaning_and_effort_is_only_reported():
    judged = Judged(SAVES * 12, per_second=0.01)
    assert (judged.verdict, judged.gate.needed, judged.gate.effort.tokens.saving) == ("chance", ALPHA, 0.5)


def test_a_win_by_score_may_cost_more_and_says_so():
    judged = Judged([Case(Did(1, 8, 16_000), Did(0))] * 5)
    assert (judged.verdict, judged.test.effort.tokens.saving) == ("score", -1)


def test_five_tasks_that_all_improve_pass_however_little_and_whatever_their_effort():
    assert Judged([Case(Did(1, 8), Did(0.98))] * 5).verdict == "score"


def test_used_tasks_ask_more_of_a_saving_too():
    assert [Judged(SAVES * 5, SAVES * 2, earlier_gates=gates).verdict for gates in (0, 1)] == ["effort", "worn"]
    assert Judged(SAVES * 8, earlier_gates=19).verdict == "effort"


@pytest.mark.parametrize(
    ("cases", "luck", "played"),
    [
        (SAVES * 48, 1, 1),  # clear at the first look
        (SAVES * 12, 1, 4),  # but a small loss needs more pairs to show
        (SAVES * 11 + FIXED, 1, 5),  # and here a score has moved
        (SAVES * 6, 1, 5),  # the scores repeat, and the efforts do not
        (SAVES * 6, 0, 2),
        (SAME * 12, 1, 3),  # no hope of either claim
    ],
)
def test_the_rounds_that_a_saving_is_given(cases, luck, played):
    assert Judged(cases, rounds=5, luck=luck).gate.rounds == played


def test_against_no_skill_that_side_is_run_once():
    judged = Judged(SAVES * 6, start=without_skill(savings.CHALLENGER))
    assert (judged.verdict, judged.gate.baseline, judged.test.baseline) == ("effort", "no skill", "no skill")
    assert (judged.agent.phases, judged.test.no_skill.effort) == ({"gate": 12, "test": 12}, judged.test.effort)


@pytest.mark.parametrize(
    "scores",
    [[(1, 1)] * 8, [(0, 1)] * 5 + [(1, 1)] * 3, [(0, 1)] * 8, [(1, 1 - n / 300) for n in range(1, 9)]],
    ids=["level", "five moved", "all moved", "jitter"],
)
def test_of_every_way_to_name_the_sides_at_most_one_in_twenty_makes_a_claim(scores):
    """The efforts are set against the scores, so that the two claims seldom come together."""

    def pair(number, is_swapped):
        efforts = [Effort(turns=1, tokens=100 * size) for size in (1, 1.5 + number / 3)]
        sides = list(zip(sorted(scores[number]), efforts, strict=True))
        (before, earlier), (after, later) = sides[::-1] if is_swapped else sides
        names = {"task": str(number), "unit": str(number), "kind": "", "cluster": "", "model": "", "is_request": False}
        return Pair(**names, before=before, after=after, gain=after - before, effort_before=earlier, effort_after=later)

    ways = itertools.product([False, True], repeat=len(scores))
    shares = [share_chance(list(itertools.starmap(pair, enumerate(way))), Objective(), ALPHA) for way in ways]
    claims = sum(own.p_value <= own.needed or own.saving_p_value <= own.saving_needed for own in shares)
    assert ALPHA / 2 < claims / len(shares) <= ALPHA


def test_twelve_tasks_confirm_a_halving_and_seldom_noise():
    def wins(truth):
        return sum("effort" in savings.trial(truth, 1, seed) for seed in range(40))

    assert wins(savings.HALVING) >= 32
    assert wins(replace(savings.NOTHING, luck=savings.student)) <= 2


def test_the_rounds_that_were_set_aside_catch_a_saving_that_loses_a_little():
    assert sum("effort" in savings.trial(replace(savings.HALVING, gain=-0.05), 5, seed) for seed in range(60)) <= 6


def test_more_tasks_and_rounds_confirm_a_smaller_saving():
    sizes = [confirmable_saving(*suite) for suite in ((5, 1), (12, 1), (12, 4), (100, 4), (10_000, 1))]
    assert sizes == sorted(set(sizes), reverse=True)
    assert (confirmable_saving(4), sizes[1] <= 0.5, math.isclose(sizes[-1], 0.11)) == (None, True, True)
