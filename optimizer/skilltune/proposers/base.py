"""What a proposer is told of the evaluations so far. It holds training tasks only."""

from typing import Protocol

from skilltune.frozen import Frozen
from skilltune.skill import Candidate, Edit
from skilltune.store import Rollout
from skilltune.store.run_records import ProposalResult
from skilltune.tasks import Task


class Case(Frozen):
    task: Task
    rollout: Rollout


class Brief(Frozen):
    candidate: Candidate  # the best so far, less its weakest edits if it is too full for another
    failures: tuple[Case, ...]  # alike, and the ones to aim at
    other_failures: tuple[Case, ...] = ()
    successes: tuple[Case, ...]  # the passing tasks that are like them
    untried: tuple[Task, ...]  # like them too, with no rollout yet
    verdicts: tuple[ProposalResult, ...]
    wants_shorter: bool = False  # the cap leaves too little room for an edit, or the objective charges for tokens


class Proposer(Protocol):
    name: str
    prior_success_rate: float  # the share of its edits expected to pay, until the run shows otherwise
    needs_failures: bool  # if not, its briefs hold every passing task, and every failure in `other_failures`
    is_free: bool  # its edits need no model and no rollout, so it is asked after every step, with every failure so far
    is_concurrent: bool  # it waits for a model, so it may be asked in a background thread

    def propose(self, brief: Brief) -> Edit | None:
        """None when it has nothing to offer, at no cost; `UnusableEditError` when an attempt came to nothing."""
