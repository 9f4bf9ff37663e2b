"""Estimates what each edit is worth from every training rollout so far.

A Bayesian probit model: a rollout's odds come from its task's own level plus the effect of each edit on that task's
group. Shrinking a task's level towards its group's allows for a failed task passing by chance on a second try, an
effect for every group allows for an edit that harms tasks elsewhere, and the curve lets a second cure for the same
tasks earn less than the first. That is good enough for ranking: the gate, not this model, decides what is committed.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from skilltune.search.posterior import Posterior
from skilltune.store import Effect
from skilltune.task_clusters import TaskClusters

# Prior standard deviations, in probits. Near a score of one half, one probit is about 35 points.
OVERALL_LEVEL = 1.4
GROUP_LEVEL = 0.7
TASK_LEVEL = 0.55
EFFECT_WHERE_AIMED = 1.0
EFFECT_EVERYWHERE = 0.1
EFFECT_ON_ONE_GROUP = 0.24

# Doubt about a level flattens the curve. This stands for the doubt that is usual.
_FLATTENING = 0.85

Vector = NDArray[np.float64]


def density(probits: Vector) -> Vector:
    return np.asarray(np.exp(-(probits**2) / 2) / np.sqrt(2 * np.pi))


class Beliefs(NamedTuple):
    levels: Vector  # of each task under the start, in probits
    effects: dict[str, Vector]  # of each edit on each task, in probits
    offsets: dict[str, float]  # what each edit adds beside that, in score
    lowest: float  # zero, unless the objective's weights take a rollout below it

    def probits(self, edits: Iterable[str]) -> Vector:
        """An unknown edit is part of the levels."""
        return sum((self.effects[edit] for edit in sorted(self.effects.keys() & edits)), self.levels)

    def score(self, probits: Vector) -> Vector:
        return np.asarray(self.lowest + (1 - self.lowest) * ndtr(_FLATTENING * probits))

    def slope(self, probits: Vector) -> Vector:
        return (1 - self.lowest) * _FLATTENING * density(_FLATTENING * probits)

    def predict(self, edits: Iterable[str]) -> Vector:
        known = sorted(self.effects.keys() & edits)
        return np.clip(self.score(self.probits(known)) + sum(self.offsets[edit] for edit in known), self.lowest, 1)

    def value(self, edits: Iterable[str]) -> float:
        return float(self.predict(edits).mean())


class EffectModel:
    """The effect of each edit on each group of tasks. The prior deviations of the weights are in the features."""

    def __init__(self, clusters: TaskClusters, *, lowest: float = 0.0) -> None:
        self._likeness = clusters
        tasks, groups = len(clusters.group_of), clusters.groups
        self._levels = np.hstack([np.full((tasks, 1), OVERALL_LEVEL), GROUP_LEVEL * np.eye(groups)[clusters.group_of]])
        self._edits: dict[str, tuple[slice, Vector]] = {}
        self._posterior = Posterior(1 + groups, tasks, TASK_LEVEL)
        self._vacant: list[slice] = []  # the weights of retired edits
        self._priors: dict[str, float] = {}
        self._known: dict[str, Effect] = {}
        self._lowest = lowest
        self._beliefs: Beliefs | None = None

    @property
    def edits(self) -> list[str]:
        """The oldest first."""
        return list(self._edits)

    def introduce(self, edit: str, *, aimed_at: int | None, prior: float = 0.0) -> None:
        if edit in self._edits:
            return
        self._priors[edit] = prior
        groups = self._likeness.groups
        reach = np.zeros(groups) if aimed_at is None else self._likeness.between_groups[aimed_at] ** 2
        by_group = np.column_stack(
            [EFFECT_WHERE_AIMED * reach, np.full(groups, EFFECT_EVERYWHERE), EFFECT_ON_ONE_GROUP * np.eye(groups)]
        )
        columns = self._vacant.pop() if self._vacant else self._posterior.add_weights(by_group.shape[1])
        self._edits[edit] = columns, by_group[self._likeness.group_of]
        self._beliefs = None

    def introduce_known(self, edit: str, effect: Effect) -> None:
        """A replay measures an effect with none of the model's noise, which later rollouts could only add."""
        self._priors[edit], self._known[edit] = effect.mean, effect
        self._edits[edit] = slice(0, 0), np.zeros((len(self._levels), 0))
        self._beliefs = None

    def retire(self, edit: str) -> None:
        """For an edit that will not be run again. Estimates of everything else stay as they are."""
        columns, by_task = self._edits.pop(edit)
        del self._priors[edit]
        if by_task.shape[1]:
            self._posterior.reset_weights(columns)
            self._vacant.append(columns)
        self._beliefs = None

    def observe(self, task: int, edits: Iterable[str], value: float) -> None:
        known = sorted(self._edits.keys() & edits)  # a sum must not depend on the hash seed
        share = (value - sum(self._priors[edit] for edit in known) - self._lowest) / (1 - self._lowest)
        self._posterior.observe(self._features([task], known), task, min(1.0, max(0.0, share)))
        self._beliefs = None

    def beliefs(self, rng: np.random.Generator | None = None) -> Beliefs:
        """The posterior mean, which is one object for as long as it holds, or given `rng` a draw from the posterior."""
        if rng:
            return self._at(*self._posterior.draw(rng))
        self._beliefs = self._beliefs or self._at(self._posterior.mean, self._posterior.own_levels())
        return self._beliefs

    def effect(self, edit: str) -> Effect:
        if edit in self._known:
            return self._known[edit]
        beliefs = self.beliefs()
        with_it = beliefs.probits([edit])
        gain = (beliefs.score(with_it) - beliefs.score(beliefs.levels)).mean()
        return Effect(mean=self._priors[edit] + gain, deviation=self.doubt(edit, beliefs.slope(with_it)))

    def doubt(self, edit: str, slope: Vector) -> float:
        """The standard deviation of what the edit adds to the score, where each task's score has this slope."""
        columns, by_task = self._edits[edit]
        gradient = slope @ by_task / len(slope)
        return float(np.sqrt(gradient @ self._posterior.covariance[columns, columns] @ gradient))

    def lessons(
        self, slopes: Mapping[str, Vector], probes: Sequence[tuple[frozenset[str], Sequence[int]]], rollouts: int
    ) -> Vector:
        """How far that many rollouts of a set on its tasks would typically move an edit's estimate. A row an edit."""
        odds = (self._posterior.odds(self._features(tasks, self._edits.keys() & e), tasks) for e, tasks in probes)
        means, variances, with_weights = map(np.array, zip(*odds, strict=True))
        probits = np.clip(means, -4, 4)
        noise = ndtr(probits) * ndtr(-probits) / density(probits) ** 2 / rollouts
        moves = [
            with_weights[:, self._edits[edit][0]] @ (slope @ self._edits[edit][1]) / len(slope)
            for edit, slope in slopes.items()
        ]
        return np.asarray(np.abs(moves) / np.sqrt(variances + noise))

    def _features(self, tasks: Sequence[int], edits: Iterable[str]) -> Vector:
        """Of the mean of the tasks."""
        features = np.zeros(len(self._posterior.mean))
        features[: self._levels.shape[1]] = self._levels.take(tasks, 0).mean(0)
        for edit in edits:
            columns, by_task = self._edits[edit]
            features[columns] = by_task.take(tasks, 0).mean(0)
        return features

    def _at(self, weights: Vector, own_levels: Vector) -> Beliefs:
        return Beliefs(
            levels=self._levels @ weights[: self._levels.shape[1]] + own_levels,
            effects={edit: by_task @ weights[columns] for edit, (columns, by_task) in self._edits.items()},
            offsets=dict(self._priors),
            lowest=self._lowest,
        )
