"""The one rule for a win. Every command that commits, labels or publishes a result asks it.

A win makes one of two claims: a higher score, or less effort at no loss of score. Each must pass the gate, and then
be borne out by the sealed test.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from skilltune.store import ALPHA, Claim, Comparison

Objection = Literal[
    "chance",  # neither of the gate's p-values is low enough
    "no rise",  # the score that is reported did not rise
    "faults",  # it would not have risen had the dropped pairs been lost; or, for a saving, many pairs were dropped
    "loss",  # the score fell beyond chance on a model, a kind of task, or the attempted tasks
    "no skill",  # the agent does better with no skill, or might but for faults
    "worn",  # the held-out tasks have judged too many edits for this evidence
    "untested",  # the gate or the sealed test has no result
    "score fell",  # the effort fell, but so did the score that is reported
    "small saving",  # the effort fell by too little to matter, or not at all
    "costlier",  # the size of the effort fell, but turns, tokens or dollars rose beyond chance
    "needless",  # the agent does as well with no skill, and with less effort
]

SMALLEST_SAVING = 0.1  # of `Effort.size`
# Partial scores jitter, as an F1 of 0.99 against 1 does. A mean, and one pair, may fall by so much and still hold.
SLIVER, PAIR_SLIVER = 0.01, 0.05
_SPREAD = 10  # the number of later gates that share the first half of their chance of a false win


def objection(gate: Comparison | None, test: Comparison | None) -> Objection | None:
    """Why a challenger is not a confirmed win, or None if it is one. It speaks of the claim that got furthest."""
    if not gate:
        return "untested"
    if reason := gate_objection(gate):
        return reason
    if not test:
        return "untested"
    if test.losses:
        return "loss"
    reasons = [case.at_test(gate, test) for case in _CASES if not case.at_gate(gate)]
    return reasons[0] if all(reasons) else None


def claim_of(gate: Comparison | None, test: Comparison | None) -> Claim | None:
    """What a confirmed win rests on, or None if it is no win. One that could make both claims is a win by score."""
    if not (gate and test) or objection(gate, test):
        return None
    is_by_score = not (_gain_at_gate(gate) or _gain_at_test(gate, test))
    # By a user's weights, the objective can gain while the score does not.
    return "score" if is_by_score and min(gate.change, test.change) > 0 else "effort"


def gate_objection(gate: Comparison) -> Objection | None:
    """Why a challenger does not go on to the sealed test."""
    if gate.losses:
        return "loss"
    reasons = [case.at_gate(gate) for case in _CASES]
    return next((reason for reason in reasons if reason != "chance"), "chance") if all(reasons) else None


def passes_gate(gate: Comparison | None) -> bool:
    return bool(gate and not gate_objection(gate))


def risen(comparison: Comparison) -> list[str]:
    """Those of turns, tokens and dollars that rose beyond chance."""
    shifts = {name: getattr(comparison.effort, name, None) for name in ("turns", "tokens", "dollars")}
    return [name for name, shift in shifts.items() if shift and round(shift.low, 9) > 0]


def needed_p_value(earlier_gates: int) -> float:
    """The p-value that validation and sealed tasks must reach together, once they have judged that many gates.

    The first gate may be a false win one time in twenty. These levels add up to as much again however many gates
    follow, so all the runs on one suite together publish a false win at most one time in ten.
    """
    return ALPHA * _SPREAD / ((earlier_gates + _SPREAD - 1) * (earlier_gates + _SPREAD)) if earlier_gates else 1.0


def _gain_at_gate(gate: Comparison) -> Objection | None:
    if gate.p_value > gate.needed:
        return "chance"
    return None if gate.weighted else _score_objection(gate, may_be_level=False)


def _gain_at_test(gate: Comparison, test: Comparison) -> Objection | None:
    # A saving by the user's objective needs only a level score.
    is_saving = gate.weighted and (gate.change <= 0 or test.p_value <= ALPHA)
    if reason := _score_objection(test, may_be_level=is_saving):
        return reason
    if (bare := test.no_skill) and round(bare.with_skill - bare.at_most, 9) < 0:
        return "no skill"
    return "worn" if test.reuse and test.reuse.p_value > test.reuse.needed else None


def _score_objection(comparison: Comparison, *, may_be_level: bool) -> Objection | None:
    if may_be_level:
        return "no rise" if comparison.change < 0 else None
    if comparison.change <= 0:
        return "no rise"
    pairs = comparison.tasks * comparison.rounds
    return "faults" if round(comparison.change * pairs, 6) <= comparison.dropped else None


def _saving_at_gate(gate: Comparison) -> Objection | None:
    return _saving_objection(gate) if gate.effort and gate.effort.p_value <= gate.effort.needed else "chance"


def _saving_at_test(_: Comparison, test: Comparison) -> Objection | None:
    if reason := _saving_objection(test):
        return reason
    if bare := test.no_skill:
        lead = round(bare.with_skill - bare.at_most, 9)
        if lead < -SLIVER:
            return "no skill"
        if lead <= SLIVER and bare.effort and round(bare.effort.size.saving, 9) < 0:
            return "needless"
    return "worn" if test.reuse and test.reuse.saving_p_value > test.reuse.saving_needed else None


def _saving_objection(comparison: Comparison) -> Objection | None:
    effort = comparison.effort
    if comparison.change < -SLIVER:
        return "score fell"
    if comparison.dropped > comparison.rounds * comparison.tasks / 2:
        return "faults"
    if not effort or round(effort.size.saving, 9) < SMALLEST_SAVING:
        return "small saving"
    if risen(comparison):
        return "costlier"
    # The size is a geometric mean, which can fall while a few runaway rollouts raise what the user pays.
    return None if max(effort.turns.saving, effort.tokens.saving) > 0 else "small saving"


class _Case(NamedTuple):
    """What can be held against one claim."""

    at_gate: Callable[[Comparison], Objection | None]
    at_test: Callable[[Comparison, Comparison], Objection | None]


_CASES = (_Case(_gain_at_gate, _gain_at_test), _Case(_saving_at_gate, _saving_at_test))
