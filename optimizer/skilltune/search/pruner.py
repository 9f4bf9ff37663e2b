"""Decides, after rollouts or replays, whether a proposed edit is dropped."""

from collections.abc import Collection
from statistics import fmean
from typing import Literal, assert_never

from optuna import Study, Trial
from optuna.pruners import BasePruner
from optuna.trial import FrozenTrial

from skilltune.search.settings import SearchSettings

SCREENING = "screening"  # the user attribute with a trial's latest results, and what they are held against

Rule = Literal["aimed edit", "unaimed edit", "saving", "large edit", "shortening", "replay", "removal"]


class ScreeningPruner(BasePruner):
    """Prunes a trial by how its latest score and effort compare with what the same tasks would have without its edit.

    Optuna's own pruners compare trials step by step, but here every trial is screened on different tasks.
    """

    def __init__(self, settings: SearchSettings) -> None:
        self._settings = settings

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        settings, screening = self._settings, trial.user_attrs[SCREENING]
        rule: Rule = screening["rule"]
        if rule == "removal":  # the user's text goes only if it harms beyond chance
            return bool(screening["p"] > settings.removal_p_value)
        score: float = screening["score"]
        gain: float = score - screening["expected"]
        saving: float = screening.get("saving", 0)
        match rule:
            case "aimed edit":
                return score <= 0 or gain <= -settings.clear_loss
            case "unaimed edit":
                is_cheaper = saving > settings.clear_saving and gain > -settings.no_loss
                return score <= 0 or not (gain > settings.clear_gain or is_cheaper)
            case "saving":  # it is aimed at tasks that pass
                return gain <= -settings.no_loss or saving <= -settings.clear_waste
            case "large edit":  # which is dear to make, so that only a loss of score ends it
                return score <= 0 or gain * screening["tasks"] <= -settings.lost_tasks
            case "shortening":
                return gain <= -settings.clear_loss
            case "replay":  # which has none of the agent's noise
                return gain <= 0
        assert_never(rule)


def should_prune(
    trial: Trial, step: int, rule: Rule, scores: Collection[float], expected: Collection[float], **more: float
) -> bool:
    """Reports the mean of some tasks' scores, and asks the pruner. `expected` are theirs without the edit.

    Optuna refuses `report` and `should_prune` in a study of two objectives, and its TPE fails on an intermediate value
    in one. So the pruner reads the user attribute, and is called directly.
    """
    study, means = trial.study, {"score": scores, "expected": expected}
    results = {name: fmean(values) for name, values in means.items() if values}
    trial.set_user_attr(SCREENING, {"rule": rule, "tasks": len(scores), **results, **more})
    if scores and len(study.directions) == 1:
        trial.report(results["score"], step)
    return study.pruner.prune(study, study.get_trials(deepcopy=False)[trial.number])
