"""Says what less effort is worth beside the score, when the best set of edits is chosen."""

from typing import NamedTuple, Self

import numpy as np

from skilltune.search.posterior import Vector
from skilltune.search.settings import SearchSettings


class Goal(NamedTuple):
    """The prices by which sets of edits are compared, in score. With only the first, effort counts for nothing."""

    token_price: float
    effort_price: float = 0.0  # of a saving of 1, which is a fall to 37%
    score: float = np.inf  # that is to be kept; more earns nothing, since it was the most that could be had
    least_score: float = -np.inf  # under it, a saving earns nothing

    @classmethod
    def keeping(cls, score: float, settings: SearchSettings) -> Self:
        """Less effort at that score. The lower it is, the less effort matters: to an agent that fails, hardly at all.

        Effort counts the skill's tokens, so their own price fades as it takes over.
        """
        weight = min(1.0, max(0.0, score)) ** settings.score_first
        return cls(settings.token_price * (1 - weight), settings.effort_price * weight, score, score - settings.no_loss)

    def bonus(self, scores: Vector, savings: Vector) -> Vector:
        """What it adds to the scores of some sets, given what each saves of size, turns and tokens."""
        size, is_fair = savings[..., 0], (scores >= self.least_score) & (savings.min(-1) >= 0)
        earned = np.where(is_fair, size, np.minimum(size, 0))
        return np.asarray(self.effort_price * earned - np.maximum(scores - self.score, 0))
