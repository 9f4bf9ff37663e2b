"""The executor of a simulated run."""

from collections.abc import Callable, Sequence
from typing import Protocol

from skilltune.execution.base import Evaluator, Remaining
from skilltune.proposers.base import Brief, Proposer
from skilltune.rollout import Job
from skilltune.skill import Candidate, Edit
from skilltune.store import Phase, Rollout


class Simulation(Evaluator, Protocol):
    """A simulated agent, with its budget."""

    def vet(self, candidate: Candidate, edit: Edit) -> None: ...

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]: ...

    def remaining(self, proposals_made: int = 0) -> Remaining: ...


class SimulatedExecutor:
    """Does each piece of work as it is handed in, with no threads and no store."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        return self._simulation.evaluate(jobs, phase)

    def submit(self, jobs: Sequence[Job], phase: Phase) -> Callable[[], list[Rollout]]:
        rollouts = self.evaluate(jobs, phase)
        return lambda: rollouts

    def propose(self, proposer: Proposer, brief: Brief) -> Callable[[], Edit | None]:
        edit = proposer.propose(brief)
        return lambda: edit

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        self._simulation.vet(candidate, edit)

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        return self._simulation.replay(jobs)

    def remaining(self, proposals_made: int = 0) -> Remaining:
        return self._simulation.remaining(proposals_made)
