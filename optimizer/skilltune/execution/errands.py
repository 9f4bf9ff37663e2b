"""Does a search's errands in the background, and records each when the search comes for it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import TypeVar

from skilltune.execution.meter import Meter
from skilltune.execution.recorded import RecordedEvaluator, RecordedProposer
from skilltune.proposers.base import Brief, Proposer
from skilltune.rollout.rollout import Job
from skilltune.run.proceedings import Proceedings
from skilltune.search.state import Allowance
from skilltune.skill import Edit
from skilltune.store import Phase, Rollout

Answer = TypeVar("Answer")
Result = TypeVar("Result")
Wait = Callable[[], Answer]


class BackgroundErrands:
    """It is also the search's allowance, which must not count on rollouts that still wait in the queue."""

    def __init__(self, proceedings: Proceedings, allowance: Allowance, meter: Meter) -> None:
        self._sandboxed, self._reusing = proceedings.sandboxed, proceedings.evaluator
        self._recording = proceedings.recording
        self._recorded = RecordedEvaluator(self._reusing, self._recording)
        self._allowance = allowance
        self._meter = meter
        self._proposals, self._rollouts = self._sandboxed.proposal_queue(), self._sandboxed.queues()
        self._queued_up_to = 0  # what the meter will have counted once the last in the queue has begun
        self._put_off: list[Callable[[], object]] = []

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._proposals, self._rollouts:
            yield

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> Wait[list[Rollout]]:
        def start() -> Wait[object]:
            missing = self._reusing.missing(jobs, phase)
            self._queued_up_to = max(self._queued_up_to, self._meter.rollouts) + len(missing)
            return self._rollouts.add(missing, phase)

        return self._begin(start, partial(self._recorded.collect, jobs, phase))

    def propose(self, proposer: Proposer, brief: Brief) -> Wait[Edit | None]:
        """Only a model is asked in the background: the user's command may not bear a second copy of itself."""
        if not (isinstance(proposer, RecordedProposer) and proposer.is_concurrent):
            edit = proposer.propose(brief)
            return lambda: edit

        def start() -> Wait[Edit | None]:
            wait = self._proposals.add([partial(proposer.unrecorded.propose, brief)])
            return lambda: wait()[0]

        return self._begin(start, partial(proposer.collect, brief))

    def rollouts_left(self) -> tuple[float, str]:
        self._catch_up()
        while True:
            begun = self._meter.rollouts
            left, limit = self._allowance.rollouts_left()
            if self._meter.rollouts == begun:
                return left - max(0, self._queued_up_to - begun) / len(self._sandboxed.models), limit

    def proposals_left(self, made: int) -> float:
        return self._allowance.proposals_left(made)

    def _begin(self, start: Callable[[], Wait[Answer]], collect: Callable[[Wait[Answer]], Result]) -> Wait[Result]:
        """A resumed search starts nothing until it is past its recording, which may yet hold the answer."""
        started = cache(start)
        self._put_off.append(started)
        self._catch_up()

        def finish() -> Result:
            self._catch_up()
            if started in self._put_off:
                self._put_off.remove(started)
            return collect(lambda: started()())

        return finish

    def _catch_up(self) -> None:
        while self._put_off and not self._recording.is_behind:
            self._put_off.pop(0)()
