"""What a run leaves in its store. `RunResult` is also the JSON of `skilltune run`."""

from typing import Literal

from skilltune.frozen import Frozen
from skilltune.models import Usage
from skilltune.search import Comparison, Effect
from skilltune.tasks import Split, Task
from skilltune.workspace import Config

# cut: a start over the cap was made to fit, and no win is claimed.
RunOutcome = Literal["win", "cut", "unconfirmed", "unchanged"]


class RunInputs(Frozen):
    config: Config
    tasks: tuple[Task, ...]
    seed: int
    explore: bool
    head: str | None


class StoredCandidate(Frozen):
    id: str
    edits: tuple[str, ...]
    tokens: int
    skill: str


class ChangedFile(Frozen):
    path: str
    before: str
    after: str


class KeptEdit(Frozen):
    id: str
    proposer: str
    reason: str
    tokens: int  # that it adds to the skill
    effect: Effect | None  # None for a cut that every candidate had


class SkillTokens(Frozen):
    before: int
    after: int
    cap: int


class RunResult(Frozen):
    run: str
    outcome: RunOutcome
    branch: str | None
    unconfirmed_branch: str | None
    commits: tuple[str, ...]  # on `branch`, oldest first, without a snapshot of uncommitted changes
    stopped: str
    rollouts: int
    proposals: int
    seconds: float
    usage: Usage
    skill_tokens: SkillTokens
    edits: tuple[KeptEdit, ...]
    gate: Comparison | None
    test: Comparison | None
    uses: dict[Split, int]  # how many runs have now seen each held-out split
