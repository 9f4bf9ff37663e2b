"""Looks for a group of tasks that the best set breaks, and takes out the edit that does it.

An edit is screened on the tasks that it is for, and may earn its place in the mean while it breaks others. The gate
would then refuse the whole set.
"""

import math
from collections.abc import Sequence

import numpy as np

from skilltune.search.pool import EditSet
from skilltune.search.state import State
from skilltune.search.turns import Steps
from skilltune.verdict.losses import FEWEST_LOST, LARGE_SHARE

FIRST_TASKS = 3  # of each group
MOST_TASKS = 6  # of a group in which those went badly
LIKELY_TO_PASS = 0.4  # under the start; harm cannot show on other tasks
CLEARLY_HELPED = 0.15
FOR_A_CULPRIT = 20  # rollouts, as a rule


def rollouts_for_harms(state: State) -> int:
    """How many to keep: none where the start passes nothing that could be broken."""
    at_risk = set(state.evidence.clusters.group_of[state.credit.beliefs().predict(()) >= LIKELY_TO_PASS])
    return FIRST_TASKS * len(at_risk) + FOR_A_CULPRIT if at_risk else 0


def remove_harms(state: State) -> Steps[None]:
    """Another edit may take a culprit's place, so the groups are then looked at again."""
    waiting = list(range(state.groups))
    while waiting and state.best() and state.rollouts_left()[0] >= 1:
        best = state.best()
        lost = yield from _lost_tasks(state, best, waiting.pop(0))
        if lost and (culprit := (yield from _culprit(state, best, lost))):
            state.pool.discard(culprit)
            state.harmful.add(culprit)
            waiting = list(range(state.groups))


def _lost_tasks(state: State, best: EditSet, group: int) -> Steps[list[int]]:
    """Those of the group's tasks that the set fails, if it scores far under what the start is expected to."""
    beliefs, candidate = state.credit.beliefs(), state.pool.build(best)
    expected = beliefs.predict(())
    members = np.intersect1d(
        np.flatnonzero(state.evidence.clusters.group_of == group), state.evidence.usable(candidate)
    )
    at_risk = sorted(members[expected[members] >= LIKELY_TO_PASS].tolist(), key=lambda task: -expected[task].round(9))
    if len(at_risk) < FEWEST_LOST or (beliefs.predict(best) - expected)[members].mean() >= CLEARLY_HELPED:
        return []
    values = state.evidence.latest_values(candidate)
    for tasks in (at_risk[:FIRST_TASKS], at_risk[:MOST_TASKS]):
        if untried := [task for task in tasks if task not in values]:
            values |= yield from state.roll_out(candidate, untried, "combine")
        tried = [task for task in tasks if task in values]
        if sum(values[task] for task in tried) > (1 - LARGE_SHARE) * expected[tried].sum():
            return []
    lost = [task for task in tried if values[task] < (1 - LARGE_SHARE) * expected[task]]
    return lost[:FIRST_TASKS] if len(lost) >= FEWEST_LOST else []


def _culprit(state: State, best: EditSet, lost: Sequence[int]) -> Steps[str | None]:
    """Bisects the edits, oldest first, then runs the set afresh with and without the one that it finds."""
    moves = best & state.pool.for_room
    edits = [edit for edit in state.pool.edits if edit in best - moves]
    harmless, harmful = 0, len(edits)
    while harmful - harmless > 1:
        middle = (harmless + harmful) // 2
        if (yield from _mean(state, moves | frozenset(edits[:middle]), lost)) > 1 - LARGE_SHARE:
            harmless = middle
        else:
            harmful = middle
    if not edits:
        return None
    suspect = edits[harmful - 1]
    without = best - {suspect} if state.pool.can_build(best - {suspect}) else moves | frozenset(edits[:harmless])
    for _ in range(2):
        gain = (yield from _mean(state, without, lost)) - (yield from _mean(state, best, lost))
        if math.isnan(gain) or gain < LARGE_SHARE:
            return None
    return suspect


def _mean(state: State, edits: EditSet, tasks: Sequence[int]) -> Steps[float]:
    """Not a number where the set cannot be built or paid for, which shows nothing either way."""
    values = (
        (yield from state.roll_out(state.pool.build(edits), tasks, "combine")) if state.pool.can_build(edits) else {}
    )
    return sum(values.values()) / len(values) if len(values) == len(tasks) else math.nan
