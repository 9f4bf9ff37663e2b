"""Decides, after rollouts or replays, whether a proposed edit is dropped."""

from collections.abc import Collection
from statistics import fmean
from typing import Literal, assert_never

from optuna import Study, Trial
from optuna.pruners import BasePruner
from optuna.trial import FrozenTrial

from skilltune.search.settings import SearchSettings

SCREENING = "screening"  # the user attribute that says what the latest reported score is held against

Rule = Literal["aimed edit", "unaimed edit", "shortening", "replay", "removal"]


class ScreeningPruner(BasePruner):
    """Prunes a trial by how its latest score compares with what the same tasks would score without its edit.

    Optuna's own pruners compare trials step by step, but here every trial is screened on different tasks.
    """

    def __init__(self, settings: SearchSettings) -> None:
        self._settings = settings

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        settings, screening = self._settings, trial.user_attrs[SCREENING]
        rule: Rule = screening["rule"]
        if rule == "removal":  # the user's text goes only if it harms beyond chance
            return bool(screening["p"] > settings.removal_p_value)
        score: float = trial.intermediate_values[max(trial.intermediate_values)]
        gain: float = score - screening["expected"]
        match rule:
            case "aimed edit":
                return score <= 0 or gain <= -settings.clear_loss
            case "unaimed edit":
                return score <= 0 or gain <= settings.clear_gain
            case "shortening":
                return gain <= -settings.clear_loss
            case "replay":  # which has none of the agent's noise
                return gain <= 0
        assert_never(rule)


def should_prune(
    trial: Trial, step: int, rule: Rule, scores: Collection[float], expected: Collection[float], **more: float
) -> bool:
    """Reports the mean of some tasks' scores, and asks the pruner. `expected` are theirs without the edit.

    Optuna refuses `report` and `should_prune` in a study of several objectives. They are called only here, so such a
    study needs only this function to hand the score to `study.pruner.prune` itself.
    """
    trial.set_user_attr(SCREENING, {"rule": rule, "expected": fmean(expected) if expected else None, **more})
    if scores:
        trial.report(fmean(scores), step)
    return trial.should_prune()
