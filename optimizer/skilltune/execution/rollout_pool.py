"""The threads that run rollouts: several at a time, counted against the budget, and tried again after a fault."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Protocol, TypeVar

from skilltune.errors import AttemptLostError, BudgetSpentError, InfrastructureError, SkilltuneError
from skilltune.execution.meter import Meter
from skilltune.gateway import NeedsModelError
from skilltune.models import DeclinedError
from skilltune.models.handoff import GIVEN_UP, MOST_WORKERS, WorkerGoneError
from skilltune.rollout import Job
from skilltune.rollout.mean import mean_of, parts_of
from skilltune.skill import Candidate
from skilltune.store import Phase, Rollout
from skilltune.store.records import DECLINED_BY

TRIES = 2
MOST_LOSSES = 4  # of a cluster's workers under one rollout, which may be what kills them
FAULT_WINDOW = 20
MOST_FAULTS = 5
SECONDS_TO_FINISH = 3  # for the work under way, after an interruption

Result = TypeVar("Result")


class MakesRollouts(Protocol):
    """What the pool needs of `RolloutRunner`, which a simulation stands in for."""

    @property
    def models(self) -> Sequence[str]: ...

    def roll_out(self, job: Job, model: str, phase: Phase) -> Rollout: ...

    def replay(self, job: Job, recorded: Rollout) -> Rollout: ...


class RolloutPool:
    """Runs rollouts in the order in which they are handed in, and reports each as it ends.

    Every model has a queue of its own, so that rollouts that wait for one provider hold up none of another's.
    """

    def __init__(
        self, runner: MakesRollouts, meter: Meter, on_rollout: Callable[[Candidate, Rollout], None], concurrency: int
    ) -> None:
        self.models = tuple(runner.models)
        self.concurrency = concurrency  # of each queue, from when the pool is next opened
        self._runner = runner
        self._meter = meter
        self._on_rollout = on_rollout
        self._queues: dict[tuple[str, str], ThreadPoolExecutor] = {}
        self._unfinished: set[Future[Any]] = set()
        self._recent_faults: dict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=FAULT_WINDOW))
        self._lock = threading.Lock()

    @contextmanager
    def open(self) -> Iterator[None]:
        """Work is handed in within it. Leaving it drops what of that has not begun, and waits for the rest."""
        outer, seconds = (self._queues, self._unfinished), None
        self._queues, self._unfinished = {}, set()
        try:
            yield
        except KeyboardInterrupt:
            self._meter.stop("interrupted")
            seconds = SECONDS_TO_FINISH
            raise
        finally:
            queues, unfinished = self._queues, self._unfinished
            self._queues, self._unfinished = outer
            for queue in queues.values():
                queue.shutdown(wait=False, cancel_futures=True)
            wait(unfinished.copy(), seconds)

    def submit(self, jobs: Sequence[tuple[Job, str]], phase: Phase) -> Callable[[], None]:
        """Starts each job with its model, and returns the call that waits until all have been reported."""
        futures = [self._start(("rollout", model), partial(self._roll_out, job, model, phase)) for job, model in jobs]

        def finish() -> None:
            # When one rollout meets the end of the budget, the others finish what has been paid for.
            for future in futures:
                with suppress(BudgetSpentError):
                    future.result()
            for future in futures:
                future.result()

        return finish

    def call(self, function: Callable[[], Result]) -> Callable[[], Result]:
        """Starts other work beside the rollouts, and returns the call that waits for it."""
        return self._start(("other", ""), function).result

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        """Runs each rollout's code again, that of every model, on as many threads as there are cores."""
        replay = self._replay if len(self.models) == 1 else self._replay_one_of_several
        threads = min(self.concurrency, os.cpu_count() or 1)
        with self.open():
            futures = [
                [self._start(("replay", ""), partial(replay, job, part), threads) for part in parts_of(old).values()]
                for job, old in jobs
            ]
            return [mean_of([future.result() for future in of_a_job]) for of_a_job in futures]

    def _start(self, queue: tuple[str, str], work: Callable[[], Result], threads: int = 0) -> Future[Result]:
        if queue not in self._queues:
            self._queues[queue] = ThreadPoolExecutor(threads or self.concurrency, thread_name_prefix=queue[0])
        future = self._queues[queue].submit(work)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def _roll_out(self, job: Job, model: str, phase: Phase) -> None:
        try:
            with self._meter.rollout():
                rollout = _with_retries(partial(self._runner.roll_out, job, model, phase), job, model, phase)
            self._report(job.candidate, rollout)
        except BudgetSpentError:
            raise
        except SkilltuneError as error:
            self._meter.stop(str(error))  # every other rollout would meet the same end
            raise

    def _replay(self, job: Job, old: Rollout) -> Rollout:
        self._meter.require_time()
        try:
            rollout = _with_retries(partial(self._runner.replay, job, old), job, old.model, "replay")
        except NeedsModelError as error:  # it has no score, but nothing is amiss, so it is not reported
            return _fault(job, old.model, "replay", str(error))
        self._report(job.candidate, rollout)
        # The objective charges it what the agent spent on writing the code.
        return rollout.model_copy(update={name: getattr(old, name) for name in ("usage", "seconds", "loaded")})

    def _replay_one_of_several(self, job: Job, old: Rollout) -> Rollout:
        """What the search would leave out for a lone model stands as it was, since the other models may still move."""
        unchanged = old.model_copy(update={"candidate": job.candidate.id, "phase": "replay"})
        if not old.code or old.status == "overflow":
            return unchanged
        new = self._replay(job, old)
        # An agent that recovered from an error would have gone on differently without it.
        recovered = bool(old.quality.errors) and len(old.code) > 1
        return unchanged if recovered and new.score is not None and new.score < (old.score or 0) else new

    def _report(self, candidate: Candidate, rollout: Rollout) -> None:
        with self._lock:
            self._on_rollout(candidate, rollout)
            recent = self._recent_faults[rollout.model]
            # Refusals under an edit count against the edit, and are no reason to stop.
            recent.append(rollout.status == "fault" and not (rollout.was_declined and candidate.edits))
            if recent[-1] and sum(recent) >= MOST_FAULTS:
                cause = rollout.problem
                raise SkilltuneError(f"{sum(recent)} of the last {len(recent)} rollouts met a fault: {cause}")


def _with_retries(attempt: Callable[[], Rollout], job: Job, model: str, phase: Phase) -> Rollout:
    faults = workers = losses = 0
    while faults < TRIES and losses < MOST_LOSSES:
        try:
            return attempt()
        except WorkerGoneError:  # never a fault, which at the gate could count against the candidate
            if (workers := workers + 1) == MOST_WORKERS:
                raise SkilltuneError(GIVEN_UP) from None
        except DeclinedError as error:  # a second try would hide most of the refusals that an edit causes
            return _fault(job, model, phase, f"{DECLINED_BY}{error}")
        except AttemptLostError as error:
            losses, cause = losses + 1, str(error)
        except InfrastructureError as error:
            faults, cause = faults + 1, str(error)
    return _fault(job, model, phase, cause)


def _fault(job: Job, model: str, phase: Phase, cause: str) -> Rollout:
    task, candidate = job.task.id, job.candidate.id
    return Rollout(task=task, candidate=candidate, model=model, phase=phase, status="fault", score=None, problem=cause)
