"""A run under way: its store, its executor, and what it has established so far."""

import shutil
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict, Unpack

from skilltune.errors import SkilltuneError
from skilltune.execution.budget import SearchBudget
from skilltune.execution.recorder import Recorder
from skilltune.run.commit.branches import Branches
from skilltune.run.context import RunContext
from skilltune.run.start_copy import keep_start
from skilltune.skill import Candidate
from skilltune.store import Comparison, Cut, Pair, RolloutRow, RunStore
from skilltune.store.digests import digests_in
from skilltune.store.resume_records import Checkpoint, Successor
from skilltune.store.run_records import ChangedFile, KeptEdit, RunInputs, SearchEstimates, changed_files
from skilltune.verdict import passes_gate
from skilltune.verdict.gate import Gate
from skilltune.verdict.sealed import without_skill


class RunPlan(NamedTuple):
    """What a command hands to the pipeline."""

    context: RunContext
    inputs: RunInputs
    checkpoint: Checkpoint
    resumed: Recorder | None = None  # of the run to go on with; without one, a new run is stored
    predecessor: RunStore | None = None  # an unfinished run, whose rollouts the new one takes over
    on_stored: Callable[[], None] = lambda: None

    def search_budget(self, rows: Sequence[RolloutRow]) -> SearchBudget:
        """`rows` are the rollouts so far, which tell what more of them will cost."""
        inputs = self.inputs
        minimum = self.context.minimum_budget(explore=inputs.explore, no_skill=inputs.no_skill)
        return SearchBudget(self.context.meter, minimum.recalling(rows), inputs.proposals_before)


class Findings(TypedDict, total=False):
    """The fields of a `Checkpoint` that a run's stages change."""

    trimmed_start: Candidate
    best: Candidate
    is_chosen: bool
    estimates: SearchEstimates
    proposals: int
    stopped: str
    cut: Cut
    gate_rounds: int
    gate: Comparison
    gate_pairs: tuple[Pair, ...]
    gate_looks: int
    test: Comparison


