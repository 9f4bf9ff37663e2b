"""Estimates how much effort each edit saves, from the training rollouts that got their task right.

A Bayesian linear model of the logarithm of `Effort.size`: each task has its own level, and an edit scales the effort of
every task, and further of those that it is aimed at. Real attempts now and then take many times the usual, so the noise
is Student's t, and its scale is learned. A few paired rollouts therefore show a halving, and one freak shows nothing.

Turns and tokens are fitted beside the size, since the gate refuses a saving for which either of them rises.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skilltune.search.posterior import Vector
from skilltune.search.settings import SearchSettings
from skilltune.store import Effect, Effort
from skilltune.task_clusters import TaskClusters

_REWEIGHTINGS = 8
_DEGREES_OF_FREEDOM = 4
_NOISE_PRIOR_ROLLOUTS = 3
_OVERALL_LEVEL = 10.0  # a prior deviation so wide that it says nothing


class _Edit(NamedTuple):
    features: Vector  # a row for each task: the prior deviations of its effect everywhere, and where it is aimed
    known: Vector  # what its own tokens add to each measure, and for that reason is expected of it


class _Attempt(NamedTuple):
    task: int
    edits: frozenset[str]
    measures: Vector  # the logarithms of size, turns and tokens, less the effects of edits that have been retired


class _Fit(NamedTuple):
    level: float  # of the mean task under the start
    effects: dict[str, Vector]  # of each edit on each task and measure
    deviations: dict[str, float]  # of the mean of each edit's effects
    noise: float


class EffortModel:
    """Learns what each edit saves. A saving is a fall in the logarithm of effort, so those of a set add up."""

    def __init__(self, clusters: TaskClusters, settings: SearchSettings, measured: Sequence[Effort]) -> None:
        self._clusters, self._settings = clusters, settings
        self._usual_tokens = max(1.0, median(effort.tokens for effort in measured))
        self._usual = np.median([_measures(effort) for effort in measured], 0)
        self._edits: dict[str, _Edit] = {}
        self._attempts: list[_Attempt] = []
        self._tries, self._earned = Counter[str](), Counter[str]()
        self._fitted: _Fit | None = None

    @property
    def varies(self) -> bool:
        """If every attempt takes the same, effort has nothing to say about any edit."""
        return any(attempt.measures[0] != self._attempts[0].measures[0] for attempt in self._attempts)

    def add(self, edit: str, *, aimed_at: int | None, added_tokens: int, is_large: bool) -> None:
        settings, clusters = self._settings, self._clusters
        reach = np.zeros(clusters.groups) if aimed_at is None else clusters.between_groups[aimed_at] ** 2
        everywhere = np.full(clusters.groups, settings.large_saving if is_large else settings.saving_everywhere)
        features = np.column_stack([everywhere, settings.saving_where_aimed * reach])[clusters.group_of]
        longer = math.log(max(0.25, 1 + added_tokens / self._usual_tokens))
        self._edits[edit] = _Edit(features, np.array([longer / 2, 0, longer]))
        self._fitted = None

    def retire(self, edit: str) -> None:
        """Drops an edit, and takes its estimated effect out of the attempts that had it."""
        if edit in self._edits:
            effects = self._fit().effects[edit]
            self._attempts = [
                _Attempt(task, edits - {edit}, measures - effects[task] * (edit in edits))
                for task, edits, measures in self._attempts
            ]
            del self._edits[edit]
            self._fitted = None

    def observe(self, task: int, edits: frozenset[str], effort: Effort | None) -> None:
        """Learns from one rollout. Pass None for one that fell short: its effort says nothing, and it saved nothing."""
        self._tries.update(edits)
        if effort:
            self._earned.update(edits)
            self._attempts.append(_Attempt(task, edits, _measures(effort) - self._usual))
            self._fitted = None

    def savings(self) -> dict[str, Vector]:
        """What each edit saves on the mean task: of size, of turns and of tokens.

        Turns get the benefit of the doubt, since an edit that only shortens outputs leaves them as they were.
        """
        rises = {edit: effects.mean(0) for edit, effects in self._fit().effects.items()}
        return {
            edit: np.array([self.saving([edit]), self.deviation(edit) - turns, -tokens])
            for edit, (_, turns, tokens) in rises.items()
        }

    def saving(self, edits: Iterable[str], tasks: Sequence[int] | slice = slice(None)) -> float:
        """What these edits save on those tasks. Each is credited only with its share of attempts that did well."""
        effects = self._fit().effects
        falls = {edit: -float(effects[edit][tasks, 0].mean()) for edit in sorted(effects.keys() & edits)}
        return sum(min(fall, fall * self._earned[edit] / max(1, self._tries[edit])) for edit, fall in falls.items())

    def size(self, edits: Iterable[str]) -> float:
        """The `Effort.size` of a typical attempt under these edits."""
        return math.exp(self._usual[0] + self._fit().level - self.saving(edits))

    def share_saved(self, edit: str) -> Effect:
        left = math.exp(-self.saving([edit]))
        return Effect(mean=1 - left, deviation=left * self.deviation(edit))

    def deviation(self, edit: str) -> float:
        """The standard deviation of the edit's saving."""
        return self._fit().deviations.get(edit, 0.0)

    def expected_shift(self, edit: str, rollouts: int) -> float:
        """How far that many more rollouts would typically move the edit's saving."""
        variance = self.deviation(edit) ** 2
        return variance / math.sqrt(variance + self._fit().noise ** 2 / rollouts)

    def _fit(self) -> _Fit:
        self._fitted = self._fitted or self._fit_anew()
        return self._fitted

    def _fit_anew(self) -> _Fit:
        settings, clusters, attempts = self._settings, self._clusters, self._attempts
        tasks = np.array([attempt.task for attempt in attempts], np.intp)
        measures = np.reshape([attempt.measures for attempt in attempts], (-1, len(self._usual)))
        of_groups = settings.group_effort * np.eye(clusters.groups)[clusters.group_of]
        levels = np.column_stack([np.full(len(of_groups), _OVERALL_LEVEL), of_groups])
        columns = [levels[tasks]]
        for name, edit in self._edits.items():
            has_it = np.array([name in attempt.edits for attempt in attempts], float)
            columns.append(has_it[:, None] * edit.features[tasks])
            measures -= has_it[:, None] * edit.known
        weights, covariance, own_levels, noise = _regress(np.hstack(columns), tasks, len(levels), measures, settings)
        effects, deviations, first = {}, {}, levels.shape[1]
        for number, (name, edit) in enumerate(self._edits.items()):
            own, mean_task = slice(first + 2 * number, first + 2 * number + 2), edit.features.mean(0)
            effects[name] = edit.known + edit.features @ weights[own]
            deviations[name] = math.sqrt(mean_task @ covariance[own, own] @ mean_task)
        return _Fit(float((levels @ weights[:first] + own_levels)[:, 0].mean()), effects, deviations, noise)


