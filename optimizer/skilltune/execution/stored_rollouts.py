"""Hands out the rollouts that a run has stored, so that none is paid for twice."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

from skilltune.rollout import Job
from skilltune.store import HELD_OUT_PHASES, Phase, Rollout, RunStore
from skilltune.store.resume_records import FaultsToRetry

_Key = tuple[Phase, str, str, str]  # with the candidate, the task and the model


class StoredRollouts:
    """A run's rollouts that have not been used yet. Each is given out once, the oldest first."""

    def __init__(self, store: RunStore, models: Sequence[str]) -> None:
        self._store = store
        self._models = models
        self._to_retry = (store.faults_to_retry.get() or FaultsToRetry()).rollouts
        self._unused: dict[_Key, list[int]] = {}
        self._read_up_to = 0

    def missing(self, jobs: Sequence[Job], phase: Phase) -> list[tuple[Job, str]]:
        """Each job and model for which there is no unused rollout."""
        self._read_new()
        wanted, missing = Counter[_Key](), []
        for job, model in product(jobs, self._models):
            wanted[key := _key(job, model, phase)] += 1
            if wanted[key] > len(self._unused.get(key, ())):
                missing.append((job, model))
        return missing

    def take(self, jobs: Sequence[Job], phase: Phase) -> list[list[Rollout]]:
        """For each job, one rollout by each model."""
        self._read_new()
        return [[self._take_oldest(_key(job, model, phase)) for model in self._models] for job in jobs]

    def retry_faults_on_resuming(self) -> None:
        """Sets aside the faults that the search has not seen, and a comparison's, which is judged only when whole."""
        self._read_new()
        unused = {number for numbers in self._unused.values() for number in numbers}
        faults = {
            row.number
            for row in self._store.rollout_rows()
            if row.status == "fault" and (row.number in unused or row.phase in HELD_OUT_PHASES)
        }
        self._store.faults_to_retry.put(FaultsToRetry(rollouts=self._to_retry | faults))

    def _take_oldest(self, key: _Key) -> Rollout:
        number = self._unused[key].pop(0)
        if not self._unused[key]:
            del self._unused[key]
        return self._store.rollout(number)

    def _read_new(self) -> None:
        for row in self._store.rollout_rows(after=self._read_up_to):
            self._read_up_to = row.number
            if row.phase != "replay" and row.number not in self._to_retry:
                self._unused.setdefault((row.phase, row.candidate, row.task, row.model), []).append(row.number)


def _key(job: Job, model: str, phase: Phase) -> _Key:
    return phase, job.candidate.id, job.task.id, model
