"""The one rule for a win. Every command that commits, labels or publishes a result asks it."""

from typing import Literal

from skilltune.store import ALPHA, Claim, Comparison

Objection = Literal[
    "chance",  # the gate's p-value is too high
    "no rise",  # the score that is reported did not rise
    "faults",  # it would not have risen had the dropped pairs been lost
    "loss",  # the score fell beyond chance on a model, a kind of task, or the attempted tasks
    "no skill",  # the agent does better with no skill, or might but for faults
    "worn",  # the held-out tasks have judged too many edits for this evidence
    "untested",  # the gate or the sealed test has no result
]

_SPREAD = 10  # the number of later gates that share the first half of their chance of a false win


def objection(gate: Comparison | None, test: Comparison | None) -> Objection | None:
    """Why a challenger is not a confirmed win, or None if it is one."""
    if not gate:
        return "untested"
    if reason := gate_objection(gate):
        return reason
    if not test:
        return "untested"
    if test.losses:
        return "loss"
    # A saving by the user's objective needs only a level score.
    is_saving = gate.weighted and (gate.change <= 0 or test.p_value <= ALPHA)
    if reason := _score_objection(test, may_be_level=is_saving):
        return reason
    if (bare := test.no_skill) and round(bare.with_skill - bare.at_most, 9) < 0:
        return "no skill"
    return "worn" if test.reuse and test.reuse.p_value > test.reuse.needed else None


def claim_of(gate: Comparison | None, test: Comparison | None) -> Claim | None:
    """What a confirmed win rests on, or None if it is no win."""
    if not (gate and test) or objection(gate, test):
        return None
    return "effort" if min(gate.change, test.change) <= 0 else "score"


def gate_objection(gate: Comparison) -> Objection | None:
    """Why a challenger does not go on to the sealed test."""
    if gate.losses:
        return "loss"
    if gate.p_value > ALPHA:
        return "chance"
    return None if gate.weighted else _score_objection(gate, may_be_level=False)


def passes_gate(gate: Comparison | None) -> bool:
    return bool(gate and not gate_objection(gate))


def needed_p_value(earlier_gates: int) -> float:
    """The p-value that validation and sealed tasks must reach together, once they have judged that many gates.

    The first gate may be a false win one time in twenty. These levels add up to as much again however many gates
    follow, so all the runs on one suite together publish a false win at most one time in ten.
    """
    return ALPHA * _SPREAD / ((earlier_gates + _SPREAD - 1) * (earlier_gates + _SPREAD)) if earlier_gates else 1.0


def _score_objection(comparison: Comparison, *, may_be_level: bool) -> Objection | None:
    if may_be_level:
        return "no rise" if comparison.change < 0 else None
    if comparison.change <= 0:
        return "no rise"
    pairs = comparison.tasks * comparison.rounds
    return "faults" if round(comparison.change * pairs, 6) <= comparison.dropped else None
