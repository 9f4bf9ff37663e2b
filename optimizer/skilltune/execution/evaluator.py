"""Runs one agent on tasks, several at a time."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from skilltune.agents import Agent, Replayer
from skilltune.checks.vetting import Vetter
from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.execution.meter import BudgetSpentError, Meter
from skilltune.execution.queue import Queue
from skilltune.gateway import NeedsModelError
from skilltune.rollout.rollout import Job, RollOut
from skilltune.skill import Candidate, Edit
from skilltune.store import Phase, Rollout

TRIES = 2
FAULT_WINDOW = 20
MOST_FAULTS = 5


class Evaluator(Protocol):
    def vet(self, candidate: Candidate, edit: Edit) -> None:
        """Raises `UnusableEditError` if the candidate's newest edit does not deserve a rollout."""

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        """One fresh result a job, started and returned in the order given."""

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        """Runs each rollout's code again under the job's candidate. It calls no model, and counts against no budget."""


class SandboxEvaluator:
    def __init__(
        self,
        roll_out: RollOut,
        agent: Agent,
        meter: Meter,
        vetter: Vetter,
        *,
        concurrency: int,
        on_rollout: Callable[[Candidate, Rollout], None],
        model: str = "",
    ) -> None:
        """Its rollouts are marked as those of `model`."""
        self._model = model
        self._roll_out = roll_out
        self._agent = agent
        self._meter = meter
        self._concurrency = concurrency
        self._on_rollout = on_rollout
        self._vetter = vetter
        self._recent_faults: deque[bool] = deque(maxlen=FAULT_WINDOW)
        self._lock = threading.Lock()

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        self._vetter.vet(candidate, edit)

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        with self.queue() as queue:
            return queue.add(self.work(jobs, phase))()

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        with Queue(min(self._concurrency, os.cpu_count() or 1), self._meter) as queue:
            return queue.add([partial(self._replay, *job) for job in jobs])()

    def queue(self) -> Queue:
        """For a caller that adds more `work` before it waits for the first."""
        return Queue(self._concurrency, self._meter)

    def work(self, jobs: Sequence[Job], phase: Phase) -> list[Callable[[], Rollout]]:
        return [partial(self._complete, job, phase) for job in jobs]

    def _complete(self, job: Job, phase: Phase) -> Rollout:
        try:
            with self._meter.rollout():
                rollout = self._try_twice(job, phase, self._agent)
            self._report(job.candidate, rollout)
        except BudgetSpentError:
            raise
        except SkilltuneError as error:
            self._meter.stop(str(error))  # every other rollout would meet the same end
            raise
        return rollout

    def _replay(self, job: Job, recorded: Rollout) -> Rollout:
        self._meter.require_time()
        try:
            rollout = self._try_twice(job, "replay", Replayer(recorded.code, recorded.transcript))
        except NeedsModelError as error:  # it has no score, but nothing is amiss, so it is not reported
            return self._fault(job, "replay", str(error))
        self._report(job.candidate, rollout)
        # The objective charges it what the agent spent on writing the code.
        return rollout.model_copy(update={name: getattr(recorded, name) for name in ("usage", "seconds", "loaded")})

    def _try_twice(self, job: Job, phase: Phase, agent: Agent) -> Rollout:
        for _ in range(TRIES):
            try:
                return self._roll_out(agent, job, phase).model_copy(update={"model": self._model})
            except InfrastructureError as error:
                cause = str(error)
        return self._fault(job, phase, cause)

    def _fault(self, job: Job, phase: Phase, cause: str) -> Rollout:
        task, candidate, model = job.task.id, job.candidate.id, self._model
        return Rollout(
            task=task, candidate=candidate, model=model, phase=phase, status="fault", score=None, problem=cause
        )

    def _report(self, candidate: Candidate, rollout: Rollout) -> None:
        with self._lock:
            self._on_rollout(candidate, rollout)
            self._recent_faults.append(rollout.status == "fault")
            faults = sum(self._recent_faults)
            if rollout.status == "fault" and faults >= MOST_FAULTS:
                raise SkilltuneError(
                    f"{faults} of the last {len(self._recent_faults)} rollouts met a fault: {rollout.problem}"
                )
