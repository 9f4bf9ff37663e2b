"""The executor of a real run. It alone decides what runs when, what it may cost, and what need not run again."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import TypeVar

from pydantic import TypeAdapter

from skilltune.errors import BudgetSpentError
from skilltune.execution.base import Remaining
from skilltune.execution.recorder import Recorder
from skilltune.execution.rollout_pool import MakesRollouts, RolloutPool
from skilltune.execution.step_log import StepLog, question_of
from skilltune.execution.stored_rollouts import StoredRollouts
from skilltune.proposers.base import Brief, Proposer, propose_without_secrets
from skilltune.rollout import Job
from skilltune.rollout.mean import MeanRollout, mean_of
from skilltune.skill import Candidate, Edit
from skilltune.store import Phase, Rollout

Answer = TypeVar("Answer")
Result = TypeVar("Result")

_NOTHING: TypeAdapter[None] = TypeAdapter(None)
_PROPOSAL: TypeAdapter[Edit | None] = TypeAdapter(Edit | None)
_ROLLOUTS = TypeAdapter(list[MeanRollout | Rollout])
_PLACES = TypeAdapter(list[int])
_REMAINING = TypeAdapter(Remaining)


class RunExecutor:
    """Carries out rollouts and proposals, in parallel and within the budget, and pays for none of them twice.

    A rollout is stored as it ends, and a job is run only if the store has no unused rollout of it. During a search,
    every answer also goes through the step log, from which a resumed search gets the same answers again.
    """

    def __init__(
        self, runner: MakesRollouts, vet: Callable[[Candidate, Edit], None], recorder: Recorder, concurrency: int
    ) -> None:
        self.pool = RolloutPool(runner, recorder.meter, recorder.add_rollout, concurrency)
        self._vet = vet
        self._recorder = recorder
        self._stored = StoredRollouts(recorder.store, runner.models)
        self._log: StepLog | None = None
        self._budget: Callable[[int], Remaining] | None = None
        self._deferred: list[Callable[[], object]] = []
        self._queued_up_to = 0  # what the meter will have counted once the last job in the queue has begun

    @contextmanager
    def logging_steps(self, budget: Callable[[int], Remaining], on_caught_up: Callable[[], None]) -> Iterator[None]:
        """Logs each step of a search. `on_caught_up` is called once no step is left that was logged before."""
        log = self._log = StepLog(self._recorder, on_caught_up)
        self._budget = budget
        try:
            with self.pool.open():
                yield
        except BudgetSpentError:
            log.require_caught_up()
            raise
        else:
            log.require_caught_up()
        finally:
            self._log = None

    @property
    def is_catching_up(self) -> bool:
        """Whether what the search does now was done, and logged, before the run was stopped."""
        return bool(self._log and self._log.is_behind)

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        def run_missing() -> None:
            missing = self._stored.missing(jobs, phase)
            for _ in range(len(jobs) * len(self.pool.models) - len(missing)):
                self._recorder.progress.advance()
            with self.pool.open():
                self.pool.submit(missing, phase)()

        self._step(phase, _named(jobs), _NOTHING, run_missing)
        return self._take(jobs, phase)

    def submit(self, jobs: Sequence[Job], phase: Phase) -> Callable[[], list[Rollout]]:
        def start() -> Callable[[], None]:
            missing = self._stored.missing(jobs, phase)
            self._queued_up_to = max(self._queued_up_to, self._recorder.meter.rollouts) + len(missing)
            return self.pool.submit(missing, phase)

        def unpaid(wait: Callable[[], None]) -> list[int]:
            """Rollouts that a kill lost in flight may have taken the budget of these."""
            try:
                wait()
            except BudgetSpentError as spent:
                if spent.limit != "rollouts":
                    raise
            return [jobs.index(job) for job, _ in self._stored.missing(jobs, phase)]

        def collect(wait: Callable[[], None]) -> list[Rollout]:
            left_out = self._step(phase, _named(jobs), _PLACES, partial(unpaid, wait))
            return self._take([job for place, job in enumerate(jobs) if place not in left_out], phase)

        return self._in_background(start, collect)

    def propose(self, proposer: Proposer, brief: Brief) -> Callable[[], Edit | None]:
        details = [proposer.name, brief.candidate.id, [case.task.id for case in brief.failures]]
        ask = partial(propose_without_secrets, proposer, brief)
        if not proposer.is_concurrent:
            edit = self._step("propose", details, _PROPOSAL, ask)
            return lambda: edit
        early, key = self._recorder.store.early_proposals, question_of("propose", details)

        def ask_and_store() -> Edit | None:
            """The answer may wait long for its turn in the log, and a kill meanwhile must not lose it."""
            if edit := early.get(key) or ask():
                early.put(edit, key)
            return edit

        def collect(wait: Callable[[], Edit | None]) -> Edit | None:
            is_new = not self.is_catching_up
            edit = self._step("propose", details, _PROPOSAL, wait)
            if is_new:
                early.delete(key)
            return edit

        return self._in_background(partial(self.pool.call, ask_and_store), collect)

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        self._step("vet", [candidate.id, edit.id], _NOTHING, partial(self._vet, candidate, edit))

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        details = [_named([job for job, _ in jobs]), [rollout.code for _, rollout in jobs]]
        return self._step("replay", details, _ROLLOUTS, partial(self.pool.replay, jobs))

    def remaining(self, proposals_made: int = 0) -> Remaining:
        """It is logged, since it depends on the clock and on a budget that may have changed by the time of resuming."""

        def less_the_queue() -> Remaining:
            assert self._budget
            self._start_deferred()
            meter = self._recorder.meter
            while True:
                begun, left = meter.rollouts, self._budget(proposals_made)
                if meter.rollouts == begun:
                    queued = max(0, self._queued_up_to - begun) / len(self.pool.models)
                    return left._replace(rollouts=left.rollouts - queued)

        return self._step("remaining", proposals_made, _REMAINING, less_the_queue)

    def unpaid(self, jobs: Sequence[Job], phase: Phase) -> Counter[str]:
        """By task, how many rollouts these jobs would still cost."""
        return Counter(job.task.id for job, _ in self._stored.missing(jobs, phase))

    def retry_faults_on_resuming(self) -> None:
        self._stored.retry_faults_on_resuming()

    def _step(self, what: str, details: object, form: TypeAdapter[Answer], find: Callable[[], Answer]) -> Answer:
        return self._log.answer(what, details, form, find) if self._log else find()

    def _take(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        return [mean_of(of_each_model) for of_each_model in self._stored.take(jobs, phase)]

    def _in_background(
        self, start: Callable[[], Callable[[], Answer]], collect: Callable[[Callable[[], Answer]], Result]
    ) -> Callable[[], Result]:
        """Starts work now, unless the search is catching up: the log may yet hold the answer."""
        started = cache(start)
        self._deferred.append(started)
        self._start_deferred()

        def finish() -> Result:
            self._start_deferred()
            if started in self._deferred:
                self._deferred.remove(started)
            return collect(lambda: started()())

        return finish

    def _start_deferred(self) -> None:
        while self._deferred and not self.is_catching_up:
            self._deferred.pop(0)()


def _named(jobs: Sequence[Job]) -> list[tuple[str, str]]:
    return [(job.candidate.id, job.task.id) for job in jobs]
