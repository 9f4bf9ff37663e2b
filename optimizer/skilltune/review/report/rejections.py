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
    proposals: list[ProposalResult]


class Rejections(NamedTuple):
    """The report's section on what was turned down."""

    causes: list[RejectionGroup]  # those that came nearest to being kept first
    by_proposer: dict[str, Counter[ProposalFate]]
    total: int


def find_rejections(record: RunRecord, redact: Redactor) -> Rejections:
    kept = {edit.id for edit in record.result.edits}
    best = {edit.id for edit in record.best_so_far[-1].edits}
    by_proposer: dict[str, Counter[ProposalFate]] = defaultdict(Counter)
    alike: dict[tuple[ProposalFate, str], list[ProposalResult]] = defaultdict(list)
    for proposal in (proposal for proposal in record.proposals if proposal.outcome != "suggested"):
        edit = proposal.edit and proposal.edit.id
        fate: ProposalFate
        if proposal.outcome == "rejected":
            fate, why = "rejected", generalised(redact(proposal.detail))
        elif proposal.outcome == "pruned":
            fate, why = "pruned", "it did too little on the training tasks that it concerns"
        elif edit in kept:
            fate, why = "kept", ""
        elif edit in record.estimates.harmful:
            fate, why = "left out", BREAKS_OTHERS
        elif edit in best:
            fate, why = "left out", "it is in the best set, which the gate did not confirm"
        else:
            fate, why = "left out", "it passed screening, but the best set under the cap does without it"
        by_proposer[proposal.proposer][fate] += 1
        if fate != "kept":
            alike[fate, why].append(proposal)
    causes = [RejectionGroup(fate, why, proposals) for (fate, why), proposals in alike.items()]
    causes.sort(key=lambda cause: (_ORDER.index(cause.fate), -len(cause.proposals)))
    return Rejections(causes, dict(by_proposer), sum(len(cause.proposals) for cause in causes))
