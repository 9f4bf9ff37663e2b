"""Runs agents on tasks, several at a time."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import NamedTuple, Protocol

from skilltune.agents import Agent, Replayer
from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.evaluation.meter import BudgetSpentError, Meter
from skilltune.evaluation.scoring import Grade, code_quality, grade, prepare
from skilltune.evaluation.stage import Stage
from skilltune.evaluation.vetting import Vetter
from skilltune.skill import Candidate, Edit
from skilltune.skill.revision import revised_sdk
from skilltune.store import Phase, Rollout
from skilltune.tasks import Task

TRIES = 2
FAULT_WINDOW = 20
MOST_FAULTS = 5
SECONDS_TO_FINISH = 3  # for the rollouts under way, after an interruption

FILES_NOTE = "The files that this skill names are in your working folder."


class Job(NamedTuple):
    candidate: Candidate
    task: Task


class Evaluator(Protocol):
    def vet(self, candidate: Candidate, edit: Edit) -> None:
        """Raises `UnusableEditError` if the candidate's newest edit does not deserve a rollout."""

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        """One fresh rollout a job, started and returned in the order given."""

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        """Runs each rollout's code again under the job's candidate. It calls no model, and counts against no budget."""


class SandboxEvaluator:
    def __init__(
        self,
        stage: Stage,
        agent: Agent,
        meter: Meter,
        vetter: Vetter,
        *,
        concurrency: int,
        on_rollout: Callable[[Candidate, Rollout], None],
    ) -> None:
        self._stage = stage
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
        return self._in_parallel([partial(self._complete, job, phase) for job in jobs], self._concurrency)

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        threads = min(self._concurrency, os.cpu_count() or 1)
        return self._in_parallel([partial(self._replay, *job) for job in jobs], threads)

    def _in_parallel(self, work: Sequence[Callable[[], Rollout]], threads: int) -> list[Rollout]:
        pool = ThreadPoolExecutor(threads, thread_name_prefix="rollout")
        futures = [pool.submit(piece) for piece in work]
        patience = None
        try:
            return [future.result() for future in futures]
        except KeyboardInterrupt:
            self._meter.stop("interrupted")
            patience = SECONDS_TO_FINISH
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            wait([future for future in futures if not future.cancelled()], patience)

    def _complete(self, job: Job, phase: Phase) -> Rollout:
        try:
            self._meter.begin_rollout()
            rollout = self._try_twice(job, phase, self._agent)
            self._report(job.candidate, rollout)
        except BudgetSpentError:
            raise
        except SkilltuneError as error:
            self._meter.stop(str(error))  # every other rollout would meet the same end
            raise
        return rollout

    def _replay(self, job: Job, recorded: Rollout) -> Rollout:
        rollout = self._try_twice(job, "replay", Replayer(recorded.code, recorded.transcript))
        self._report(job.candidate, rollout)
        # The objective charges it what the agent spent on writing the code.
        return rollout.model_copy(update={"usage": recorded.usage, "seconds": recorded.seconds})

    def _try_twice(self, job: Job, phase: Phase, agent: Agent) -> Rollout:
        for _ in range(TRIES):
            try:
                return self._roll_out(job, phase, agent)
            except InfrastructureError as error:
                cause = str(error)
        return Rollout(
            task=job.task.id, candidate=job.candidate.id, phase=phase, status="fault", score=None, problem=cause
        )

    def _roll_out(self, job: Job, phase: Phase, agent: Agent) -> Rollout:
        candidate, task = job
        began = time.monotonic()
        with self._stage.session(candidate, task) as session:
            if broken := prepare(task, session):
                return Rollout(task=task.id, candidate=candidate.id, phase=phase, **broken._asdict())
            attempt = agent.attempt(_with_its_files(candidate), task.prompt, session)
            last = attempt.turns[-1].execution if attempt.turns else None
            if attempt.overflowed:
                result = Grade("overflow", problem="the conversation outgrew the model's context")
            else:
                result = grade(task, last, session)
        return Rollout(
            task=task.id,
            candidate=candidate.id,
            phase=phase,
            **result._asdict(),
            answer=last.answer if last else None,
            code=tuple(turn.code for turn in attempt.turns),
            transcript=attempt.transcript,
            usage=attempt.usage,
            seconds=time.monotonic() - began,
            quality=code_quality(revised_sdk(self._stage.version_of(candidate).sdk, candidate.edits), attempt.turns),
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


def _with_its_files(candidate: Candidate) -> str:
    """Clients tell the agent where the skill's folder is."""
    return f"{candidate.body}\n\n{FILES_NOTE}" if candidate.companions else candidate.body
