"""Beliefs about which section of a skill each task cannot do without.

A task that passed with the whole skill is taken to need one section, or none, or to have passed by luck. Each
rollout with some sections left out updates that exactly. What one task has shown is the prior of the tasks like it.
A task that needs two sections splits its belief between them, which still puts both above those shown to be idle.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

# The prior of a task's states. The rest is shared among the sections.
NEEDS_NONE = 0.25
WAS_LUCKY = 0.1
# The chance of passing in each.
WITH_IT = 0.88
WITHOUT_IT = 0.06
BY_LUCK = 0.3
# How many like tasks it takes to outweigh the words that a task shares with a section.
OWN_PRIOR = 1.0


class Needs:
    def __init__(self, overlap: Matrix, between_tasks: Matrix) -> None:
        """`overlap` has a row a task and a column a section, each row summing to one."""
        tasks, self._sections = overlap.shape
        others = np.tile([NEEDS_NONE, WAS_LUCKY], (tasks, 1))
        self._prior = np.hstack([(1 - NEEDS_NONE - WAS_LUCKY) * overlap, others])
        self._likelihood = np.ones_like(self._prior)
        self._closeness = between_tasks**2 * (1 - np.eye(tasks))
        self.probes = np.zeros(tasks, dtype=int)

    def observe(self, task: int, moved: Collection[int], passed: bool) -> None:
        chance = np.array([*[WITH_IT] * self._sections, WITH_IT, BY_LUCK])
        chance[list(moved)] = WITHOUT_IT
        self._likelihood[task] *= chance if passed else 1 - chance
        self.probes[task] += 1

    def beliefs(self) -> Matrix:
        """For each task and section, the chance that the task needs it."""
        alone = _normalised(self._prior * self._likelihood)
        # A task teaches its neighbours as far as its rollouts have moved it from its prior.
        learnt = np.abs(alone - self._prior).sum(1) / 2
        shared = OWN_PRIOR * self._prior + (self._closeness * learnt) @ alone
        return _normalised(shared * self._likelihood)[:, : self._sections]


def _normalised(rows: Matrix) -> Matrix:
    return np.asarray(rows / rows.sum(1, keepdims=True))
