"""What a run has established, and its record in git and in the store."""

from contextlib import closing
from dataclasses import dataclass

from skilltune.runner.commits import SNAPSHOT_MESSAGE, describe_gate, describe_test, plan_commits
from skilltune.runner.result import ChangedFile, KeptEdit, RunOutcome, RunResult, SkillTokens
from skilltune.runner.rig import Rig
from skilltune.search import Comparison, Found
from skilltune.skill import Candidate
from skilltune.store import Ledger, RunStore


@dataclass
class Conclusion:
    """Filled in as the run goes, so that one that ends early still records what it has."""

    head: str | None
    tree: str  # of the start
    floor: Candidate
    found: Found | None = None
    gate: Comparison | None = None
    test: Comparison | None = None
    cut_short: str | None = None

    @property
    def best(self) -> Candidate:
        return self.found.best if self.found else self.floor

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
    def outcome(self) -> RunOutcome:
        if self.confirmed:
            return "win"
        if self.test:
            return "cut"
        return "unconfirmed" if self.best.edits else "unchanged"


def record(rig: Rig, store: RunStore, conclusion: Conclusion) -> RunResult:
    outcome, best = conclusion.outcome, conclusion.best
    gate = [describe_gate(conclusion.gate)] if conclusion.gate else ["The gate was not run."]
    test = [describe_test(conclusion.test)] if conclusion.test else ["The sealed test was not run."]
    with closing(Ledger(rig.workspace.runs)) as ledger:
        uses = {"val": ledger.uses("val"), "test": ledger.uses("test")}
    context = [
        f"Agent: {rig.config.agent.model}. Runs that have used these validation tasks: {uses['val']}; "
        f"these sealed tasks: {uses['test']}."
    ]
    base = rig.repository.commit_tree(conclusion.tree, conclusion.head, SNAPSHOT_MESSAGE)

    def commit_to(branch: str, candidate: Candidate, label: str, evidence: list[str]) -> tuple[str, ...]:
        kept = _kept(rig, conclusion, candidate)
        commits = [base]
        for commit in plan_commits(rig.start, candidate, kept, label=label, evidence=evidence + context, run=store.id):
            commits.append(rig.repository.commit(commits[-1], commit))
        rig.repository.create_branch(branch, commits[-1])
        return tuple(commits[1:])

    shown = conclusion.floor if outcome == "cut" else best
    _store_files(rig, store, shown)
    branch = f"skilltune/{store.id}" if outcome in ("win", "cut") else None
    has_unconfirmed = outcome == "unconfirmed" or shown.id != best.id
    unconfirmed = f"skilltune-unconfirmed/{store.id}" if has_unconfirmed else None
    commits: tuple[str, ...] = ()
    if branch and outcome == "win":
        commits = commit_to(branch, best, "", gate + test)
    elif branch:
        commits = commit_to(branch, shown, " to fit the cap", ["No win is claimed.", *test])
    if unconfirmed:
        commit_to(unconfirmed, best, " (unconfirmed)", gate)
    result = RunResult(
        run=store.id,
        outcome=outcome,
        branch=branch,
        unconfirmed_branch=unconfirmed,
        commits=commits,
        stopped=conclusion.cut_short or (conclusion.found.stopped if conclusion.found else "error"),
        rollouts=rig.meter.rollouts,
        proposals=conclusion.found.proposals if conclusion.found else 0,
        seconds=round(rig.meter.spent()["hours"] * 3600, 1),
        usage=rig.meter.usage,
        skill_tokens=SkillTokens(before=rig.start.candidate.tokens, after=shown.tokens, cap=rig.start.max_tokens),
        edits=tuple(_kept(rig, conclusion, shown)),
        gate=conclusion.gate,
        test=conclusion.test,
        uses=uses,
    )
    store.put("result", "", result)
    return result


def _kept(rig: Rig, conclusion: Conclusion, candidate: Candidate) -> list[KeptEdit]:
    effects, tokens = (conclusion.found.effects, conclusion.found.added_tokens) if conclusion.found else ({}, {})
    cut = conclusion.floor.tokens - rig.start.candidate.tokens
    return [
        KeptEdit(id=e.id, proposer=e.proposer, reason=e.reason, tokens=tokens.get(e.id, cut), effect=effects.get(e.id))
        for e in candidate.edits
    ]


def _store_files(rig: Rig, store: RunStore, candidate: Candidate) -> None:
    """So that `diff` works after the branch has been merged and deleted."""
    before = rig.start.files(rig.start.candidate)
    for path, after in rig.start.files(candidate).items():
        if after != before[path]:
            texts = {"before": before[path].decode(errors="replace"), "after": after.decode(errors="replace")}
            store.put("file", path, ChangedFile(path=path, **texts))
    for edit in candidate.edits:
        store.put("edit", edit.id, edit)
    (store.folder / "SKILL.md").write_bytes(candidate.skill.encode())
