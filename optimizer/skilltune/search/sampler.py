"""Chooses each trial's proposer, its group of failures, and the edits that it starts from."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from skilltune.frozen import Frozen

PROPOSER = "proposer"
GROUP = "group"
EDIT = "edit:"
MADE_EDIT = "made_edit"

# How many trials of its own it takes to outweigh what a proposer promises.
_PRIOR_TRIALS = 6
# Each fruitless try at a group makes it this much less worth another.
_PATIENCE = 0.85


class Situation(Frozen):
    """What the search knows as a trial begins."""

    open_groups: Mapping[str, tuple[int | None, ...]]  # by proposer; None for one that needs no failures
    headroom: tuple[float, ...]  # the score still to be won in each group
    best: frozenset[str]
    include: frozenset[str]


class EditSampler(BaseSampler):
    """Thompson sampling over proposers, headroom over groups, the credit model over edits, and TPE over knobs.

    TPE is kept from the edits: their number grows, and over such booleans it does no better than chance.
    """

    def __init__(self, promises: Mapping[str, float], seed: int) -> None:
        self._promises = promises
        self.situation: Situation | None = None
        self._rng = np.random.default_rng([seed, 1])
        self._knobs = TPESampler(seed=seed, n_startup_trials=3, multivariate=False)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        assert self.situation
        if param_name.startswith(EDIT):
            return param_name.removeprefix(EDIT) in self.situation.include
        if param_name == PROPOSER:
            paid, unpaid = self._record(study, PROPOSER)
            draws = {
                name: self._rng.beta(_PRIOR_TRIALS * promise + paid[name], _PRIOR_TRIALS * (1 - promise) + unpaid[name])
                for name, promise in self._promises.items()
            }
            return max(self.situation.open_groups, key=draws.__getitem__)
        if param_name == GROUP:
            unpaid = self._record(study, GROUP)[1]
            groups = [group for group in self.situation.open_groups[trial.params[PROPOSER]] if group is not None]
            worth = [self.situation.headroom[group] * _PATIENCE ** unpaid[group] for group in groups]
            return groups[int(np.argmax(worth * self._rng.uniform(0.8, 1.2, len(groups))))]
        return self._knobs.sample_independent(study, trial, param_name, param_distribution)

    def _record(self, study: Study, parameter: str) -> tuple[Counter[Any], Counter[Any]]:
        """By the parameter's value: the trials whose edit is in the best set now, and the others."""
        assert self.situation
        paid: Counter[Any] = Counter()
        unpaid: Counter[Any] = Counter()
        for past in study.get_trials(deepcopy=False):
            if parameter in past.params and past.state in (TrialState.COMPLETE, TrialState.PRUNED):
                (paid if past.user_attrs.get(MADE_EDIT) in self.situation.best else unpaid)[past.params[parameter]] += 1
        return paid, unpaid
