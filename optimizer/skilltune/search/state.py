"""What the steps of a search share: the rollouts so far, the surviving edits, and the means to get more."""

from collections.abc import Sequence

import numpy as np

from skilltune.execution.base import Executor
from skilltune.rollout.rollout import Job
from skilltune.search.evidence import Evidence
from skilltune.search.pool import EditSet, Pool
from skilltune.search.turns import Steps, Turns
from skilltune.skill import Candidate, Start
from skilltune.store import Effect, Phase
from skilltune.task_clusters import TaskClusters
from skilltune.tasks import Task
from skilltune.workspace import Objective

MEASURE_SHARE = 0.05
FEWEST_MEASURED = 24
# Each step weighs every edit that is kept, so a long search must let some go.
MOST_CREDITED = 80
MOST_SPARES = 40  # survivors that are not in the best set


def tasks_to_measure(training: int, rollouts: float) -> int:
    """A sample, unless all of them cost little: a rollout under an edit tells of its task and of the edit at once."""
    return int(min(training, max(FEWEST_MEASURED, MEASURE_SHARE * rollouts)))


class State:
    def __init__(
        self,
        start: Start,
        trimmed_start: Candidate,
        training: Sequence[Task],
        *,
        executor: Executor,
        objective: Objective,
        seed: int,
        tunes_skill: bool = True,
        is_noisy: bool = False,
        concurrency: int = 1,
    ) -> None:
        """Measures `floor`, which is the start, cut to fit if it was over the cap.

        An agent `is_noisy` if a second try of the same task under the same candidate may end otherwise.
        """
        self.start = start
        self.trimmed_start = trimmed_start
        self.executor = executor
        self.turns = Turns(concurrency)
        self.held_back = 0  # of the budget, for steps that come after the trials
        self.seed = seed
        self.objective = objective
        self.tunes_skill = tunes_skill
        self.rng = np.random.default_rng(seed)
        self.pool = Pool(start, trimmed_start)
        self.tried = {trimmed_start.id: tuple(edit.id for edit in trimmed_start.edits)}
        self.last_estimates: dict[str, float] = {}  # of the candidates that have left `tried` with a retired edit
        self.harmful: set[str] = set()  # edits that were seen to break a group of tasks
        self.last_effects: dict[str, Effect] = {}  # of the retired edits
        spread = TaskClusters(training, {}, start.sdk).across_groups(self.rng.permutation(len(training)).tolist())
        sample = spread[: tasks_to_measure(len(training), executor.remaining().rollouts)]
        measured = executor.evaluate([Job(trimmed_start, training[task]) for task in sample], "measure")
        self.measured = measured
        self.start_scores = [rollout.score for rollout in measured if rollout.score is not None]
        self.evidence = Evidence(
            training, trimmed_start, measured, sdk=start.sdk, objective=objective, rng=self.rng, is_noisy=is_noisy
        )
        self.credit = self.evidence.credit
        self.groups = self.evidence.clusters.groups

    def rollouts_left(self) -> tuple[float, str]:
        left, limit, _ = self.executor.remaining()
        return left - self.held_back, limit

    def roll_out(self, candidate: Candidate, tasks: Sequence[int], phase: Phase) -> Steps[dict[int, float]]:
        """On as many of the tasks as the budget pays for."""
        affordable = int(min(len(tasks), max(0, self.rollouts_left()[0])))
        jobs = [Job(candidate, self.evidence.tasks[task]) for task in tasks[:affordable]]
        self.tried[candidate.id] = tuple(edit.id for edit in candidate.edits)
        rollouts = yield from self.turns.wait(self.executor.submit(jobs, phase), candidate, tasks[:affordable])
        return self.evidence.record(candidate, rollouts)

    def not_under_way(self, candidate: Candidate, tasks: Sequence[int]) -> list[int]:
        taken = {task for wait in self.turns.waits if wait.candidate.id == candidate.id for task in wait.tasks}
        return [task for task in tasks if task not in taken]

    def estimate(self, candidate: Candidate) -> float:
        return self.credit.beliefs().value(edit.id for edit in candidate.edits)

    def best(self) -> EditSet:
        return self.pool.best(self.credit.beliefs()) or frozenset()

    def retire_edits(self) -> None:
        """The oldest of those that were pruned, and the weakest spares. What they showed of others is kept."""
        credited = self.credit.edits
        if len(credited) <= MOST_CREDITED:
            return
        in_use = self.best() | {edit.id for wait in self.turns.waits for edit in wait.candidate.edits}
        spares = [edit for edit in self.pool.edits if edit not in in_use]
        weakest = sorted(spares, key=lambda edit: -self.credit.effect(edit).mean)[MOST_SPARES:]
        pruned = [edit for edit in credited if edit not in in_use and edit not in self.pool.edits]
        retired = {*weakest, *pruned[: max(0, len(credited) - len(weakest) - MOST_CREDITED)]}
        for candidate in [candidate for candidate, edits in self.tried.items() if not retired.isdisjoint(edits)]:
            self.last_estimates[candidate] = self.credit.beliefs().value(self.tried.pop(candidate))
        for edit in sorted(retired):
            self.last_effects[edit] = self.credit.effect(edit)
            self.credit.retire(edit)
            self.pool.discard(edit)
        self.evidence.forget(retired)
