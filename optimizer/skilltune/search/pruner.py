"""Stops screening an edit that does nothing."""

from optuna import Study
from optuna.pruners import BasePruner
from optuna.trial import FrozenTrial

BAR = "bar"


class NoGainPruner(BasePruner):
    """Prunes a trial whose reported values average no more than its user attribute `bar`.

    Each value is one task's gain over what the candidate was expected to score without the edit. Optuna's
    own pruners compare trials step by step, but here every trial is screened on different tasks. This rule
    is lenient and makes no claim of significance: a lucky edit costs a few rollouts, and the gate stops it.
    """

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        gains = list(trial.intermediate_values.values())
        return bool(gains) and sum(gains) / len(gains) <= trial.user_attrs[BAR]
