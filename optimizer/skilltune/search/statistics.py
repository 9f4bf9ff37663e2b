"""The gate's test, the sealed interval, and what a suite of a given size can confirm."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

from skilltune.store import ALPHA

CONFIDENCE = 0.95
FEWEST_UNITS = math.ceil(-math.log2(ALPHA))  # n units cannot give a p-value under 2**-n

_RESAMPLES = 2**16
_CHANCE_FLIPS = 0.1
_POWER = 0.8


def sign_flip_p_value(differences: Sequence[float]) -> float:
    """One-sided: how often chance alone, which is as likely to favour either side, gives a mean this high."""
    moved = np.array([difference for difference in differences if abs(difference) > 1e-12])
    if len(moved) == 0:
        return 1.0
    if np.allclose(np.abs(moved), abs(moved[0]), rtol=1e-9, atol=0):
        # Pass-or-fail tasks make it the sign test, which is exact at any size.
        return float(stats.binom.sf((moved > 0).sum() - 1, len(moved), 0.5))
    result = stats.permutation_test(
        (moved,), np.mean, permutation_type="samples", alternative="greater", n_resamples=_RESAMPLES, batch=2**12, rng=0
    )
    return float(result.pvalue)


def difference_interval(units: Sequence[Sequence[float]]) -> tuple[float, float]:
    """For the mean difference over all tasks, where the tasks of one unit may move together.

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


def confirmable_gain(units: int) -> float | None:
    """The smallest true gain that the gate confirms four times in five, or None if it can never pass.

    Assumes pass-or-fail units, a tenth of the others moving up by chance and a tenth down.
    """
    moved = np.arange(1, units + 1)
    wins_needed = stats.binom.isf(ALPHA, moved, 0.5) + 1
    for points in range(1, 101):
        gain = points / 100
        loss = _CHANCE_FLIPS * (1 - gain)
        share_moving = gain + 2 * loss
        passes = stats.binom.sf(wins_needed - 1, moved, (gain + loss) / share_moving)
        if stats.binom.pmf(moved, units, share_moving) @ passes >= _POWER:
            return gain
    return None