def _measures(effort: Effort) -> Vector:
    return np.log([effort.size, max(1, effort.turns), max(1, effort.tokens)])


def _regress(
    features: Vector, tasks: np.ndarray, count: int, measures: Vector, settings: SearchSettings
) -> tuple[Vector, Vector, Vector, float]:
    """The weights, whose priors are standard normal, their covariance, each task's own level, and the noise's scale.

    By iteratively reweighted least squares. The tasks' levels are solved for first, so they add no rows to the system.
    The first measure alone decides which attempts are freaks.
    """
    of_task = sparse.csr_array((np.ones(len(tasks)), (tasks, np.arange(len(tasks)))), shape=(count, len(tasks)))
    trust, variance = np.ones(len(tasks)), settings.effort_noise**2
    for _ in range(_REWEIGHTINGS):
        precision = trust / variance
        weighted, firmness = (
            precision[:, None] * features,
            np.bincount(tasks, precision, count)[:, None] + settings.task_effort**-2,
        )
        by_task, totals = np.asarray(of_task @ weighted), np.asarray(of_task @ (precision[:, None] * measures))
        shared = features.T @ weighted - by_task.T @ (by_task / firmness)
        covariance = np.linalg.inv(np.eye(len(shared)) + shared)
        weights = covariance @ (weighted.T @ measures - by_task.T @ (totals / firmness))
        own_levels = (totals - by_task @ weights) / firmness
        squares = (measures - features @ weights - own_levels[tasks])[:, 0] ** 2
        fitted = len(shared) - covariance.trace() + (1 - settings.task_effort**-2 / firmness).sum()
        prior = _NOISE_PRIOR_ROLLOUTS * settings.effort_noise**2
        variance = (prior + trust @ squares) / (_NOISE_PRIOR_ROLLOUTS + max(0, len(tasks) - fitted))
        trust = (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + squares / variance)
    return weights, covariance, own_levels, math.sqrt(variance)
