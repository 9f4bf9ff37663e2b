"""All that a search can ask, answered through the run's recording."""

from collections.abc import Callable, Sequence

from pydantic import TypeAdapter

from skilltune.execution.meter import BudgetSpentError
from skilltune.execution.reuse import ReusingEvaluator
from skilltune.execution.step_log import Recording, question_of
from skilltune.proposers.base import Brief, Proposer, propose_without_secrets
from skilltune.rollout.mean import MeanRollout
from skilltune.rollout.rollout import Job
from skilltune.search.state import Allowance
from skilltune.skill import Candidate, Edit
from skilltune.store import Phase, Rollout, RunStore

_NOTHING: TypeAdapter[None] = TypeAdapter(None)
_ROLLOUTS = TypeAdapter(list[MeanRollout | Rollout])
_PROPOSAL: TypeAdapter[Edit | None] = TypeAdapter(Edit | None)
_PLACES = TypeAdapter(list[int])
_COUNT = TypeAdapter(float)
_COUNT_AND_LIMIT = TypeAdapter(tuple[float, str])


class RecordedEvaluator:
    def __init__(self, evaluator: ReusingEvaluator, recording: Recording) -> None:
        self._evaluator = evaluator
        self._recording = recording

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        self._recording.answer("vet", [candidate.id, edit.id], _NOTHING, lambda: self._evaluator.vet(candidate, edit))

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        """The rollouts are stored one by one as they end, so the recording need only say that all have."""
        self._recording.answer(phase, _named(jobs), _NOTHING, lambda: self._evaluator.complete(jobs, phase))
        return self._evaluator.take(jobs, phase)

    def collect(self, jobs: Sequence[Job], phase: Phase, wait: Callable[[], object]) -> list[Rollout]:
        """A trial makes do with fewer where rollouts that were lost in flight have taken the budget of the rest."""

        def unpaid() -> list[int]:
            try:
                wait()
            except BudgetSpentError as spent:
                if spent.limit != "rollouts":
                    raise
                return [jobs.index(job) for job, _ in self._evaluator.missing(jobs, phase)]
            return []

        left_out = self._recording.answer(phase, _named(jobs), _PLACES, unpaid)
        return self._evaluator.take([job for place, job in enumerate(jobs) if place not in left_out], phase)

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        details = [_named([job for job, _ in jobs]), [rollout.code for _, rollout in jobs]]
        return self._recording.answer("replay", details, _ROLLOUTS, lambda: self._evaluator.replay(jobs))


class _EarlyProposals:
    """A proposal made in the background may wait long for its turn in the recording, so it is stored at once."""

    def __init__(self, proposer: Proposer, store: RunStore) -> None:
        self._proposer = proposer
        self._store = store

    def propose(self, brief: Brief) -> Edit | None:
        edit = self._store.find("early", self._key(brief), Edit) or propose_without_secrets(self._proposer, brief)
        if edit:
            self._store.put("early", self._key(brief), edit)
        return edit

    def forget(self, brief: Brief) -> None:
        self._store.forget("early", self._key(brief))

    def _key(self, brief: Brief) -> str:
        return question_of("propose", _asked_of(self._proposer, brief))


class RecordedProposer:
    def __init__(self, proposer: Proposer, recording: Recording, store: RunStore) -> None:
        self.name, self.prior_success_rate = proposer.name, proposer.prior_success_rate
        self.needs_failures, self.is_free = proposer.needs_failures, proposer.is_free
        self.is_concurrent = proposer.is_concurrent
        self.unrecorded = _EarlyProposals(proposer, store)
        self._proposer = proposer
        self._recording = recording

    def propose(self, brief: Brief) -> Edit | None:
        return self.collect(brief, lambda: propose_without_secrets(self._proposer, brief))

    def collect(self, brief: Brief, wait: Callable[[], Edit | None]) -> Edit | None:
        is_new = not self._recording.is_behind
        edit = self._recording.answer("propose", _asked_of(self._proposer, brief), _PROPOSAL, wait)
        if is_new:
            self.unrecorded.forget(brief)
        return edit


class RecordedAllowance:
    """What was left depended on the clock, and on a budget that may since have been changed."""

    def __init__(self, allowance: Allowance, recording: Recording) -> None:
        self._allowance = allowance
        self._recording = recording

    def rollouts_left(self) -> tuple[float, str]:
        return self._recording.answer("rollouts left", None, _COUNT_AND_LIMIT, self._allowance.rollouts_left)

    def proposals_left(self, made: int) -> float:
        return self._recording.answer("proposals left", made, _COUNT, lambda: self._allowance.proposals_left(made))


def first_concurrency(recording: Recording, concurrency: int) -> int:
    """It decides how many trials overlap, so a resumed search keeps to what it began with."""
    return int(recording.answer("concurrency", None, _COUNT, lambda: float(concurrency)))


def _asked_of(proposer: Proposer, brief: Brief) -> list[object]:
    return [proposer.name, brief.candidate.id, [case.task.id for case in brief.failures]]


def _named(jobs: Sequence[Job]) -> list[tuple[str, str]]:
    return [(job.candidate.id, job.task.id) for job in jobs]
