"""How often the skill was loaded, and the score apart from that."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from skilltune.frozen import Frozen
from skilltune.store.records import Rollout, RolloutRow
from skilltune.tasks import Task


class Mean(Frozen):
    """A rate or a score, with the number of rollouts behind it."""

    mean: float | None  # None of no rollouts
    rollouts: int


class Triggering(Frozen):
    """How often the agent loaded one version of the skill, and how it scored with and without it."""

    requests: int  # the tasks that are scored on loading alone
    load_rate: Mean
    false_load_rate: Mean
    # The rest leave those requests out.
    score: Mean
    score_when_loaded: Mean
    score_when_not_loaded: Mean
    failed_not_loaded: int
    failed_loaded: int


class TriggeringChange(Frozen):
    """Triggering on both sides of a comparison."""

    before: Triggering
    after: Triggering


def measure_triggering(tasks: Sequence[Task], rollouts: Iterable[Rollout | RolloutRow]) -> Triggering | None:
    """Sums up the rollouts in which the agent chose whether to load the skill. None if there are none."""
    should = {task.id: task.should_trigger for task in tasks}
    if not (chosen := [each for each in rollouts if each.loaded is not None and each.score is not None]):
        return None
    attempts = [each for each in chosen if should[each.task] is None]
    return Triggering(
        requests=len({each.task for each in chosen if should[each.task] is not None}),
        load_rate=_mean(each.loaded for each in chosen if should[each.task] is not False),
        false_load_rate=_mean(each.loaded for each in chosen if should[each.task] is False),
        score=_mean(each.score for each in attempts),
        score_when_loaded=_mean(each.score for each in attempts if each.loaded),
        score_when_not_loaded=_mean(each.score for each in attempts if not each.loaded),
        failed_not_loaded=sum(each.status != "passed" for each in attempts if not each.loaded),
        failed_loaded=sum(each.status != "passed" for each in attempts if each.loaded),
    )


def _mean(values: Iterable[float | None]) -> Mean:
    known = [value for value in values if value is not None]
    return Mean(mean=fmean(known) if known else None, rollouts=len(known))
