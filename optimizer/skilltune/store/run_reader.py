"""Reads a run from its store, whether it has finished, is still going, or was killed."""

from collections.abc import Collection, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Self

from skilltune.errors import InputError
from skilltune.models import Usage
from skilltune.sdk import Sdk
from skilltune.skill import Candidate, Edit, Start, revised_sdk
from skilltune.store import HELD_OUT_PHASES, NO_SKILL, Phase, Rollout, RolloutRow, RunStore, open_run
from skilltune.store.digests import SkillDigests
from skilltune.store.run_records import (
    EARLY_ENDS,
    ChangedFile,
    ProposalResult,
    RunResult,
    SearchEstimates,
    SkillTokens,
    StoredCandidate,
    changed_files,
    scripts_in,
    totals_by_model,
)
from skilltune.tasks import Split

RunState = Literal["finished", "running", "interrupted", "killed"]


_PHASE_OF: dict[Split, Phase] = {"val": "gate", "test": "test"}


class RolloutPair(NamedTuple):
    """The start's rollout of a task, and a later candidate's."""

    before: RolloutRow
    after: RolloutRow


class RunRecord:
    """A stored run as the commands read it. All that it gives is of one moment, though the run may go on writing."""

    def __init__(self, store: RunStore, *, unconfirmed: bool = False) -> None:
        """A run that ends in a cut may also have unconfirmed edits on top, and `unconfirmed` makes those its result."""
        self.id = store.id
        self.folder = store.folder
        self._store = store
        is_running = store.is_running()
        store.hold_still()
        files = store.start.get()
        inputs = files and store.inputs.get()
        if not files or not inputs:
            raise InputError(f"the run {self.id} has stored no start; it is only just beginning, or is damaged")
        self.inputs = inputs
        self.start_files = files
        stored = store.read_result()
        self.successor = store.read_successor()
        self._final = None if stored and stored.resumable and is_running else stored
        self.state: RunState = "running" if is_running else "killed"
        if self._final:
            self.state = "interrupted" if self._final.resumable and self._final.stopped in EARLY_ENDS else "finished"
        self.final_candidate = store.final_candidate.get() if self._final else None
        self.heartbeat = store.heartbeat.get()
        self.best_so_far = store.best_so_far.all()
        self.sent = tuple(store.sent.all())
        self.estimates = store.estimates.get() or SearchEstimates()
        self._is_set_aside = bool(unconfirmed and self._final and self._final.branch and self._final.unconfirmed_branch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()

    @cached_property
    def result(self) -> RunResult:
        """The run's result. One that has not finished gives its best so far, with its state for `stopped`."""
        best, heartbeat = self.best_so_far[-1], self.heartbeat
        if self._final and self._is_set_aside:
            tokens = self._final.skill_tokens.model_copy(update={"after": best.tokens})
            scripts = scripts_in(self.files)
            own = {"outcome": "unconfirmed", "edits": best.edits, "scripts": scripts, "skill_tokens": tokens}
            return self._final.model_copy(update=own | {"branch": None, "commits": (), "test": None})
        if self._final:
            return self._final.model_copy(update={"resumable": False}) if self.successor else self._final
        return RunResult(
            run=self.id,
            outcome="unconfirmed" if best.edits or self.inputs.no_skill else "unchanged",
            baseline=self.inputs.baseline,
            handoff_note=self.inputs.config.handoff_note,
            sent=self.sent,
            branch=None,
            unconfirmed_branch=None,
            commits=(),
            stopped=self.state,
            resumable=self.state == "killed" and not self.successor,
            rollouts=heartbeat.rollouts if heartbeat else 0,
            proposals=len(self.proposals),
            seconds=heartbeat.seconds if heartbeat else 0,
            usage=heartbeat.usage if heartbeat else Usage(),
            models=totals_by_model(self.inputs.models, self.rows) if self.inputs.models[1:] else {},
            skill_tokens=SkillTokens(before=self.before.tokens, after=best.tokens, cap=self.start_files.max_tokens),
            edits=best.edits,
            cut=self._store.cut.get(),
            gate=None,
            test=None,
            uses={},
        )

    @cached_property
    def proposals(self) -> list[ProposalResult]:
        return self._store.proposals.all()

    @cached_property
    def candidates(self) -> dict[str, StoredCandidate]:
        """Every candidate that was run, by id. The start comes first."""
        return {candidate.id: candidate for candidate in self._store.candidates.all()}

    @property
    def before(self) -> StoredCandidate:
        return next(iter(self.candidates.values()))

    @property
    def after(self) -> StoredCandidate:
        """The candidate whose edits the result lists."""
        return (
            self.candidates[self.final_candidate.candidate]
            if self.final_candidate and not self._is_set_aside
            else self.best
        )

    @property
    def best(self) -> StoredCandidate:
        """The search's best candidate. It is the result, unless the run fell back on a cut."""
        return self.candidates[self.best_so_far[-1].candidate]

    @property
    def began_over_cap(self) -> bool:
        """If so, the first edit of each of its search's sets is a cut, even before the sections were weighed."""
        return self.before.tokens > self.start_files.max_tokens

    @cached_property
    def edits(self) -> dict[str, Edit]:
        """Every edit that was kept, run or rejected."""
        proposed = [proposal.edit for proposal in self.proposals if proposal.edit]
        return {edit.id: edit for edit in [*proposed, *self._store.edits.all()]}

    @property
    def skill_folder(self) -> Path:
        """A finished run's resulting skill as a client would get it: rendered, and with its other files."""
        if self._is_set_aside:
            raise InputError(f"only the cut of the run {self.id} can be published; `apply` the rest, then `try` it")
        return self._store.skill_folder

    @cached_property
    def files(self) -> list[ChangedFile]:
        """What the result's edits change, together."""
        if (self._final and not self._is_set_aside) or self.inputs.command == "try":
            return self._store.changed_files.all()
        return self.files_between((), self.after.edits)

    def files_of(self, edit: str) -> list[ChangedFile]:
        """What one edit changes, on top of those beneath it."""
        if self.after.edits == (edit,):
            return self.files
        return self.files_between(self.beneath(edit), (*self.beneath(edit), edit))

    def beneath(self, edit: str) -> tuple[str, ...]:
        """The edits before it in the result, or else those that it was tried on."""
        for candidate in (self.after, *self.candidates.values()):
            if edit in candidate.edits:
                return candidate.edits[: candidate.edits.index(edit)]
        return next((proposal.base for proposal in self.proposals if proposal.edit and proposal.edit.id == edit), ())

    def files_between(self, before: Sequence[str], after: Sequence[str]) -> list[ChangedFile]:
        """What changes from one set of edits to another. Raises `UnusableEditError` if a set cannot be built."""
        return changed_files(self.build(before), self.build(after), self._start.original)

    @property
    def sdk(self) -> Sdk:
        """The SDK with the result's changes to its API, unless they were made by hand."""
        return revised_sdk(self.start_files.sdk, [self.edits[edit] for edit in self.after.edits])

    def build(self, edits: Sequence[str]) -> Candidate:
        return self._start.build([self.edits[edit] for edit in edits], capped=False)

    @cached_property
    def rows(self) -> list[RolloutRow]:
        """Every rollout, in order, without its transcript."""
        return self._store.rollout_rows()

    @cached_property
    def once_applied(self) -> set[str]:
        """The edits that `apply` has written, which the user may since have changed or undone."""
        return {edit.id for edit in self._store.applied_edits.all()}

    @property
    def digests(self) -> SkillDigests | None:
        """The digests of the files in `skill_folder` as they were measured. Not every release stored them."""
        return self._store.digests.get()

    def note_applied(self, edits: Sequence[str]) -> None:
        with closing(RunStore(self.folder)) as writable:
            for edit in edits:
                writable.applied_edits.put(self.edits[edit], edit)

    def rollout(self, number: int) -> Rollout:
        return self._store.rollout(number)

    def pairs(self, split: Split) -> list[RolloutPair]:
        """The start's rollout of a task beside a later candidate's, model by model, leaving out faults.

        On held-out tasks they are the pairs of the gate or of the sealed test. On training tasks they are the latest
        of the start and of the result, which the search runs on only some tasks, and not at random. After
        `try --no-skill` the first of a pair had no skill.
        """
        if split == "train":
            rows = [row for row in self.rows if row.phase not in HELD_OUT_PHASES]
            later: Collection[str] = {self.after.id}
        else:
            rows = [row for row in self.rows if row.phase == _PHASE_OF[split]]
            later = self.candidates
        start = NO_SKILL if self.inputs.no_skill else self.before.id
        scored = [row for row in rows if row.score is not None]
        before = {(row.task, row.model): row for row in scored if row.candidate == start}
        after = {(row.task, row.model): row for row in scored if row.candidate != start and row.candidate in later}
        models = sorted({row.model for row in self.rows})
        by_task = ([(task.id, model) for model in models] for task in self.inputs.tasks)
        whole = (keys for keys in by_task if all(key in before and key in after for key in keys))
        return [RolloutPair(before[key], after[key]) for keys in whole for key in keys]

    @cached_property
    def _start(self) -> Start:
        return self.start_files.restore()


def read_run(runs: Path, name: str | None) -> RunRecord:
    """Opens the latest run for reading, unless one is named."""
    store = open_run(runs, name)
    try:
        if store.is_eval:
            raise InputError(f"{store.id} is an eval, which changes nothing; `skilltune show` reads its rollouts")
        return RunRecord(store, unconfirmed=(name or "").startswith("skilltune-unconfirmed/"))
    except BaseException:
        store.close()
        raise
