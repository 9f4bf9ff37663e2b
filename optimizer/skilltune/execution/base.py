"""What the search and the verdict may ask for. A real run and a simulated one each answer it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from skilltune.proposers.base import Brief, Proposer
from skilltune.rollout import Job
from skilltune.skill import Candidate, Edit
from skilltune.store import Phase, Rollout


class Remaining(NamedTuple):
    """What the search may still spend, with the gate and the sealed test set aside."""

    rollouts: float  # one a job, however many models each job is given to
    limit: str  # the limit of the budget that allows no more rollouts than that
    proposals: float


class Evaluator(Protocol):
    """Scores candidates on tasks. It is all that a comparison needs."""

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        """One rollout for each job, started and returned in the order given."""


class Executor(Evaluator, Protocol):
    """Does everything for a search that takes time or money, so that the search does no I/O."""

    def submit(self, jobs: Sequence[Job], phase: Phase) -> Callable[[], list[Rollout]]:
        """Starts the jobs, and returns the call that waits for them. It leaves out those that the budget refuses."""

    def propose(self, proposer: Proposer, brief: Brief) -> Callable[[], Edit | None]:
        """Asks for an edit, and returns the call that waits for it. Either may raise `UnusableEditError`."""

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        """Raises `UnusableEditError` if the candidate's newest edit does not deserve a rollout."""

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        """Runs each rollout's code again under the job's candidate. It calls no model, and counts against no budget."""

    def remaining(self, proposals_made: int = 0) -> Remaining:
        """What is left once the jobs that have been submitted are paid for."""
