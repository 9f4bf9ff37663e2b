"""Where a run's rollouts, tokens and money went."""

from collections import Counter, defaultdict
from typing import NamedTuple

from skilltune.review.report.formatting import generalised
from skilltune.review.report.redaction import Redactor
from skilltune.review.text import duration, price
from skilltune.store import Phase, RolloutRow
from skilltune.store.run_reader import RunRecord
from skilltune.tasks import Split

_PHASES: dict[Phase, tuple[str, Split | None]] = {
    "eval": ("Evaluating", None),
    "weigh": ("Weighing sections", "train"),
    "measure": ("Measuring", "train"),
    "screen": ("Screening edits", "train"),
    "replay": ("Replaying code, outside the budget", "train"),
    "combine": ("Combining edits", "train"),
    "gate": ("Gate", "val"),
    "test": ("Sealed test", "test"),
    "no-skill": ("Sealed test with no skill", "test"),
    "pointer": ("Sealed test with a pointer to the skill", "test"),
    "recheck": ("Running lost tasks again", None),
}


class SpendItem(NamedTuple):
    """What one part of a run cost."""

    name: str
    split: Split | None
    rollouts: int
    tokens: int
    dollars: float | None


class BudgetUse(NamedTuple):
    """How much of one limit of the budget was used."""

    name: str
    used: str
    allowed: str
    share: float


class Spend(NamedTuple):
    """The report's section on cost."""

    items: list[SpendItem]
    limits: list[BudgetUse]
    faults: list[tuple[str, int]]  # by cause, the commonest first


def read_spend(record: RunRecord, redact: Redactor) -> Spend:
    by_phase: dict[Phase, list[RolloutRow]] = defaultdict(list)
    for row in record.rows:
        by_phase[row.phase].append(row)
    items = [_item(phase, by_phase[phase]) for phase in _PHASES if phase in by_phase]
    if judged := sum(row.judge_tokens for row in record.rows):
        priced = record.result.usage.dollars is not None
        items.append(
            SpendItem("The judge", None, 0, judged, sum(r.judge_dollars for r in record.rows) if priced else None)
        )
    result, usage = record.result, record.result.usage
    rollouts, tokens = (
        result.rollouts - sum(row.phase != "replay" for row in record.rows),
        usage.tokens - sum(item.tokens for item in items),
    )
    if tokens > 0 or rollouts > 0:
        dollars = usage.dollars and max(0, round(usage.dollars - sum(item.dollars or 0 for item in items), 9))
        items.append(SpendItem("Proposers and the rest", None, max(0, rollouts), max(0, tokens), dollars))
    faults = Counter(generalised(redact(row.problem)) for row in record.rows if row.status == "fault")
    return Spend(items, _limits(record), faults.most_common())


def _item(phase: Phase, rows: list[RolloutRow]) -> SpendItem:
    dollars = None if any(row.dollars is None for row in rows) else sum(row.dollars or 0 for row in rows)
    return SpendItem(*_PHASES[phase], len(rows), sum(row.prompt_tokens + row.reply_tokens for row in rows), dollars)


def _limits(record: RunRecord) -> list[BudgetUse]:
    result, budget = record.result, record.inputs.config.budget
    counts = [
        ("rollouts", result.rollouts, budget.rollouts),
        ("proposals", result.proposals, budget.proposals if record.inputs.command == "run" else None),
        ("tokens", result.usage.tokens, budget.tokens),
    ]
    limits = [BudgetUse(name, f"{used:,}", f"{most:,}", used / most) for name, used, most in counts if most]
    if budget.hours:
        seconds = 3600 * budget.hours
        limits.append(BudgetUse("hours", duration(result.seconds), duration(seconds), result.seconds / seconds))
    if budget.dollars:
        dollars = result.usage.dollars
        limits.append(BudgetUse("dollars", price(dollars), price(budget.dollars), (dollars or 0) / budget.dollars))
    return limits
