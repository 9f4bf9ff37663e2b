"""What a proposer is: it is given a brief on some training tasks, and answers with one edit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from skilltune.checks.private_edits import private_in
from skilltune.checks.vetting import EditChecker
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import UnusableEditError
from skilltune.frozen import Frozen
from skilltune.models import Model
from skilltune.privacy import hide_private
from skilltune.skill import Candidate, Edit, Start
from skilltune.store import Rollout
from skilltune.store.run_records import ProposalResult
from skilltune.tasks import Task
from skilltune.user_function import UserFunction
from skilltune.workspace import Config


class Case(Frozen):
    """A training task, and one attempt at it."""

    task: Task
    rollout: Rollout


class Brief(Frozen):
    """What the search tells a proposer of the rollouts so far. It holds training tasks only."""

    candidate: Candidate  # the best so far, less its weakest edits if it is too full for another
    failures: tuple[Case, ...]  # alike, and the ones to aim at; there may be none, if some passes are wasteful
    other_failures: tuple[Case, ...] = ()
    successes: tuple[Case, ...]  # the passing tasks that are like them
    wasteful: tuple[Case, ...] = ()  # those of the successes that have lessons in `waste`, the most wasteful first
    untried: tuple[Task, ...]  # like them too, with no rollout yet
    earlier: tuple[ProposalResult, ...]
    wants_shorter: bool = False  # the cap leaves too little room for an edit, or the objective charges for tokens

    @property
    def tried(self) -> set[str]:
        """The ids of the edits that have been proposed before."""
        return {proposal.edit.id for proposal in self.earlier if proposal.edit}

    def where_skill_was_read(self) -> Self:
        """The brief with only the attempts that an edit to the skill's body could have changed."""
        kept = {
            name: tuple(c for c in getattr(self, name) if c.rollout.loaded is not False and not c.task.is_request)
            for name in ("failures", "other_failures", "successes", "wasteful")
        }
        return self.model_copy(update=kept | {"untried": tuple(t for t in self.untried if not t.is_request)})


class Proposer(Protocol):
    """A source of edits, as the search sees it."""

    name: str
    prior_success_rate: float  # the share of its edits expected to pay, until the run shows otherwise
    needs_failures: bool  # if not, its briefs hold every passing task, and every failure in `other_failures`
    is_free: bool  # its edits need no model and no rollout, so it is asked after every step, with every failure so far
    is_concurrent: bool  # it waits for a model, so it may be asked in a background thread
    is_thorough: bool  # its edits are few, large and dear, so it is asked first, alone, and with every rollout so far

    def propose(self, brief: Brief) -> Edit | None:
        """One edit, or None if it has nothing to offer and spent nothing. A failed attempt is an UnusableEditError."""


@dataclass(frozen=True)
class ProposerSetup:
    """The parts of a run that proposers are built from."""

    environment: CandidateEnvironment
    checker: EditChecker
    training: Sequence[Task]
    model: Callable[[], Model]  # that [proposer] names; the first call opens it
    seconds_left: Callable[[], float]
    function: UserFunction | None = None  # the proposer that a caller of the Python API has brought

    @property
    def config(self) -> Config:
        return self.environment.workspace.config

    @property
    def start(self) -> Start:
        return self.environment.start


class ConfiguredProposer(ABC):
    """The base of the proposers that a run builds from its config, with the usual answers to `Proposer`."""

    name: str  # up to any colon, it is what `proposer.use` calls it
    prior_success_rate = 0.5
    needs_failures = True
    is_free = False
    is_concurrent = False
    is_thorough = False
    needs_model = False  # it calls `ProposerSetup.model`, so preflight checks that model's price and asks it

    @classmethod
    def missing_setting(cls, config: Config) -> str | None:
        """What the config must say before this proposer can be used, or None if it says enough."""
        return None

    @classmethod
    def from_config(cls, setup: ProposerSetup) -> Self | None:
        """The proposer, or None if the run tunes nothing that it edits.

        This is also its preflight check: it spends nothing, and raises InputError for a setting that cannot work.
        """
        return cls()

    @abstractmethod
    def propose(self, brief: Brief) -> Edit | None: ...


def propose_without_secrets(proposer: Proposer, brief: Brief) -> Edit | None:
    """Asks a proposer, and keeps keys and personal data out of its answer, which will be stored and printed.

    An edit that holds any is refused whole. In a reason or an error, they are hidden.
    """
    try:
        edit = proposer.propose(brief)
    except UnusableEditError as unusable:
        raise UnusableEditError(hide_private(str(unusable))) from None
    if edit is None:
        return None
    edit = edit.model_copy(update={"reason": hide_private(edit.reason)})
    if private := private_in(edit, brief.candidate):
        raise UnusableEditError(f"it holds {private.what}")
    return edit
