"""Beliefs about which sections of a skill each task cannot do without.

This is noisy group testing: a task that passed with the whole skill is likely to pass again unless a section that it
needs is left out. The beliefs come from belief propagation. A rollout counts for other tasks too, as far as they are
like its own.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

Matrix = NDArray[np.float64]

SECTIONS_NEEDED = 0.9  # by a task, on average, before any is known
WITHOUT_ONE = 0.1  # the chance of passing
SAME_NEEDS = 0.85  # the chance that two tasks which look the same need the same
ROUNDS = 12


class Needs:
    def __init__(self, overlap: Matrix, between_tasks: Matrix, *, pass_rate: float) -> None:
        """`overlap` has a row a task and a column a section, each row summing to one."""
        self._prior = logit(np.minimum(SECTIONS_NEEDED * overlap, 0.5))
        # The fewer tasks the whole skill passes, the more of those that did were lucky.
        self._with_them = 0.55 + 0.4 * pass_rate
        self._relevance = np.maximum(SAME_NEEDS * between_tasks**2, np.eye(len(overlap)))
        self._tasks: list[int] = []
        self._absent: list[NDArray[np.bool_]] = []
        self._passed: list[bool] = []

    def observe(self, task: int, moved: Collection[int], passed: bool) -> None:
        self._tasks.append(task)
        self._absent.append(np.isin(np.arange(self._prior.shape[1]), list(moved)))
        self._passed.append(passed)

    def beliefs(self) -> Matrix:
        """For each task and section, the chance that the task needs it."""
        return np.array([expit(self._log_odds(task)) for task in range(len(self._prior))])

    def _log_odds(self, task: int) -> Matrix:
        relevance = self._relevance[task, self._tasks]
        if not (heard := relevance > 0.05).any():
            return np.asarray(self._prior[task])
        absent, passed, relevance = np.array(self._absent)[heard], np.array(self._passed)[heard], relevance[heard]
        if_met, if_not = (
            (relevance * np.where(passed, chance, 1 - chance) + (1 - relevance) / 2)[:, None]
            for chance in (self._with_them, WITHOUT_ONE)
        )
        votes = np.zeros(absent.shape)  # of each rollout on each section
        for _ in range(ROUNDS):
            idle = -np.logaddexp(0, self._prior[task] + votes.sum(0) - votes) * absent
            others_idle = np.exp(idle.sum(1, keepdims=True) - idle)
            votes = (votes + absent * np.log(if_not / (others_idle * if_met + (1 - others_idle) * if_not))) / 2
        return np.asarray(self._prior[task] + votes.sum(0))
