"""Estimates how much effort each edit saves, from the training rollouts that got their task right.

A Bayesian linear model of the logarithm of `Effort.size`: each task has its own level, and an edit scales the effort of
every task, and further of those that it is aimed at. Real attempts now and then take many times the usual, so the noise
is Student's t, and its scale is learned. A few paired rollouts therefore show a halving, and one freak shows nothing.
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
    known: float  # what its own tokens add, and for that reason is expected of it


class _Attempt(NamedTuple):
    task: int
    edits: frozenset[str]
    size: float  # a logarithm, less the effects of edits that have been retired


class _Fit(NamedTuple):
    level: float  # of the mean task under the start
    effects: dict[str, Vector]  # of each edit on each task
    deviations: dict[str, float]  # of the mean of each edit's effects
    noise: float


class EffortModel:
    """Learns what each edit saves. A saving is a fall in the logarithm of effort, so those of a set add up."""

    def __init__(self, clusters: TaskClusters, settings: SearchSettings, measured: Sequence[Effort]) -> None:
        self._clusters, self._settings = clusters, settings
        self._usual_tokens = max(1.0, median(effort.tokens for effort in measured))
        self._usual_size = math.log(median(effort.size for effort in measured))
        self._edits: dict[str, _Edit] = {}
        self._attempts: list[_Attempt] = []
        self._tries, self._earned = Counter[str](), Counter[str]()
        self._fitted: _Fit | None = None

    @property
    def varies(self) -> bool:
        """If every attempt takes the same, effort has nothing to say about any edit."""
        return any(attempt.size != self._attempts[0].size for attempt in self._attempts)

    def add(self, edit: str, *, aimed_at: int | None, added_tokens: int, is_large: bool) -> None:
        settings, clusters = self._settings, self._clusters
        reach = np.zeros(clusters.groups) if aimed_at is None else clusters.between_groups[aimed_at] ** 2
        everywhere = np.full(clusters.groups, settings.large_saving if is_large else settings.saving_everywhere)
        features = np.column_stack([everywhere, settings.saving_where_aimed * reach])[clusters.group_of]
        # Half, since size is the geometric mean of tokens and turns.
        self._edits[edit] = _Edit(features, math.log(max(0.25, 1 + added_tokens / self._usual_tokens)) / 2)
        self._fitted = None

    def retire(self, edit: str) -> None:
        """Drops an edit, and takes its estimated effect out of the attempts that had it."""
        if edit in self._edits:
            effects = self._fit().effects[edit]
            self._attempts = [
                _Attempt(task, edits - {edit}, size - effects[task] * (edit in edits))
                for task, edits, size in self._attempts
            ]
            del self._edits[edit]
            self._fitted = None

    def observe(self, task: int, edits: frozenset[str], effort: Effort | None) -> None:
        """Learns from one rollout. Pass None for one that fell short: its effort says nothing, and it saved nothing."""
        self._tries.update(edits)
        if effort:
            self._earned.update(edits)
            self._attempts.append(_Attempt(task, edits, math.log(effort.size) - self._usual_size))
            self._fitted = None

    def savings(self) -> dict[str, float]:
        """What each edit saves on the mean task."""
        return {edit: self.saving([edit]) for edit in self._edits}

    def saving(self, edits: Iterable[str], tasks: Sequence[int] | slice = slice(None)) -> float:
        """What these edits save on those tasks. Each is credited only with its share of attempts that did well."""
        effects = self._fit().effects
        falls = {edit: -float(effects[edit][tasks].mean()) for edit in sorted(effects.keys() & edits)}
        return sum(min(fall, fall * self._earned[edit] / max(1, self._tries[edit])) for edit, fall in falls.items())

    def size(self, edits: Iterable[str]) -> float:
        """The `Effort.size` of a typical attempt under these edits."""
        return math.exp(self._usual_size + self._fit().level - self.saving(edits))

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
        tasks, sizes = np.array([a.task for a in attempts], np.intp), np.array([a.size for a in attempts])
        of_groups = settings.group_effort * np.eye(clusters.groups)[clusters.group_of]
        levels = np.column_stack([np.full(len(of_groups), _OVERALL_LEVEL), of_groups])
        columns = [levels[tasks]]
        for name, edit in self._edits.items():
            has_it = np.array([name in attempt.edits for attempt in attempts], float)
            columns.append(has_it[:, None] * edit.features[tasks])
            sizes -= has_it * edit.known
        weights, covariance, own_levels, noise = _regress(np.hstack(columns), tasks, len(levels), sizes, settings)
        effects, deviations, first = {}, {}, levels.shape[1]
        for number, (name, edit) in enumerate(self._edits.items()):
            own, mean_task = slice(first + 2 * number, first + 2 * number + 2), edit.features.mean(0)
            effects[name] = edit.known + edit.features @ weights[own]
            deviations[name] = math.sqrt(mean_task @ covariance[own, own] @ mean_task)
        return _Fit(float((levels @ weights[:first] + own_levels).mean()), effects, deviations, noise)


def _regress(
    features: Vector, tasks: np.ndarray, count: int, sizes: Vector, settings: SearchSettings
) -> tuple[Vector, Vector, Vector, float]:
    """The weights, whose priors are standard normal, their covariance, each task's own level, and the noise's scale.

    By iteratively reweighted least squares. The tasks' levels are solved for first, so they add no rows to the system.
    """
    of_task = sparse.csr_array((np.ones(len(tasks)), (tasks, np.arange(len(tasks)))), shape=(count, len(tasks)))
    trust, variance = np.ones(len(tasks)), settings.effort_noise**2
    for _ in range(_REWEIGHTINGS):
        precision = trust / variance
        weighted, firmness = (
            precision[:, None] * features,
            np.bincount(tasks, precision, count) + settings.task_effort**-2,
        )
        by_task, totals = np.asarray(of_task @ weighted), np.bincount(tasks, precision * sizes, count)
        shared = features.T @ weighted - by_task.T @ (by_task / firmness[:, None])
        covariance = np.linalg.inv(np.eye(len(shared)) + shared)
        weights = covariance @ (weighted.T @ sizes - by_task.T @ (totals / firmness))
        own_levels = (totals - by_task @ weights) / firmness
        squares = (sizes - features @ weights - own_levels[tasks]) ** 2
        fitted = len(shared) - covariance.trace() + (1 - settings.task_effort**-2 / firmness).sum()
        prior = _NOISE_PRIOR_ROLLOUTS * settings.effort_noise**2
        variance = (prior + trust @ squares) / (_NOISE_PRIOR_ROLLOUTS + max(0, len(tasks) - fitted))
        trust = (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + squares / variance)
    return weights, covariance, own_levels, math.sqrt(variance)
