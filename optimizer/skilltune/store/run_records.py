"""What a run leaves in its store."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from statistics import fmean
from typing import Literal

from skilltune.frozen import Frozen
from skilltune.models import Usage
from skilltune.skill import Candidate, Edit
from skilltune.store.estimates import Claim, Comparison, Cut, Effect
from skilltune.store.records import Phase, RolloutRow, SentToModel
from skilltune.tasks import Split, Task
from skilltune.user_files import text_or_none
from skilltune.workspace import Config

# cut: a start over the cap was made to fit, and no win is claimed.
RunOutcome = Literal["win", "cut", "unconfirmed", "unchanged"]

SET_POINTER = "Set `pointer = true` in [agent]"  # in the `pointer_note` of a skill that was seldom loaded

Scripts = dict[str, Literal["new", "changed"]]  # by path, the programs that edits leave for users' agents to run

EARLY_ENDS = ("interrupted", "error")  # of `RunResult.stopped`
BY_HAND = "hand"  # the proposer of the edit that `try` measures


def describe_agent(models: Sequence[str], own: Mapping[str, str]) -> str:
    return f"the Python function {own['agent']}" if "agent" in own else ", ".join(models)


class RunInputs(Frozen):
    """What a run began with: its options, its config, its tasks and its commit."""

    command: Literal["run", "try"]
    began: datetime
    version: str  # of skilltune
    models: tuple[str, ...]  # the agent's, in full
    config: Config
    tasks: tuple[Task, ...]
    seed: int
    explore: bool
    no_skill: bool = False  # `try --no-skill`: the start itself is the challenger, and no skill the baseline
    head: str | None  # the commit that was checked out, or that `try` compared with
    base: str  # the start's commit: `head`, or one on top of it with the uncommitted changes
    earlier_run: str | None = None  # of --from
    earlier_edits: tuple[Edit, ...] = ()
    own: dict[str, str] = {}  # noqa: RUF012 (by role, the names of the functions that the Python API was given)
    search_concurrency: int = 1  # it decides how many trials overlap, so a resumed search keeps it
    proposals_before: int = 0  # of an unfinished run that this one took over, which count against the budget

    @property
    def baseline(self) -> Literal["start", "no skill"]:
        return "no skill" if self.no_skill else "start"

    @property
    def program(self) -> str | None:
        return None if "agent" in self.own else self.config.agent.program

    @property
    def model(self) -> str:
        return describe_agent(self.models, self.own)

    def how_to_resume(self, run: str) -> str:
        return f"Workspace.resume({run!r}, ...)" if self.own else f"skilltune run --resume {run}"

    @property
    def suite_hash(self) -> str:
        """A hash of the tasks and their splits, the same for any order and layout."""
        lines = sorted(task.model_dump_json(exclude_defaults=True) for task in self.tasks)
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()


class StoredCandidate(Frozen):
    """A version of the skill that was run, and the edits that make it."""

    id: str
    edits: tuple[str, ...]
    tokens: int
    skill: str


class ChangedFile(Frozen):
    """One file of the workspace, before and after a run's edits."""

    path: str  # in the workspace
    before: bytes | None  # None where there is no such file
    after: bytes | None
    executable: bool = False  # afterwards, of a new script or a file that was edited by hand

    @property
    def is_script(self) -> bool:
        """Whether it is left as a program that users' agents may run."""
        return self.after is not None and (self.executable or "scripts" in self.path.split("/")[:-1])

    @property
    def texts(self) -> tuple[str, str] | None:
        """Before and after, or None for a binary file."""
        before, after = text_or_none(self.before or b"", self.path), text_or_none(self.after or b"", self.path)
        return None if before is None or after is None else (before, after)


def changed_files(before: Candidate, after: Candidate, original: Callable[[str], bytes | None]) -> list[ChangedFile]:
    """The files in which two candidates of one start differ. `original` gives the start's content of a path."""
    files = []
    for path in after.files | before.files:
        old, new = (side.files[path] if path in side.files else original(path) for side in (before, after))
        if old != new:
            files.append(ChangedFile(path=path, before=old, after=new, executable=after.executable.get(path, False)))
    return files


def scripts_in(files: Sequence[ChangedFile]) -> Scripts:
    return {file.path: "new" if file.before is None else "changed" for file in files if file.is_script}


class KeptEdit(Frozen):
    """An edit in a result, with what it costs and what it was found to do."""

    id: str
    proposer: str
    reason: str
    tokens: int  # that it adds to the skill
    effect: Effect | None  # None for a cut that every candidate had, and for the edit of a `try`
    saving: Effect | None = None  # as in `SearchEstimates`
    docstrings_seen: dict[str, int] = {}  # noqa: RUF012 (by symbol, the rollouts in which the agent met its new text)


