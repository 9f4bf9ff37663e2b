"""Estimates what each edit is worth from every training rollout so far.

A Bayesian probit model: a rollout's odds come from its task's own level plus the effect of each edit on that task's
group. Shrinking a task's level towards its group's allows for a failed task passing by chance on a second try, an
effect for every group allows for an edit that harms tasks elsewhere, and the curve lets a second cure for the same
tasks earn less than the first. That is good enough for ranking: the gate, not this model, decides what is committed.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from skilltune.search.effort_model import EffortModel
from skilltune.search.posterior import Posterior, Vector
from skilltune.search.settings import DEFAULT_SEARCH, SearchSettings
from skilltune.store import Effect, Effort
from skilltune.task_clusters import TaskClusters

# Doubt about a level flattens the curve. This stands for the doubt that is usual.
_FLATTENING = 0.85


def density(probits: Vector) -> Vector:
    """Of the standard normal distribution."""
    return np.asarray(np.exp(-(probits**2) / 2) / np.sqrt(2 * np.pi))


class Beliefs(NamedTuple):
    """One value for each of the model's unknowns, from which the score of any set of edits can be predicted."""

    levels: Vector  # of each task under the start, in probits
    effects: dict[str, Vector]  # of each edit on each task, in probits
    offsets: dict[str, float]  # what each edit adds beside that, in score
    lowest: float  # zero, unless the objective's weights take a rollout below it
    savings: dict[str, Vector]  # as `EffortModel.savings` gives them; empty where effort is no goal, or does not vary
    can_gain: bool  # the start has been seen to fall short; if not, any gain in score is the model's own optimism

    def probits(self, edits: Iterable[str]) -> Vector:
        """Each task's odds under these edits. An edit that the model does not know is part of the levels."""
        return sum((self.effects[edit] for edit in sorted(self.effects.keys() & edits)), self.levels)

    def score(self, probits: Vector) -> Vector:
        return np.asarray(self.lowest + (1 - self.lowest) * ndtr(_FLATTENING * probits))

    def slope(self, probits: Vector) -> Vector:
        return (1 - self.lowest) * _FLATTENING * density(_FLATTENING * probits)

    def predict(self, edits: Iterable[str]) -> Vector:
        """Each task's score under these edits."""
        known = sorted(self.effects.keys() & edits)
        return np.clip(self.score(self.probits(known)) + sum(self.offsets[edit] for edit in known), self.lowest, 1)

    def value(self, edits: Iterable[str]) -> float:
        """The mean score under these edits."""
        return float(self.predict(edits).mean())