class Run:
    """One tuning run, new or resumed. It has a store from here on, so `status` and `--resume` can find it."""

    def __init__(self, plan: RunPlan) -> None:
        self.context, self.inputs, self.checkpoint = plan.context, plan.inputs, plan.checkpoint
        self.recorder = plan.resumed or self.context.record("run")
        self.store = self.recorder.store
        # A resumed run's store is left as it was until the run is sure to go on.
        self.is_writable = not plan.resumed
        if not plan.resumed:
            self._store_start(plan.predecessor)
            plan.on_stored()
        elif self.checkpoint.is_chosen:
            self.reopen()
        self.executor = self.context.executor(self.recorder)
        self._plan = plan
        self.recount_budget()
        self.recorder.expected_rollouts = self.budget.final_rollouts

    def recount_budget(self) -> None:
        """Begins the search's budget anew, from what the stored rollouts have cost."""
        self.budget = self._plan.search_budget(self.store.rollout_rows())

    @property
    def baseline(self) -> Candidate:
        """What the gate and the sealed test compare with: the start, or for `try --no-skill` no skill at all."""
        start = self.context.start.candidate
        return without_skill(start) if self.inputs.no_skill else start

    @property
    def passed_gate(self) -> Gate | None:
        found = self.checkpoint
        return Gate(found.gate, found.gate_pairs, found.gate_looks) if found.gate and passes_gate(found.gate) else None

    @property
    def winner(self) -> Candidate | None:
        """What the sealed test measures: a best that passed the gate, or else the cut of an oversized start."""
        found = self.checkpoint
        if self.passed_gate:
            return found.best
        return found.trimmed_start if found.trimmed_start.edits else None

    @property
    def awaits_gate(self) -> bool:
        found = self.checkpoint
        has_challenger = self.inputs.no_skill or found.best.id != found.trimmed_start.id
        return self._may_confirm and has_challenger and not found.gate

    @property
    def awaits_test(self) -> Candidate | None:
        """The candidate that the sealed test has yet to measure."""
        return self.winner if self._may_confirm and not (self.awaits_gate or self.checkpoint.test) else None

    @property
    def _may_confirm(self) -> bool:
        return self.checkpoint.is_chosen and not self.inputs.explore

    def update(self, **found: Unpack[Findings]) -> None:
        """Changes fields of the checkpoint in memory. A resumed search finds these again by itself."""
        self.checkpoint = self.checkpoint.model_copy(update=found)

    def save(self, **found: Unpack[Findings]) -> None:
        """Changes fields of the checkpoint, and stores it."""
        self.update(**found)
        self.store.checkpoint.put(self.checkpoint)

    def note_best(self) -> None:
        """Stores the best candidate so far, for `status`, the report, and whoever finds the run killed."""
        if self.is_writable:
            best = self.checkpoint.best
            self.recorder.add_best(best, self.kept_edits(best), self.checkpoint.estimates)

    def kept_edits(self, candidate: Candidate) -> tuple[KeptEdit, ...]:
        """The candidate's edits, each with what it costs and what it was found to do."""
        trimmed, estimates = self.checkpoint.trimmed_start, self.checkpoint.estimates
        # The search has no estimate for the edit that it starts from, which is a cut or was made by hand.
        first = (trimmed if trimmed.edits else candidate).tokens - self.context.start.candidate.tokens
        seen = self.recorder.docstrings_seen
        return tuple(
            KeptEdit(
                id=edit.id,
                proposer=edit.proposer,
                reason=edit.whole_reason,
                tokens=estimates.added_tokens.get(edit.id, first),
                effect=estimates.effects.get(edit.id),
                saving=estimates.savings.get(edit.id),
                docstrings_seen={change.symbol: seen[edit.id, change.symbol] for change in edit.docstring_changes},
            )
            for edit in candidate.edits
        )

    def changed_files(self, candidate: Candidate) -> list[ChangedFile]:
        return changed_files(self.context.start.candidate, candidate, self.context.environment.original)

    def store_files(self, candidate: Candidate) -> None:
        """Stores what the candidate changes, so that it can be read and applied after its branch has been deleted."""
        self.store.changed_files.delete()
        for file in self.changed_files(candidate):
            self.store.changed_files.put(file, file.path)
        self.store.digests.put(digests_in(self.store.skill_folder))

    def reopen(self) -> None:
        """Takes back the result and the branch with which a resumed run had ended."""
        if not self.is_writable:
            with self.store.together():
                Branches(self.context.repository, self.store).withdraw_provisional()
                self.store.result.delete()
                self.store.final_candidate.delete()
                self.store.inputs.put(self.inputs)
            self.is_writable = True

    def _store_start(self, predecessor: RunStore | None) -> None:
        context, store = self.context, self.store
        try:
            keep_start(context, store)
            if predecessor:  # first, or a kill could leave two runs that each have the rest of the budget
                predecessor.successor.put(Successor(run=store.id))
            with store.together():
                store.inputs.put(self.inputs)
                store.start.put(context.start.as_stored())
                self.recorder.add_candidate(context.start.candidate)
                if predecessor:
                    self.recorder.continue_count(predecessor)
                if predecessor and has_same_start(context, predecessor):
                    store.copy_training_rollouts(predecessor)
                self.recorder.note_spending()
                self.note_best()
                if self.checkpoint.is_chosen:
                    self.save()
                    self.store_files(self.checkpoint.best)
        except (SkilltuneError, OSError):  # an empty run would pass for the latest
            shutil.rmtree(store.folder, ignore_errors=True)
            raise


def has_same_start(context: RunContext, store: RunStore) -> bool:
    """Whether the start renders as it did for a stored run. Another release may show the same SDK differently."""
    stored = store.candidates.get(context.start.candidate.id)
    return bool(stored and stored.skill == context.start.candidate.skill)