class Heartbeat(Frozen):
    """How far a run has got, for `status`. It is rewritten after every rollout."""

    at: datetime
    phase: Phase
    rollouts: int
    expected_rollouts: int | None
    usage: Usage
    seconds: float


class BestSoFar(Frozen):
    """The best set of edits after one step of the search, by what was known then."""

    rollouts: int
    estimate: float | None  # of the objective on the training tasks; None where there is no search
    effort: float | None = None  # as in `SearchEstimates`
    candidate: str
    tokens: int
    edits: tuple[KeptEdit, ...]


class SearchEstimates(Frozen):
    """Estimates from all of a search's rollouts. They are on training tasks, and optimistic for what was chosen."""

    effects: dict[str, Effect] = {}  # noqa: RUF012 (pydantic copies defaults)
    added_tokens: dict[str, int] = {}  # noqa: RUF012
    estimates: dict[str, float] = {}  # noqa: RUF012
    # The next two are empty where effort was no goal.
    savings: dict[str, Effect] = {}  # noqa: RUF012 (by edit, the share of `Effort.size` that it saves: 0.5 for a halving)
    efforts: dict[str, float] = {}  # noqa: RUF012 (by candidate, the `Effort.size` of a typical passing attempt)
    harmful: frozenset[str] = frozenset()  # the edits that were seen to break a group of tasks


class FinalCandidate(Frozen):
    """The candidate that a run ended with."""

    candidate: str  # the one whose edits the result lists
    commit: str  # that holds it


class SkillTokens(Frozen):
    """The skill's length before and after a run."""

    before: int
    after: int
    cap: int


class ModelTotals(Frozen):
    """What one of several models did in a run."""

    start: float | None  # its score when the search measured the start, on the training tasks that every model finished
    rollouts: int
    faults: int
    usage: Usage  # of those rollouts


def totals_by_model(models: Sequence[str], rows: Sequence[RolloutRow]) -> dict[str, ModelTotals]:
    measured = [row for row in rows if row.phase == "measure"]
    scores = {
        (r.task, r.model): r.score for r in measured if r.candidate == measured[0].candidate and r.score is not None
    }
    tasks = {task for task, _ in scores if all((task, model) in scores for model in models)}

    def tally(model: str) -> ModelTotals:
        own = [row for row in rows if row.model == model and row.phase != "replay"]
        usages = (Usage(prompt_tokens=r.prompt_tokens, reply_tokens=r.reply_tokens, dollars=r.dollars) for r in own)
        return ModelTotals(
            start=fmean(scores[task, model] for task in tasks) if tasks else None,
            rollouts=len(own),
            faults=sum(row.status == "fault" for row in own),
            usage=sum(usages, Usage()),
        )

    return {model: tally(model) for model in models}


class RunResult(Frozen):
    """How a run ended. It is also the JSON of `skilltune run`."""

    run: str
    outcome: RunOutcome
    claim: Claim | None = None  # of a win
    baseline: Literal["start", "no skill"] = "start"  # what the gate and the sealed test compare with
    handoff_note: str | None = None  # how it was measured, if a model was the hand-off
    pointer_note: str | None = None  # that it was measured with a pointer to the skill, or may need one
    sent: tuple[SentToModel, ...] = ()  # how the agent's hosted models were really called
    selected_tasks: int = 0  # held-out ones that were kept for being hard with no skill
    branch: str | None
    unconfirmed_branch: str | None
    commits: tuple[str, ...]  # on `branch`, oldest first, without a snapshot of uncommitted changes
    stopped: str
    resumable: bool = False  # it ended early, or its budget ran out in the gate or the sealed test
    rollouts: int
    proposals: int
    seconds: float
    usage: Usage
    models: dict[str, ModelTotals] = {}  # noqa: RUF012 (empty unless there are several)
    skill_tokens: SkillTokens
    edits: tuple[KeptEdit, ...]
    scripts: Scripts = {}  # noqa: RUF012 (empty until the run has ended)
    cut: Cut | None
    gate: Comparison | None
    test: Comparison | None
    uses: dict[Split, int]  # how many runs have now seen each held-out split

    @property
    def is_by_hand(self) -> bool:
        return any(edit.proposer == BY_HAND for edit in self.edits)


# rejected: before any rollout. pruned: by screening. survived: it may be part of the best set.
# suggested: it is sound, but is to a file that is generated or protected.
ProposalOutcome = Literal["rejected", "suggested", "pruned", "survived"]


class ProposalResult(Frozen):
    """What became of one proposal."""

    trial: int
    proposer: str
    edit: Edit | None  # None where the proposer gave nothing usable
    base: tuple[str, ...] = ()  # the edits that it was proposed on top of
    outcome: ProposalOutcome
    detail: str