class EffectModel:
    """Learns the effect of each edit on each group of tasks. Its weights' prior deviations are in the features."""

    def __init__(
        self,
        clusters: TaskClusters,
        settings: SearchSettings = DEFAULT_SEARCH,
        *,
        lowest: float = 0.0,
        effort: EffortModel | None = None,
    ) -> None:
        """`effort` is kept in step with it, where effort is a goal."""
        self._clusters, self._settings, self.effort = clusters, settings, effort
        tasks, groups = len(clusters.group_of), clusters.groups
        of_groups = settings.group_level * np.eye(groups)[clusters.group_of]
        self._levels = np.hstack([np.full((tasks, 1), settings.overall_level), of_groups])
        self._edits: dict[str, tuple[slice, Vector]] = {}
        self._posterior = Posterior(1 + groups, tasks, settings.task_level)
        self._vacant: list[slice] = []  # the weights of retired edits
        self._priors: dict[str, float] = {}
        self._known: dict[str, Effect] = {}
        self._lowest = lowest
        self._can_gain = False
        self._beliefs: Beliefs | None = None

    @property
    def edits(self) -> list[str]:
        """The oldest first."""
        return list(self._edits)

    def add(
        self, edit: str, *, aimed_at: int | None, added_tokens: int = 0, handicap: float = 0.0, is_large: bool = False
    ) -> None:
        """Begins to model an edit, if it is new. A small one that shortens the skill is expected to cost some score."""
        if edit in self._edits:
            return
        settings, groups = self._settings, self._clusters.groups
        if self.effort:
            self.effort.add(edit, aimed_at=aimed_at, added_tokens=added_tokens, is_large=is_large)
        removed = 0 if is_large else min(added_tokens, 0)
        self._priors[edit] = settings.shortening_doubt * settings.token_price * removed - handicap
        reach = np.zeros(groups) if aimed_at is None else self._clusters.between_groups[aimed_at] ** 2
        everywhere = np.full(groups, settings.large_effect if is_large else settings.effect_everywhere)
        on_one = settings.effect_on_one_group * np.eye(groups)
        by_group = np.column_stack([settings.effect_where_aimed * reach, everywhere, on_one])
        columns = self._vacant.pop() if self._vacant else self._posterior.add_weights(by_group.shape[1])
        self._edits[edit] = columns, by_group[self._clusters.group_of]
        self._beliefs = None

    def add_known(self, edit: str, effect: Effect) -> None:
        """Fixes an edit's effect. A replay measures it without the agent's noise, which rollouts could only add."""
        self._priors[edit], self._known[edit] = effect.mean, effect
        self._edits[edit] = slice(0, 0), np.zeros((len(self._levels), 0))
        self._beliefs = None

    def retire(self, edit: str) -> None:
        """Drops an edit that will not be run again. Estimates of everything else stay as they are."""
        columns, by_task = self._edits.pop(edit)
        del self._priors[edit]
        if self.effort:
            self.effort.retire(edit)
        if by_task.shape[1]:
            self._posterior.reset_weights(columns)
            self._vacant.append(columns)
        self._beliefs = None

    def observe(self, task: int, edits: Iterable[str], value: float, effort: Effort | None = None) -> None:
        """Learns from one rollout of a task under these edits. `effort` is given only if it did well enough."""
        known = sorted(self._edits.keys() & edits)  # a sum must not depend on the hash seed
        self._can_gain |= value < 1 and not known
        if self.effort:
            self.effort.observe(task, frozenset(known), effort)
        share = (value - sum(self._priors[edit] for edit in known) - self._lowest) / (1 - self._lowest)
        self._posterior.observe(self._features([task], known), task, min(1.0, max(0.0, share)))
        self._beliefs = None

    def draw(self, rng: np.random.Generator) -> Beliefs:
        """One draw from the posterior."""
        return self._at(*self._posterior.draw(rng))

    def beliefs(self) -> Beliefs:
        """The posterior mean, which is one object for as long as it holds."""
        self._beliefs = self._beliefs or self._at(self._posterior.mean, self._posterior.own_levels())
        return self._beliefs

    def effect(self, edit: str) -> Effect:
        """What the edit alone adds to the start's mean score."""
        if edit in self._known:
            return self._known[edit]
        beliefs = self.beliefs()
        with_it = beliefs.probits([edit])
        gain = (beliefs.score(with_it) - beliefs.score(beliefs.levels)).mean()
        return Effect(mean=self._priors[edit] + gain, deviation=self.deviation(edit, beliefs.slope(with_it)))

    def deviation(self, edit: str, slope: Vector) -> float:
        """The standard deviation of what the edit adds to the score, where each task's score has this slope."""
        columns, by_task = self._edits[edit]
        gradient = slope @ by_task / len(slope)
        return float(np.sqrt(gradient @ self._posterior.covariance[columns, columns] @ gradient))

    def expected_shifts(
        self, slopes: Mapping[str, Vector], options: Sequence[tuple[frozenset[str], Sequence[int]]], rollouts: int
    ) -> Vector:
        """How far that many rollouts of each set on its tasks would typically move each edit's estimate, by row."""
        odds = (self._posterior.odds(self._features(tasks, self._edits.keys() & e), tasks) for e, tasks in options)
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
            savings=self.effort.savings() if self.effort and self.effort.varies else {},
            can_gain=self._can_gain,
        )
