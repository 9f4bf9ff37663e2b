"""Triggering on both sides of a comparison."""

from collections.abc import Sequence

from skilltune.rollout.mean import parts_of
from skilltune.store import Rollout, TriggeringChange, measure_triggering
from skilltune.tasks import Task


def compare_triggering(
    tasks: Sequence[Task], earlier: Sequence[Rollout], later: Sequence[Rollout]
) -> TriggeringChange | None:
    """On the pairs that met no fault, over the rollouts of every model."""
    pairs = [pair for pair in zip(earlier, later, strict=True) if None not in (pair[0].score, pair[1].score)]
    before, after = (
        measure_triggering(tasks, (part for pair in pairs for part in parts_of(pair[side]).values())) for side in (0, 1)
    )
    return TriggeringChange(before=before, after=after) if before and after else None
