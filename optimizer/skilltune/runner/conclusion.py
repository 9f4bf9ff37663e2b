"""What a run has established, and its record in git and in the store."""

from contextlib import closing

from pydantic import BaseModel

from skilltune.frozen import Frozen
from skilltune.history import (
    Appraisal,
    Ending,
    KeptEdit,
    RunOutcome,
    RunResult,
    SkillTokens,
    describe_agent,
    describe_cut,
    describe_gate,
    describe_models,
    describe_test,
    tally_models,
)
from skilltune.history.triggering import describe_masking, describe_triggering
from skilltune.runner.branches import Branches
from skilltune.runner.commits import plan_commits
from skilltune.runner.journal import Journal
from skilltune.runner.programs import unloaded_note
from skilltune.runner.result_files import store_files, store_skill
from skilltune.runner.rig import Rig
from skilltune.skill import Candidate, Start
from skilltune.store import Comparison, Cut, Ledger
from skilltune.tasks import Split


class Conclusion(BaseModel):
    """Filled in as the run goes, so that one that ends early still records what it has."""

    model_config = Frozen.model_config | {"frozen": False}

    base: str  # the start's commit
    floor: Candidate  # the start, cut to fit if need be
    best: Candidate
    is_chosen: bool = False  # the search is over, and `best` is the challenger for good
    appraisal: Appraisal = Appraisal()
    proposals: int = 0
    stopped: str = "error"
    cut: Cut | None = None
    gate_rounds: int = 1  # at most
    gate: Comparison | None = None
    test: Comparison | None = None

    @property
    def confirmed(self) -> bool:
        return bool(self.gate and self.gate.confirms)

    @property
    def winner(self) -> Candidate | None:
        """What the sealed test measures: a confirmed best, or else the cut that an oversized start needs."""
        if self.confirmed:
            return self.best
        return self.floor if self.floor.edits else None

    @property
    def awaited(self) -> Split | None:
        """The held-out tasks on which it is to be compared next."""
        if not self.is_chosen:
            return None
        if self.best.id != self.floor.id and not self.gate:
            return "val"
        return "test" if self.winner and not self.test else None

    @property
    def outcome(self) -> RunOutcome:
        if self.confirmed:
            return "win"
        if self.test:
            return "cut"
        return "unconfirmed" if self.best.edits else "unchanged"

    def kept(self, start: Start, candidate: Candidate, journal: Journal) -> tuple[KeptEdit, ...]:
        # The search does not appraise the edit that it starts from, which is a cut or was made by hand.
        first = (self.floor if self.floor.edits else candidate).tokens - start.candidate.tokens
        effects, tokens = self.appraisal.effects, self.appraisal.added_tokens
        return tuple(
            KeptEdit(
                id=e.id,
                proposer=e.proposer,
                reason=e.reason,
                tokens=tokens.get(e.id, first),
                effect=effects.get(e.id),
                docstrings_seen={c.symbol: journal.docstrings_seen[e.id, c.symbol] for c in e.docstring_changes},
            )
            for e in candidate.edits
        )


def record(rig: Rig, journal: Journal, conclusion: Conclusion, *, resumable: bool) -> RunResult:
    outcome, best, store = conclusion.outcome, conclusion.best, journal.store
    gate = [describe_gate(conclusion.gate)] if conclusion.gate else ["The gate was not run."]
    gate += describe_models(conclusion.gate) + describe_masking(conclusion.gate)
    test = [describe_test(conclusion.test)] if conclusion.test else ["The sealed test had not finished."]
    test += describe_models(conclusion.test)
    test += describe_triggering(conclusion.test)
    with closing(Ledger(rig.workspace.runs)) as ledger:
        uses = {"val": ledger.uses("val"), "test": ledger.uses("test")}
    program = "" if rig.parts.agent or not rig.config.agent.program else f" in {rig.config.agent.program}"
    context = [
        *([describe_cut(conclusion.cut)] if conclusion.cut else []),
        f"Agent: {describe_agent(rig.models, rig.parts.names)}{program}. "
        f"Runs that have used these validation tasks: {uses['val']}; these sealed tasks: {uses['test']}.",
    ]

    def commit_to(branch: str, candidate: Candidate, label: str, evidence: list[str]) -> tuple[str, ...]:
        kept = conclusion.kept(rig.start, candidate, journal)
        commits = plan_commits(rig.start, candidate, kept, label=label, evidence=evidence + context, run=store.id)
        is_provisional = resumable and branch == unconfirmed
        return Branches(rig.repository, store).make(branch, conclusion.base, commits, is_provisional=is_provisional)

    shown = conclusion.floor if outcome == "cut" else best
    branch = f"skilltune/{store.id}" if outcome in ("win", "cut") else None
    has_unconfirmed = outcome == "unconfirmed" or shown.id != best.id
    unconfirmed = f"skilltune-unconfirmed/{store.id}" if has_unconfirmed else None
    commits: tuple[str, ...] = ()
    if branch and outcome == "win":
        commits = commit_to(branch, best, "", gate + test)
    elif branch:
        commits = commit_to(branch, shown, " to fit the cap", ["No win is claimed.", *test])
    unconfirmed_commits = commit_to(unconfirmed, best, " (unconfirmed)", gate) if unconfirmed else ()
    result = RunResult(
        run=store.id,
        outcome=outcome,
        branch=branch,
        unconfirmed_branch=unconfirmed,
        commits=commits,
        stopped=conclusion.stopped,
        resumable=resumable,
        rollouts=rig.meter.rollouts,
        proposals=conclusion.proposals,
        seconds=journal.seconds,
        usage=rig.meter.usage,
        models=tally_models(rig.models, store.rollout_rows()) if rig.models[1:] else {},
        skill_tokens=SkillTokens(before=rig.start.candidate.tokens, after=shown.tokens, cap=rig.start.max_tokens),
        edits=conclusion.kept(rig.start, shown, journal),
        cut=conclusion.cut,
        gate=conclusion.gate,
        test=conclusion.test,
        uses=uses,
    )
    store_skill(rig, store, shown)
    with store.together():
        journal.remember(shown)
        store_files(rig, store, shown)
        store.put("appraisal", "", conclusion.appraisal)
        store.put(
            "ending", "", Ending(candidate=shown.id, commit=(conclusion.base, *(commits or unconfirmed_commits))[-1])
        )
        store.put("result", "", result)
    if rig.config.agent.program and not resumable and (note := unloaded_note(store.rollout_rows(), rig.config)):
        rig.progress.say(note)
    return result
