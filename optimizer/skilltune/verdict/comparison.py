"""The figures of a comparison: the scores with their interval and p-value, by model and by kind, and the effort."""

from collections.abc import Callable, Sequence

from skilltune.errors import SkilltuneError
from skilltune.rollout.mean import parts_of
from skilltune.store import Comparison, Difference, Pair, Rollout, TriggeringChange, measure_triggering
from skilltune.tasks import Task
from skilltune.verdict.pairs import Matchup, PairedRollouts, by_task, grouped, score_shift
from skilltune.verdict.savings import compare_effort
from skilltune.verdict.statistics import difference_interval, sign_flip_p_value


def compare(matchup: Matchup, played: PairedRollouts) -> Comparison:
    """Sums up paired rollouts. A task counts by its mean over the rounds and the models."""
    pairs = matchup.pairs(played)
    if not pairs:
        raise SkilltuneError(f"every pair of rollouts in the {played.earlier[0].phase} met a fault")
    models, kinds = grouped(pairs, lambda pair: pair.model), grouped(pairs, lambda pair: pair.kind)
    dropped = len(played.tasks) - len(pairs) // len(models)
    return Comparison(
        **dict(difference(pairs, dropped)),
        weighted=not matchup.objective.is_default,
        baseline="no skill" if played.is_against_no_skill else "start",
        effort=compare_effort(pairs),
        forfeited=sum(pair.is_forfeit for pair in pairs),
        models={model: difference(own, dropped) for model, own in models.items() if len(models) > 1},
        kinds={kind: score_shift(kinds[kind]) for kind in sorted(kinds) if len(kinds) > 1},
        interval_by_kind=_interval(pairs, lambda pair: pair.kind) if len(kinds) > 1 else None,
        templates=matchup.kinds.templates,
        triggering=None if played.is_against_no_skill else _compare_triggering(*played),
    )


def difference(pairs: Sequence[Pair], dropped: int = 0) -> Difference:
    low, high = _interval(pairs, lambda pair: pair.unit)
    return Difference(**dict(score_shift(pairs)), low=low, high=high, p_value=p_of_gain(pairs), dropped=dropped)


def p_of_gain(pairs: Sequence[Pair]) -> float:
    """The one-sided p-value of a gain in the objective."""
    return sign_flip_p_value(gains(pairs))


def gains(pairs: Sequence[Pair]) -> list[float]:
    """Each unit's gain in the objective. A group moves as one, and weighs as much as its tasks."""
    return [sum(task.gain for task in unit) for unit in _units(pairs)]


def p_of_loss(pairs: Sequence[Pair]) -> float:
    """The one-sided p-value of a loss in score."""
    return sign_flip_p_value([-sum(task.change for task in unit) for unit in _units(pairs)])


def _units(pairs: Sequence[Pair]) -> list[list[Pair]]:
    return list(grouped(by_task(pairs), lambda task: task.unit).values())


def _interval(pairs: Sequence[Pair], moves_with: Callable[[Pair], str]) -> tuple[float, float]:
    return difference_interval([[task.change for task in own] for own in grouped(by_task(pairs), moves_with).values()])


def _compare_triggering(
    tasks: Sequence[Task], earlier: Sequence[Rollout], later: Sequence[Rollout]
) -> TriggeringChange | None:
    """Triggering on both sides, on the pairs that met no fault, over the rollouts of every model."""
    pairs = [pair for pair in zip(earlier, later, strict=True) if None not in (pair[0].score, pair[1].score)]
    before, after = (
        measure_triggering(tasks, (part for pair in pairs for part in parts_of(pair[side]).values())) for side in (0, 1)
    )
    return TriggeringChange(before=before, after=after) if before and after else None
