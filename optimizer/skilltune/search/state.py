"""What a search is asked to do, and what it has learned so far."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from skilltune.execution.base import Executor
from skilltune.rollout import Job
from skilltune.search.effect_model import Beliefs
from skilltune.search.history import RolloutHistory
from skilltune.search.scheduler import Pausable, Scheduler
from skilltune.search.settings import DEFAULT_SEARCH, SearchSettings
from skilltune.search.survivors import EditSet, Survivors
from skilltune.skill import Candidate, Edit, Start
from skilltune.store import Phase, Rollout
from skilltune.store.run_records import SearchEstimates
from skilltune.task_clusters import TaskClusters
from skilltune.tasks import Task
from skilltune.workspace import Objective

Aim = tuple[str, int | None]  # a proposer, and the group of tasks that it is shown if it needs any


class SearchProblem(NamedTuple):
    """What a search is to improve, on which tasks, and on what terms."""

    start: Start
    trimmed_start: Candidate  # the start, cut to fit if it was over the cap
    training: Sequence[Task]
    objective: Objective = Objective()
    seed: int = 0
    spare_moves: Sequence[Edit] = ()  # of sections that the cut left in, should an edit need their room
    earlier_edits: Sequence[Edit] = ()  # of another run; they are screened first, as any proposal would be
    tunes_skill: bool = True
    is_noisy: bool = False  # a second try of the same task under the same candidate may end otherwise
    concurrency: int = 1
    gate_round: int = 0  # the rollouts of one more round of the gate, or 0 where it would add nothing
    is_gated: bool = False  # then some rollouts are also left for running lost tasks again


class SearchState:
    """What all parts of a search share: the rollouts so far, the surviving edits, and the means to get more.

    A task is its index in the training tasks, and an edit in a set is its id.
    """

    def __init__(
        self,
        problem: SearchProblem,
        executor: Executor,
        settings: SearchSettings,
        measured: Sequence[Rollout],
        rng: np.random.Generator,
    ) -> None:
        self.problem, self.executor, self.settings, self.measured, self.rng = problem, executor, settings, measured, rng
        self.start, trimmed = problem.start, problem.trimmed_start
        self.clusters = TaskClusters(problem.training, {each.task: each for each in measured}, self.start.sdk)
        self.history = RolloutHistory(
            problem.training, self.clusters, problem.objective, measured, rng, settings, is_noisy=problem.is_noisy
        )
        self.history.record(trimmed, measured)
        self.effect_model = self.history.effect_model
        self.effort_model = self.history.effort_model  # None where effort is no goal
        self.survivors = Survivors(self.start, trimmed, settings)
        self.scheduler = Scheduler(problem.concurrency, settings)
        self.reserved = 0  # rollouts, for later steps
        self.is_frugal = False  # rollouts are so few that they go to a thorough proposer's edits, not to refinements
        self.stopped = ""  # why the proposals have ended: a limit of the budget, "exhausted" or "stalled"
        self.aims_under_way: set[Aim] = set()
        self.screened_tokens: dict[str, int] = {}  # that each screened edit adds
        self.harmful: set[str] = set()  # edits that were seen to break a group of tasks
        self._tried = {trimmed.id: _ids(trimmed)}
        self._retired = SearchEstimates()  # of retired edits, and of the candidates that had one

    def beliefs(self) -> Beliefs:
        return self.effect_model.beliefs()

    def best(self) -> EditSet:
        """The set that fits the cap and is believed to score most, or as much with the least effort."""
        return self.survivors.best(self.beliefs()) or frozenset()

    def estimate(self, candidate: Candidate) -> float:
        """Its mean score on the training tasks, by the effect model."""
        return self.beliefs().value(_ids(candidate))

    def estimates(self, best: Candidate) -> SearchEstimates:
        """Of every edit and candidate that was run, and of `best`."""
        return self._with_retired(self.effect_model.edits, self._tried | {best.id: _ids(best)})

    def _with_retired(self, edits: Sequence[str], candidates: Mapping[str, Sequence[str]]) -> SearchEstimates:
        beliefs, effort, retired = self.beliefs(), self.effort_model, self._retired
        return SearchEstimates(
            effects=retired.effects | {edit: self.effect_model.effect(edit) for edit in edits},
            added_tokens=self.screened_tokens | self.survivors.added_tokens,
            estimates=retired.estimates | {name: beliefs.value(own) for name, own in candidates.items()},
            savings=retired.savings | {edit: effort.share_saved(edit) for edit in edits} if effort else {},
            efforts=retired.efforts | {name: effort.size(own) for name, own in candidates.items()} if effort else {},
            harmful=frozenset(self.harmful),
        )

    def saving(self, candidate: Candidate, rival: Candidate, tasks: Iterable[int]) -> float:
        """How much less effort it takes than the rival on those tasks, as a logarithm. Zero where that is no goal."""
        effort, tasks = self.effort_model, list(tasks)
        if not (effort and effort.varies and tasks):
            return 0.0
        return effort.saving(_ids(candidate), tasks) - effort.saving(_ids(rival), tasks)

    def rollouts_left(self) -> float:
        return self.executor.remaining().rollouts - self.reserved

    def roll_out(self, candidate: Candidate, tasks: Sequence[int], phase: Phase) -> Pausable[dict[int, float]]:
        """Runs the candidate on as many of the tasks as the budget pays for, and gives the score of each."""
        tasks = tasks[: int(min(len(tasks), max(0, self.rollouts_left())))]
        jobs = [Job(candidate, self.problem.training[task]) for task in tasks]
        self.note_tried(candidate)
        rollouts = yield from self.scheduler.wait(self.executor.submit(jobs, phase), candidate, tasks)
        return self.history.record(candidate, rollouts)

    def note_tried(self, candidate: Candidate) -> None:
        self._tried[candidate.id] = _ids(candidate)

    def was_tried(self, candidate: Candidate) -> bool:
        return candidate.id in self._tried or candidate.id in self._retired.estimates

    def not_in_flight(self, candidate: Candidate, tasks: Sequence[int]) -> list[int]:
        """Those of the tasks that no other trial is running under this candidate."""
        taken = {task for each in self.scheduler.in_flight if each.candidate.id == candidate.id for task in each.tasks}
        return [task for task in tasks if task not in taken]

    def retire_edits(self) -> None:
        """Keeps a long search quick, by letting go of the oldest pruned edits and the weakest survivors.

        What their rollouts showed of other edits is kept.
        """
        model, survivors, settings = self.effect_model, self.survivors, self.settings
        if (excess := len(model.edits) - settings.most_modelled_edits) <= 0:
            return
        in_use = self.best() | {edit.id for each in self.scheduler.in_flight for edit in each.candidate.edits}
        spares = [edit for edit in survivors.edits if edit not in in_use]
        weakest = sorted(spares, key=lambda edit: -model.effect(edit).mean)[settings.most_spare_edits :]
        pruned = [edit for edit in model.edits if edit not in in_use and edit not in survivors.edits]
        retired = {*weakest, *pruned[: max(0, excess - len(weakest))]}
        gone = [candidate for candidate, edits in self._tried.items() if not retired.isdisjoint(edits)]
        self._retired = self._with_retired(sorted(retired), {name: self._tried.pop(name) for name in gone})
        for edit in sorted(retired):
            model.retire(edit)
            survivors.discard(edit)
        self.history.forget(retired)


def measure_start(problem: SearchProblem, executor: Executor, settings: SearchSettings = DEFAULT_SEARCH) -> SearchState:
    """Runs the start on a spread of the training tasks, which gives a search its first state."""
    training, rng = problem.training, np.random.default_rng(problem.seed)
    spread = TaskClusters(training, {}, problem.start.sdk).across_groups(rng.permutation(len(training)).tolist())
    sample = spread[: settings.tasks_to_measure(len(training), executor.remaining().rollouts)]
    measured = executor.evaluate([Job(problem.trimmed_start, training[task]) for task in sample], "measure")
    return SearchState(problem, executor, settings, measured, rng)


def _ids(candidate: Candidate) -> tuple[str, ...]:
    return tuple(edit.id for edit in candidate.edits)
