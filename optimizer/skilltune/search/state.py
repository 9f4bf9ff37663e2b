"""What the steps of a search share: the rollouts so far, the surviving edits, and the means to get more."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from skilltune.evaluation import Evaluator, Job
from skilltune.search.evidence import Evidence
from skilltune.search.likeness import Likeness
from skilltune.search.pool import EditSet, Pool
from skilltune.skill import Candidate, Start
from skilltune.store import Phase
from skilltune.tasks import Task
from skilltune.workspace import Objective

MEASURE_SHARE = 0.2
FEWEST_MEASURED = 24


class Allowance(Protocol):
    def rollouts_left(self) -> tuple[float, str]:
        """For the search, with the gate and the test set aside; and the name of the limit that binds."""

    def proposals_left(self, made: int) -> float: ...


def tasks_to_measure(training: int, rollouts: float) -> int:
    """All of them, unless that would take much of what the search may spend."""
    return int(min(training, max(FEWEST_MEASURED, MEASURE_SHARE * rollouts)))


class State:
    def __init__(
        self,
        start: Start,
        floor: Candidate,
        training: Sequence[Task],
        *,
        evaluator: Evaluator,
        allowance: Allowance,
        objective: Objective,
        seed: int,
        tunes_skill: bool = True,
    ) -> None:
        """Measures `floor`, which is the start, cut to fit if it was over the cap."""
        self.start = start
        self.floor = floor
        self.evaluator = evaluator
        self.allowance = allowance
        self.seed = seed
        self.tunes_skill = tunes_skill
        self.rng = np.random.default_rng(seed)
        self.pool = Pool(start, floor)
        self.tried = {floor.id: tuple(edit.id for edit in floor.edits)}
        spread = Likeness(training, {}, start.sdk).across_groups(self.rng.permutation(len(training)).tolist())
        sample = spread[: tasks_to_measure(len(training), allowance.rollouts_left()[0])]
        measured = evaluator.evaluate([Job(floor, training[task]) for task in sample], "measure")
        self.start_scores = [rollout.score for rollout in measured if rollout.score is not None]
        self.evidence = Evidence(training, floor, measured, sdk=start.sdk, objective=objective, rng=self.rng)
        self.credit = self.evidence.credit
        self.groups = self.evidence.likeness.groups

    def roll_out(self, candidate: Candidate, tasks: Sequence[int], phase: Phase) -> dict[int, float]:
        """On as many of the tasks as the allowance pays for."""
        affordable = int(min(len(tasks), max(0, self.allowance.rollouts_left()[0])))
        jobs = [Job(candidate, self.evidence.tasks[task]) for task in tasks[:affordable]]
        self.tried[candidate.id] = tuple(edit.id for edit in candidate.edits)
        return self.evidence.record(candidate, self.evaluator.evaluate(jobs, phase))

    def estimate(self, candidate: Candidate) -> float:
        return self.credit.beliefs().value(edit.id for edit in candidate.edits)

    def best(self) -> EditSet:
        return self.pool.best(self.credit.beliefs()) or frozenset()
