"""The proposals that are not in the result, and why."""

from collections import Counter, defaultdict
from typing import Literal, NamedTuple

from skilltune.review.report.formatting import generalised
from skilltune.review.report.redaction import Redactor
from skilltune.store.run_reader import RunRecord
from skilltune.store.run_records import ProposalResult
from skilltune.verdict.wording import BREAKS_OTHERS

ProposalFate = Literal["kept", "left out", "pruned", "rejected"]

_ORDER: tuple[ProposalFate, ...] = ("left out", "pruned", "rejected")


class RejectionGroup(NamedTuple):
    """The proposals that were turned down for one reason."""

    fate: ProposalFate
    why: str
    verdicts: list[ProposalResult]


class Rejections(NamedTuple):
    """The report's section on what was turned down."""

    causes: list[RejectionGroup]  # those that came nearest to being kept first
    by_proposer: dict[str, Counter[ProposalFate]]
    total: int


def find_rejections(record: RunRecord, redact: Redactor) -> Rejections:
    kept = {edit.id for edit in record.result.edits}
    best = {edit.id for edit in record.standings[-1].edits}
    by_proposer: dict[str, Counter[ProposalFate]] = defaultdict(Counter)
    alike: dict[tuple[ProposalFate, str], list[ProposalResult]] = defaultdict(list)
    for verdict in (verdict for verdict in record.verdicts if verdict.outcome != "suggested"):
        edit = verdict.edit and verdict.edit.id
        fate: ProposalFate
        if verdict.outcome == "rejected":
            fate, why = "rejected", generalised(redact(verdict.detail))
        elif verdict.outcome == "pruned":
            fate, why = "pruned", "it did too little on the training tasks that it concerns"
        elif edit in kept:
            fate, why = "kept", ""
        elif edit in record.appraisal.harmful:
            fate, why = "left out", BREAKS_OTHERS
        elif edit in best:
            fate, why = "left out", "it is in the best set, which the gate did not confirm"
        else:
            fate, why = "left out", "it passed screening, but the best set under the cap does without it"
        by_proposer[verdict.proposer][fate] += 1
        if fate != "kept":
            alike[fate, why].append(verdict)
    causes = [RejectionGroup(fate, why, verdicts) for (fate, why), verdicts in alike.items()]
    causes.sort(key=lambda cause: (_ORDER.index(cause.fate), -len(cause.verdicts)))
    return Rejections(causes, dict(by_proposer), sum(len(cause.verdicts) for cause in causes))
