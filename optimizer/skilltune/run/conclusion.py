"""What a run has established, and its record in git and in the store."""

from contextlib import closing

from pydantic import AliasChoices, BaseModel, Field

from skilltune.execution.journal import Journal
from skilltune.frozen import Frozen
from skilltune.run.branches import Branches
from skilltune.run.commits import plan_commits
from skilltune.run.context import RunContext
from skilltune.run.programs import unloaded_note
from skilltune.run.result_files import store_files, store_skill
from skilltune.skill import Candidate, Start
from skilltune.store import Comparison, Cut, Ledger
from skilltune.store.run_records import Appraisal, Ending, KeptEdit, RunOutcome, RunResult, SkillTokens, describe_agent
from skilltune.store.tally import tally_models
from skilltune.tasks import Split
from skilltune.verdict import objection, passes_gate
from skilltune.verdict.gate import Gate
from skilltune.verdict.headline import describe_verdict, is_cut
from skilltune.verdict.pairs import Pair
from skilltune.verdict.triggering_wording import describe_masking, describe_triggering
from skilltune.verdict.wording import describe_cut, describe_gate, describe_models, describe_test

_UNCONFIRMED = " (unconfirmed)"


class Conclusion(BaseModel):
    """Filled in as the run goes, so that one that ends early still records what it has."""

    model_config = Frozen.model_config | {"frozen": False}

    base: str  # the start's commit
    trimmed_start: Candidate = Field(
        validation_alias=AliasChoices("floor", "trimmed_start")
    )  # the start, cut to fit if need be
    best: Candidate
    is_chosen: bool = False  # the search is over, and `best` is the challenger for good
    appraisal: Appraisal = Appraisal()
    proposals: int = 0
    stopped: str = "error"
    cut: Cut | None = None
    gate_rounds: int = 1  # at most
    gate: Comparison | None = None
    gate_pairs: tuple[Pair, ...] = ()
    gate_looks: int = 1
    test: Comparison | None = None

    @property
    def passed_gate(self) -> Gate | None:
        return Gate(self.gate, self.gate_pairs, self.gate_looks) if self.gate and passes_gate(self.gate) else None

    @property
    def winner(self) -> Candidate | None:
        """What the sealed test measures: a best that passed the gate, or else the cut of an oversized start."""
        if self.passed_gate:
            return self.best
        return self.trimmed_start if self.trimmed_start.edits else None

    @property
    def awaited(self) -> Split | None:
        """The held-out tasks on which it is to be compared next."""
        if not self.is_chosen:
            return None
        if self.best.id != self.trimmed_start.id and not self.gate:
            return "val"
        return "test" if self.winner and not self.test else None

    @property
    def outcome(self) -> RunOutcome:
        if not objection(self.gate, self.test):
            return "win"
        if self.test and not self.passed_gate and not self.test.losses:
            return "cut"
        return "unconfirmed" if self.best.edits else "unchanged"

    def kept(self, start: Start, candidate: Candidate, journal: Journal) -> tuple[KeptEdit, ...]:
        # The search does not appraise the edit that it starts from, which is a cut or was made by hand.
        first = (self.trimmed_start if self.trimmed_start.edits else candidate).tokens - start.candidate.tokens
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


def record(context: RunContext, journal: Journal, conclusion: Conclusion, *, resumable: bool) -> RunResult:
    """Makes the run's branches and stores its result."""
    store = journal.store
    shown = (conclusion.test and conclusion.winner) or conclusion.best
    result = _result(context, journal, conclusion, shown, resumable=resumable)

    def commit_to(branch: str, candidate: Candidate, label: str, evidence: list[str]) -> tuple[str, ...]:
        kept, footer = conclusion.kept(context.start, candidate, journal), _footer(context, result)
        commits = plan_commits(context.start, candidate, kept, label=label, evidence=evidence + footer, run=store.id)
        is_provisional = resumable and branch == result.unconfirmed_branch
        return Branches(context.repository, store).make(branch, conclusion.base, commits, is_provisional=is_provisional)

    label = {"win": "", "cut": " to fit the cap"}.get(result.outcome, _UNCONFIRMED)
    branch = result.branch or result.unconfirmed_branch
    commits = commit_to(branch, shown, label, _evidence(result)) if branch else ()
    if result.branch and result.unconfirmed_branch:
        commit_to(result.unconfirmed_branch, conclusion.best, _UNCONFIRMED, _gate_evidence(result.gate))
    result = result.model_copy(update={"commits": commits if result.branch else ()})
    store_skill(context, store, shown)
    with store.together():
        journal.remember(shown)
        store_files(context, store, shown)
        store.put("appraisal", "", conclusion.appraisal)
        store.put("ending", "", Ending(candidate=shown.id, commit=(conclusion.base, *commits)[-1]))
        store.put("result", "", result)
    if context.config.agent.program and not resumable and (note := unloaded_note(store.rollout_rows(), context.config)):
        context.progress.say(note)
    return result


def _result(
    context: RunContext, journal: Journal, conclusion: Conclusion, shown: Candidate, *, resumable: bool
) -> RunResult:
    """The run's result, before its commits are made."""
    outcome, store = conclusion.outcome, journal.store
    with closing(Ledger(context.workspace.runs)) as ledger:
        uses = {"val": ledger.uses("val"), "test": ledger.uses("test")}
    has_unconfirmed = outcome == "unconfirmed" or shown.id != conclusion.best.id
    return RunResult(
        run=store.id,
        outcome=outcome,
        branch=f"skilltune/{store.id}" if outcome in ("win", "cut") else None,
        unconfirmed_branch=f"skilltune-unconfirmed/{store.id}" if has_unconfirmed else None,
        commits=(),
        stopped=conclusion.stopped,
        resumable=resumable,
        rollouts=context.meter.rollouts,
        proposals=conclusion.proposals,
        seconds=journal.seconds,
        usage=context.meter.usage,
        models=tally_models(context.models, store.rollout_rows()) if context.models[1:] else {},
        skill_tokens=SkillTokens(
            before=context.start.candidate.tokens, after=shown.tokens, cap=context.start.max_tokens
        ),
        edits=conclusion.kept(context.start, shown, journal),
        cut=conclusion.cut,
        gate=conclusion.gate,
        test=conclusion.test,
        uses=uses,
    )


def _evidence(result: RunResult) -> list[str]:
    """For the messages of the result's commits."""
    said = [describe_verdict(result), *([] if is_cut(result) else _gate_evidence(result.gate))]
    if test := result.test:
        said += [describe_test(test), *describe_models(test), *describe_triggering(test)]
    return said


def _gate_evidence(gate: Comparison | None) -> list[str]:
    return [describe_gate(gate), *describe_models(gate), *describe_masking(gate)] if gate else ["The gate was not run."]


def _footer(context: RunContext, result: RunResult) -> list[str]:
    program = "" if context.parts.agent or not context.config.agent.program else f" in {context.config.agent.program}"
    return [
        *([describe_cut(result.cut)] if result.cut else []),
        f"Agent: {describe_agent(context.models, context.parts.names)}{program}. "
        f"Runs that have used these validation tasks: {result.uses['val']}; these sealed tasks: {result.uses['test']}.",
    ]
