"""What a run stores only so that it can be resumed."""

from typing import Literal

from pydantic import AliasChoices, Field

from skilltune.frozen import Frozen
from skilltune.models import Usage
from skilltune.skill import Candidate
from skilltune.store.estimates import Comparison, Cut, Pair
from skilltune.store.run_records import SearchEstimates

Refusal = Literal["protected", "unusable", "budget"]


class Checkpoint(Frozen):
    """What a run has established so far. Once it is stored, none of it is measured again."""

    base: str  # the start's commit
    trimmed_start: Candidate = Field(validation_alias=AliasChoices("trimmed_start", "floor"))  # cut to fit if need be
    best: Candidate
    is_chosen: bool = False  # the search is over, and `best` is the challenger for good
    estimates: SearchEstimates = Field(SearchEstimates(), validation_alias=AliasChoices("estimates", "appraisal"))
    proposals: int = 0
    stopped: str = "error"
    cut: Cut | None = None
    gate_rounds: int = 1  # at most
    gate: Comparison | None = None
    gate_pairs: tuple[Pair, ...] = ()
    gate_looks: int = 1
    test: Comparison | None = None


class LoggedStep(Frozen):
    """One question that the search asked, with its answer."""

    question: str
    refusal: Refusal | None
    answer: bytes  # compressed JSON: each of a replay's rollouts holds the skill


class Spending(Frozen):
    """What a run has spent, with the rollouts and calls in flight, which are paid for even if it is killed."""

    rollouts: int = 0
    usage: Usage = Usage()
    seconds: float = 0


class FaultsToRetry(Frozen):
    """The stored rollouts that a resumed run makes again."""

    rollouts: frozenset[int] = frozenset()


class DocstringReads(Frozen):
    """In how many rollouts the agent met the text that an edit gave to a docstring."""

    edit: str
    symbol: str
    rollouts: int


class Branch(Frozen):
    """A git branch that the run has made, or is about to make."""

    name: str
    commits: tuple[str, ...]
    is_provisional: bool  # it holds the best so far of a run that may go on


class Successor(Frozen):
    """The run that took over an unfinished run's edits, rollouts and budget."""

    run: str
