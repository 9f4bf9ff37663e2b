"""The arithmetic of the effect model: a posterior whose cost grows only in proportion to the tasks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.linalg import blas
from scipy.special import log_ndtr

Vector = NDArray[np.float64]

_SIDES = np.array([1, -1])  # a pass and a failure
_UPDATED_TOGETHER = 64


class Posterior:
    """A normal distribution over the weights of a probit model, which is updated one rollout at a time.

    A rollout's odds are a sum of shared weights, each with a standard normal prior, plus its task's own level. Given
    the shared weights, the tasks' levels are independent. So each is kept as a regression on those weights, and the
    covariance needs no row for a task.
    """

    def __init__(self, shared: int, tasks: int, task_deviation: float) -> None:
        self.mean = np.zeros(shared)
        self._covariance = np.eye(shared)
        self._pending = np.zeros((0, shared))  # the outer product of each row is yet to be taken from the covariance
        self._intercepts = np.zeros(tasks)
        self._slopes = np.zeros((tasks, shared))
        self._residuals = np.full(tasks, task_deviation**2)  # variances

    @property
    def covariance(self) -> Vector:
        """Of the shared weights."""
        self._update_covariance()
        return self._covariance

    def add_weights(self, count: int) -> slice:
        size = len(self.mean)
        self.mean = np.append(self.mean, np.zeros(count))
        self._covariance = linalg.block_diag(self.covariance, np.eye(count))
        self._pending = np.zeros((0, size + count))
        self._slopes = np.pad(self._slopes, [(0, 0), (0, count)])
        return slice(size, size + count)

    def reset_weights(self, columns: slice) -> None:
        """Back to their prior. The other weights and each task's level keep their means and variances."""
        kept = np.delete(np.arange(len(self.mean)), columns)
        across, slopes = self.covariance[kept, columns], self._slopes[:, columns]
        regression = linalg.cho_solve(linalg.cho_factor(self.covariance[np.ix_(kept, kept)]), across).T
        unexplained = self.covariance[columns, columns] - regression @ across
        self._intercepts += slopes @ (self.mean[columns] - regression @ self.mean[kept])
        self._residuals += (slopes @ unexplained * slopes).sum(1)
        self._slopes[:, kept] += slopes @ regression
        self._slopes[:, columns] = self.mean[columns] = self.covariance[columns] = self.covariance[:, columns] = 0
        self.covariance[columns, columns] = np.eye(len(unexplained))

    def own_levels(self) -> Vector:
        """The mean of each task's own level."""
        return self._intercepts + self._slopes @ self.mean

    def draw(self, rng: np.random.Generator) -> tuple[Vector, Vector]:
        """The shared weights, and each task's own level."""
        weights = self.mean + linalg.cholesky(self.covariance, lower=True) @ rng.standard_normal(len(self.mean))
        return weights, rng.normal(self._intercepts + self._slopes @ weights, np.sqrt(self._residuals))

    def odds(self, features: Vector, tasks: Sequence[int]) -> tuple[float, float, Vector]:
        """Of the tasks' average probit: its mean, its variance, and its covariance with each shared weight."""
        distinct, counts = np.unique(tasks, return_counts=True)
        shares = counts / len(tasks)
        total = features + shares @ self._slopes[distinct]
        used = total != 0
        with_weights = total[used] @ self._covariance[used] - self._pending @ total @ self._pending
        mean = total @ self.mean + shares @ self._intercepts[distinct]
        return float(mean), float(total @ with_weights + shares**2 @ self._residuals[distinct]), with_weights

    def observe(self, features: Vector, task: int, share: float) -> None:
        """Assumed-density filtering: after a rollout, the normal distribution with the posterior's moments.

        A score between 0 and 1 counts as that share of a pass.
        """
        mean, variance, with_weights = self.odds(features, [task])
        spread = np.sqrt(1 + variance)
        margins, parts = _SIDES * mean / spread, np.array([share, 1 - share])
        surprises = np.exp(-(margins**2) / 2 - log_ndtr(margins)) / np.sqrt(2 * np.pi)
        # What covaries with the probit moves by `shift`, and loses variance by `shrink`, for each unit of covariance.
        shift = parts @ (_SIDES * surprises) / spread
        shrink = parts @ (surprises * (surprises + margins)) / spread**2
        total, residual = features + self._slopes[task], self._residuals[task]
        gain = residual / (1 - shrink * (variance - residual))
        self._intercepts[task] += gain * (shift + shrink * total @ self.mean)
        self._slopes[task] -= gain * shrink * total
        self._residuals[task] -= gain * shrink * residual
        self.mean += shift * with_weights
        self._pending = np.vstack([self._pending, np.sqrt(shrink) * with_weights])
        if len(self._pending) == _UPDATED_TOGETHER:
            self._update_covariance()

    def _update_covariance(self) -> None:
        if len(rows := self._pending):
            # In place, which takes the transposed view: a temporary of this size would cost more than the arithmetic.
            self._covariance = blas.dgemm(-1, rows, rows, 1, self._covariance.T, trans_a=True, overwrite_c=True).T
            self._pending = rows[:0]
