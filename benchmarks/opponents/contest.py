"""The terms that every opponent gets: our proposers, our evaluator, the cap, and a count of what it spends."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from benchmarks.simulated.executor import Simulation
from skilltune.errors import UnusableEditError
from skilltune.proposers.base import Brief, Case, Proposer
from skilltune.rollout import Job
from skilltune.skill import Candidate, Edit, Start
from skilltune.store.run_records import ProposalResult
from skilltune.tasks import Task


@dataclass
class Contest:
    """One opponent's run: what it is given, and what it has left to spend."""

    start: Start
    training: Sequence[Task]
    validation: Sequence[Task]
    evaluator: Simulation
    proposers: Sequence[Proposer]
    rollouts_left: int
    proposals_left: int
    seed: int
    _earlier: list[ProposalResult] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rng = random.Random(self.seed)

    def roll_out(self, candidate: Candidate, tasks: Sequence[Task]) -> list[Case]:
        if len(tasks) > self.rollouts_left:
            raise ValueError(f"{len(tasks)} rollouts are more than the {self.rollouts_left} that are left")
        self.rollouts_left -= len(tasks)
        rollouts = self.evaluator.evaluate([Job(candidate, task) for task in tasks], "screen")
        return [Case(task=task, rollout=rollout) for task, rollout in zip(tasks, rollouts, strict=True)]

    def build(self, edits: Sequence[Edit]) -> Candidate | None:
        try:
            return self.start.build(edits)
        except UnusableEditError:
            return None

    def improve(self, parent: Candidate, cases: Sequence[Case]) -> Candidate | None:
        """The parent with one more edit, from a proposer that is drawn by its promise. It gets our free checks too."""
        self.proposals_left -= 1
        brief = Brief(
            candidate=parent,
            failures=tuple(case for case in cases if case.rollout.status != "passed"),
            successes=tuple(case for case in cases if case.rollout.status == "passed"),
            untried=(),
            earlier=tuple(self._earlier),
        )
        for proposer in sorted(self.proposers, key=lambda each: self.rng.expovariate(each.prior_success_rate)):
            try:
                if edit := proposer.propose(brief):
                    # So that a proposer does not offer the same again.
                    tried = ProposalResult(
                        trial=0, proposer=proposer.name, edit=edit, outcome="pruned", detail="was tried"
                    )
                    self._earlier.append(tried)
                    child = self.start.build([*parent.edits, edit])
                    self.evaluator.vet(child, edit)
                    return child
            except UnusableEditError:
                break
        return None


def total(cases: Iterable[Case]) -> float:
    return sum(case.rollout.score or 0 for case in cases)
