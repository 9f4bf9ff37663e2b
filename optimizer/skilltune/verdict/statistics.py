"""The gate's test, the sealed interval, and what a suite of a given size can confirm."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from skilltune.store import ALPHA
from skilltune.verdict.rule import SMALLEST_SAVING

CONFIDENCE = 0.95
FEWEST_UNITS = math.ceil(-math.log2(ALPHA))  # n units cannot give a p-value under 2**-n

_FINEST_STEPS = 2520  # which every count up to ten divides, so that equal sums of scores stay equal
_MOST_WORK = 2e8
_POWER = 0.8
_CHANCE_FLIPS = 0.1
_STEP = 1.3  # rollouts, lost to the gaps between the p-values that whole numbers of them can give
# These two are fitted to benchmarks/small_suites.py.
_UNEVENNESS = 0.42  # of gains over tasks: 1 if each task gained all or nothing
_FEW_SIGNS = 2.6  # among a handful of units, one that moves down is a veto
# These three are fitted to benchmarks/savings.py.
_EFFORTS_LUCK = 0.7  # the deviation of the log of a pair's ratio of effort
_SAVINGS_UNEVENNESS = 0.5  # that of the tasks' savings, as a share of their mean
_FEW_SAVINGS = 6


def sign_flip_p_value(differences: Sequence[float]) -> float:
    """The one-sided p-value: how often chance, which favours neither side, gives a mean this high.

    Sizes are rounded to whole steps, which lets every choice of signs be counted exactly.
    """
    p_values, found = _sign_flips(differences)
    return float(p_values[found])


def possible_p_values(differences: Sequence[float]) -> list[float]:
    """Every p-value that differences of these sizes could give, whatever their signs."""
    return list(np.unique(_sign_flips(differences)[0]).tolist())


def _sign_flips(differences: Sequence[float]) -> tuple[NDArray[np.float64], int]:
    """The p-value of each total of the steps that count as gains, and the total that was found."""
    moved = np.array([difference for difference in differences if abs(difference) > 1e-12])
    if len(moved) == 0:
        return np.ones(1), 0
    finest = max(1, min(_FINEST_STEPS, _MOST_WORK // len(moved) ** 2))
    steps = np.maximum(1, np.rint(finest * np.abs(moved) / np.abs(moved).max())).astype(int)
    steps //= np.gcd.reduce(steps)
    chances = np.ones(1)
    for step in steps:
        chances = (np.append(chances, np.zeros(step)) + np.append(np.zeros(step), chances)) / 2
    return np.minimum(1.0, np.cumsum(chances[::-1])[::-1]), int(steps[moved > 0].sum())


def margin_of_sum(errors: NDArray[np.float64]) -> float:
    """Half the width of the t-interval of an estimate, from each unit's part in its error."""
    count = len(errors)
    return float(stats.t.ppf((1 + CONFIDENCE) / 2, count - 1) * math.sqrt(count / (count - 1) * errors @ errors))


def difference_interval(units: Sequence[Sequence[float]]) -> tuple[float, float]:
    """The interval of the mean difference over all tasks, where the tasks of one unit may move together.

    A t-interval on the units, with half a unit added that won, half that lost and one that tied. For single
    pass-or-fail tasks that is Agresti and Min's adjustment, which keeps the interval honest when few tasks
    moved: without it, twenty ties would claim a difference of exactly zero.
    """
    if len(units) < 2:
        return -1.0, 1.0
    typical = float(np.mean([len(unit) for unit in units]))
    totals = np.array([*map(sum, units), typical, -typical, 0.0])
    sizes = np.array([*map(len, units), typical, typical, typical])
    weights = np.array([1.0] * len(units) + [0.5, 0.5, 1.0])
    centre = weights @ totals / (weights @ sizes)
    count = weights.sum()
    error = math.sqrt(count / (count - 1) * weights @ (totals - centre * sizes) ** 2) / (weights @ sizes)
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, len(units) - 1) * error
    return max(-1.0, float(centre - margin)), min(1.0, float(centre + margin))


def confirmable_gain(units: int, rounds: int = 1) -> float | None:
    """The smallest true gain that the gate confirms four times in five, or None if it can confirm none so often.

    A normal approximation for pass-or-fail units, a tenth of the others moving up by chance and a tenth down. More
    rounds thin out that luck, but not the difference between tasks that gain and tasks that do not.
    """
    if units < FEWEST_UNITS:
        return None
    errors = stats.t.ppf(1 - ALPHA, units - 1) + stats.t.ppf(_POWER, units - 1)
    for points in range(1, 101):
        gain = points / 100
        of_one_round = (1 - gain) * (gain + 2 * _CHANCE_FLIPS)
        between_tasks = _UNEVENNESS * gain * (1 - gain)
        variance = between_tasks + (of_one_round - between_tasks) / rounds
        needed = errors * math.sqrt(variance / units) + _STEP / (units * rounds) + _FEW_SIGNS / units**2
        if gain >= needed and (rounds > 1 or _power_of_one_round(units, gain) >= _POWER):
            return gain
    return None


def confirmable_saving(units: int, rounds: int = 1) -> float | None:
    """The smallest true share of effort saved that the gate confirms four times in five, for an agent that passes."""
    if units < FEWEST_UNITS:
        return None
    level, power = (stats.t.ppf(chance, units - 1) / math.sqrt(units) for chance in (1 - ALPHA, _POWER))
    for points in range(1, 100):
        saved = -math.log(1 - points / 100)
        spread = math.hypot(_SAVINGS_UNEVENNESS * saved, _EFFORTS_LUCK / math.sqrt(rounds))
        to_pass = max(level * spread, -math.log(1 - SMALLEST_SAVING))
        if saved >= to_pass + (power + _FEW_SAVINGS / units**2) * spread:
            return points / 100
    return None


def _power_of_one_round(units: int, gain: float) -> float:
    """The exact chance of passing, for the few units on which the approximation is too hopeful."""
    down = _CHANCE_FLIPS * (1 - gain)
    moves, moved = min(1.0, gain + 2 * down), np.arange(1, units + 1)
    too_few_up = stats.binom.isf(ALPHA, moved, 0.5)
    return float(stats.binom.pmf(moved, units, moves) @ stats.binom.sf(too_few_up, moved, (gain + down) / moves))
