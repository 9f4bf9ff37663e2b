"""The figures of a change in effort. None of them credits a saving that was made by failing or by scoring lower."""

import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skilltune.store import Effort, EffortChange, Pair, Shift
from skilltune.store.records import MOSTLY_RIGHT
from skilltune.verdict.pairs import grouped
from skilltune.verdict.rule import PAIR_SLIVER
from skilltune.verdict.statistics import margin_of_sum, sign_flip_p_value

# In the test, no pair counts for more than this ratio either way, so that one runaway rollout cannot decide it.
LARGEST_RATIO = 3

_Measure = Callable[[Effort], float]
_Column = NDArray[np.float64]


class _Totals(NamedTuple):
    """One measure of effort, with an entry for each unit: the sum over its tasks of their means."""

    before: _Column
    after: _Column
    credited: _Column  # `after`, but no less than `before` in a pair that earns nothing
    tasks: _Column


def compare_effort(pairs: Sequence[Pair]) -> EffortChange | None:
    """How effort changed, or None if no attempted task has it on both sides."""
    if not (pairs := _measured(pairs)):
        return None
    is_priced = all(effort.dollars is not None for pair in pairs for effort in _efforts(pair))
    return EffortChange(
        turns=_shift(_totals(pairs, attrgetter("turns")), _ratio_of_means),
        tokens=_shift(_totals(pairs, attrgetter("tokens")), _ratio_of_means),
        dollars=_shift(_totals(pairs, attrgetter("dollars")), _ratio_of_means) if is_priced else None,
        size=_shift(_totals(pairs, lambda effort: math.log(effort.size)), _mean_of_ratios),
        tasks=len({pair.task for pair in pairs}),
        unearned=sum(not earns(pair) and _log_saved(pair) > 0 for pair in pairs),
        p_value=p_of_saving(pairs),
    )


def earns(pair: Pair) -> bool:
    """Whether less effort in this pair is a saving: the challenger was mostly right, and no worse, to a sliver."""
    return pair.after >= max(MOSTLY_RIGHT, (1 - PAIR_SLIVER) * pair.before)


def p_of_saving(pairs: Sequence[Pair]) -> float:
    """The one-sided p-value of a fall in the log of `Effort.size`. Withholding credit can only raise it."""
    most = math.log(LARGEST_RATIO)

    def credit(pair: Pair) -> list[float]:
        return [min(max(_log_saved(pair), -most), most if earns(pair) else 0)]

    return sign_flip_p_value([saved for (saved,) in _by_unit(_measured(pairs), credit)])


def could_save(pairs: Sequence[Pair], share: float) -> bool:
    """Whether effort moved enough for a saving of this share to be possible, whichever side is which."""
    moves = [abs(_log_saved(pair)) for pair in _measured(pairs)]
    return bool(moves) and max(moves) >= -math.log(1 - share)


def _measured(pairs: Sequence[Pair]) -> list[Pair]:
    """A request only measures whether the skill is loaded, so it has no work to save."""
    return [pair for pair in pairs if pair.effort_before and pair.effort_after and not pair.is_request]


def _efforts(pair: Pair) -> tuple[Effort, Effort]:
    assert pair.effort_before
    assert pair.effort_after
    return pair.effort_before, pair.effort_after


def _log_saved(pair: Pair) -> float:
    before, after = _efforts(pair)
    return math.log(before.size / after.size)


def _by_unit(pairs: Sequence[Pair], figures: Callable[[Pair], list[float]]) -> list[_Column]:
    """For each unit, the sum over its tasks of their mean figures over the rounds and the models."""
    tasks = (grouped(unit, lambda pair: pair.task).values() for unit in grouped(pairs, lambda pair: pair.unit).values())
    return [np.sum([np.mean([figures(pair) for pair in task], axis=0) for task in unit], axis=0) for unit in tasks]


def _totals(pairs: Sequence[Pair], measure: _Measure) -> _Totals:
    def figures(pair: Pair) -> list[float]:
        before, after = map(measure, _efforts(pair))
        return [before, after, after if earns(pair) else max(before, after), 1]

    return _Totals(*np.transpose(_by_unit(pairs, figures)))


def _shift(totals: _Totals, estimate: Callable[[_Column, _Column, _Column], Shift]) -> Shift:
    """A fall is stated only as far as it was earned, and a rise only as far as it was real."""
    real, earned = (estimate(totals.before, after, totals.tasks) for after in (totals.after, totals.credited))
    return Shift(
        before=real.before,
        after=min(earned.after, max(real.after, real.before)),
        low=min(earned.low, max(real.low, 0)),
        high=min(earned.high, max(real.high, 0)),
    )


def _ratio_of_means(before: _Column, after: _Column, tasks: _Column) -> Shift:
    """Plain means, which are what a user pays. The interval is of their ratio, by the delta method."""
    is_free = not (before.any() and after.any())
    errors = np.zeros(len(tasks)) if is_free else after / after.sum() - before / before.sum()
    return _with_interval(before.sum() / tasks.sum(), after.sum() / tasks.sum(), errors)


def _mean_of_ratios(before: _Column, after: _Column, tasks: _Column) -> Shift:
    """Geometric means, from logs."""
    first, second = before.sum() / tasks.sum(), after.sum() / tasks.sum()
    return _with_interval(math.exp(first), math.exp(second), (after - before - tasks * (second - first)) / tasks.sum())


def _with_interval(before: float, after: float, errors: _Column) -> Shift:
    """`errors` has each unit's part in the error of log(after / before). One unit alone says nothing of it."""
    if len(errors) < 2:
        return Shift(before=before, after=after, low=-before, high=after)
    factor = math.exp(margin_of_sum(errors))
    return Shift(before=before, after=after, low=after / factor - before, high=after * factor - before)
