"""Shares one chance of a false win between the two claims, a higher score and less effort.

The score is tested first, and a saving gets what that test cannot use. What it can use depends on how far the scores
moved and never on which way, so when the two sides are alike the shares are fixed before either test is made.
"""

from collections.abc import Sequence
from typing import NamedTuple

from skilltune.store import Pair
from skilltune.verdict.comparison import gains, p_of_gain
from skilltune.verdict.rule import PAIR_SLIVER, SMALLEST_SAVING
from skilltune.verdict.savings import could_save, p_of_saving
from skilltune.verdict.statistics import FEWEST_UNITS, possible_p_values
from skilltune.workspace import Objective

# The most that the score may take: where enough tasks moved to show a gain, and where the scores only jittered.
SCORES_SHARE, JITTERS_SHARE = 0.9, 0.2


class Shares(NamedTuple):
    """Each claim's p-value, and the most that it may be."""

    p_value: float
    needed: float
    saving_p_value: float = 1.0
    saving_needed: float = 0.0


def share_chance(pairs: Sequence[Pair], objective: Objective, chance: float, look: float = 1) -> Shares:
    """`look` is the part of the chance that this look at the pairs may spend, which the p-values allow for."""
    p_value, saving_p_value = (min(1.0, p_of(pairs) / look) for p_of in (p_of_gain, p_of_saving))
    if not (objective.is_default and could_save(pairs, SMALLEST_SAVING)):
        return Shares(p_value, chance, saving_p_value)
    possible = [p / look for p in possible_p_values(gains(pairs)) if p / look <= chance]
    most = chance * (SCORES_SHARE if moved_units(pairs) >= FEWEST_UNITS else JITTERS_SHARE)
    needed = max(most, min(possible, default=0))  # so that tasks which all improve pass, if they would alone
    # Once the score has passed, its claim is true or the run is wrong already, so a saving may have the whole chance.
    used = 0 if p_value <= needed else max((p for p in possible if p <= needed), default=0)
    return Shares(p_value, needed, saving_p_value, chance - used)


def moved_units(pairs: Sequence[Pair]) -> int:
    """How many units have a pair whose scores differ by more than a sliver."""
    return len({pair.unit for pair in pairs if abs(pair.change) > PAIR_SLIVER})
