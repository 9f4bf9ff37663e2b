"""An evaluator that pays only for the rollouts that the run has not stored."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

from skilltune.execution.panel import Assignment, Panel
from skilltune.execution.progress import Progress
from skilltune.frozen import Frozen
from skilltune.rollout.mean import mean_of
from skilltune.rollout.rollout import Job
from skilltune.skill import Candidate, Edit
from skilltune.store import HELD_OUT_PHASES, Phase, Rollout, RunStore

_Key = tuple[Phase, str, str, str]  # with the candidate, the task and the model


class _ToRetry(Frozen):
    rollouts: frozenset[int] = frozenset()


class ReusingEvaluator:
    """Each stored rollout is given out once, the oldest first. `evaluator` must write its own to the store."""

    def __init__(self, evaluator: Panel, store: RunStore, progress: Progress) -> None:
        self._evaluator = evaluator
        self._store = store
        self._progress = progress
        self._to_retry = (store.latest("retry", _ToRetry) or _ToRetry()).rollouts
        self._waiting: dict[_Key, list[int]] = {}
        self._read_up_to = 0

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        self._evaluator.vet(candidate, edit)

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        return self._evaluator.replay(jobs)

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        self.complete(jobs, phase)
        return self.take(jobs, phase)

    def missing(self, jobs: Sequence[Job], phase: Phase) -> list[Assignment]:
        self._read_on()
        wanted, missing = Counter[_Key](), []
        for job, model in product(jobs, self._evaluator.models):
            wanted[key := _key(job, model, phase)] += 1
            if wanted[key] > len(self._waiting.get(key, ())):
                missing.append(Assignment(job, model))
        return missing

    def complete(self, jobs: Sequence[Job], phase: Phase) -> None:
        missing = self.missing(jobs, phase)
        for _ in range(len(jobs) * len(self._evaluator.models) - len(missing)):
            self._progress.advance()
        self._evaluator.carry_out(missing, phase)

    def take(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        self._read_on()
        return [mean_of([self._oldest(_key(job, model, phase)) for model in self._evaluator.models]) for job in jobs]

    def retry_faults_on_resuming(self) -> None:
        """Those that the search has not seen, and those of a comparison, which is judged only when it is whole."""
        self._read_on()
        unseen = {number for numbers in self._waiting.values() for number in numbers}
        faults = {
            row.number
            for row in self._store.rollout_rows()
            if row.status == "fault" and (row.number in unseen or row.phase in HELD_OUT_PHASES)
        }
        self._store.put("retry", "", _ToRetry(rollouts=self._to_retry | faults))

    def _oldest(self, key: _Key) -> Rollout:
        number = self._waiting[key].pop(0)
        if not self._waiting[key]:
            del self._waiting[key]
        return self._store.rollout(number)

    def _read_on(self) -> None:
        for row in self._store.rollout_rows(after=self._read_up_to):
            self._read_up_to = row.number
            if row.phase != "replay" and row.number not in self._to_retry:
                self._waiting.setdefault((row.phase, row.candidate, row.task, row.model), []).append(row.number)


def _key(job: Job, model: str, phase: Phase) -> _Key:
    return phase, job.candidate.id, job.task.id, model
