"""A whole run in a simulated world: the real search, gate and sealed test."""

import random
from typing import NamedTuple

from benchmarks.simulated.executor import SimulatedExecutor
from benchmarks.simulated.world import World
from skilltune.execution.base import Evaluator, Executor
from skilltune.search import DEFAULT_SEARCH, SearchProblem, SearchResult, SearchSettings, search
from skilltune.skill import Candidate
from skilltune.store import Comparison
from skilltune.verdict import objection, passes_gate
from skilltune.verdict.gate import DEFAULT_GATE, GateSettings, run_gate
from skilltune.verdict.pairs import Matchup
from skilltune.verdict.sealed import run_sealed_test
from skilltune.workspace import Objective


class Outcome(NamedTuple):
    """What a simulated run found, spent and truly gained."""

    found: SearchResult
    gate: Comparison | None
    test: Comparison | None
    is_win: bool
    true_gain: float  # of the best candidate, whether or not the gate passed it
    search_rollouts: int
    rollouts: int  # with the gate's and those of lost tasks, and without the sealed test's, which chooses nothing

    @property
    def committed_gain(self) -> float:
        return self.true_gain if self.is_win else 0.0


def simulate(
    world: World, concurrency: int = 1, settings: SearchSettings = DEFAULT_SEARCH, gate: GateSettings = DEFAULT_GATE
) -> Outcome:
    return confirm(world, search_of(world, SimulatedExecutor(world), concurrency, settings), world, gate)


def problem_of(world: World) -> SearchProblem:
    """With no gate to keep rollouts for."""
    return SearchProblem(world.start, world.start.candidate, world.split("train"), seed=world.seed, is_noisy=True)


def search_of(
    world: World, executor: Executor, concurrency: int = 1, settings: SearchSettings = DEFAULT_SEARCH
) -> SearchResult:
    problem = problem_of(world)._replace(concurrency=concurrency, gate_round=2 * len(world.split("val")), is_gated=True)
    return search(problem, world.proposers, executor, settings=settings)


def confirm(world: World, found: SearchResult, evaluator: Evaluator, settings: GateSettings = DEFAULT_GATE) -> Outcome:
    """Puts what a search found through the gate and the sealed test."""
    validation, searched = world.split("val"), len(world.jobs)
    matchup = matchup_of(world, found.best, evaluator)
    gate = run_gate(matchup, validation, found.gate_rounds, settings) if found.best.edits else None
    test, spent = None, len(world.jobs)
    if gate and passes_gate(gate.comparison):
        test = run_sealed_test(matchup, world.split("test"), validation, gate)
    rechecks = world.phases["recheck"]
    # A real run that cannot pay for running lost tasks again ends with no win.
    is_paid = not rechecks or spent + rechecks <= world.rollouts
    comparison = gate.comparison if gate else None
    is_win = is_paid and not objection(comparison, test)
    return Outcome(found, comparison, test, is_win, world.true_gain(found.best), searched, spent + rechecks)


def matchup_of(world: World, challenger: Candidate, evaluator: Evaluator | None = None) -> Matchup:
    kinds, rng = world.found_kinds, random.Random(world.seed)
    return Matchup(evaluator or world, world.start.candidate, challenger, kinds, Objective(), rng)
