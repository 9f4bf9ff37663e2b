"""Looks for a group of tasks that the best set breaks, and takes out the edit that does it.

An edit is screened on the tasks that it is for, and may earn its place in the mean while it breaks others. The gate
would then refuse the whole set.
"""

import math
from collections.abc import Sequence

from skilltune.search.scheduler import Pausable
from skilltune.search.state import SearchState
from skilltune.search.survivors import EditSet
from skilltune.verdict.losses import FEWEST_LOST, LARGE_SHARE


def rollouts_for_harms(state: SearchState) -> int:
    """How many rollouts to keep for this: none where the start passes nothing that could be broken."""
    settings = state.settings
    at_risk = set(state.clusters.group_of[state.beliefs().predict(()) >= settings.breakable_score])
    return settings.harm_tasks[0] * len(at_risk) + settings.bisection_rollouts if at_risk else 0


def remove_harms(state: SearchState) -> Pausable[None]:
    """Looks at each group in turn. Another edit may take a culprit's place, so then it looks at all of them again."""
    waiting = list(range(state.clusters.groups))
    while waiting and state.best() and state.rollouts_left() >= 1:
        best = state.best()
        lost = yield from _lost_tasks(state, best, waiting.pop(0))
        if lost and (culprit := (yield from _culprit(state, best, lost))):
            state.survivors.discard(culprit)
            state.harmful.add(culprit)
            waiting = list(range(state.clusters.groups))


def _lost_tasks(state: SearchState, best: EditSet, group: int) -> Pausable[list[int]]:
    """Those of the group's tasks that the set fails, if it scores far under what the start is expected to."""
    beliefs, candidate = state.beliefs(), state.survivors.build(best)
    settings, expected = state.settings, beliefs.predict(())
    members = sorted(set(state.clusters.members(group)).intersection(state.history.usable(candidate)))
    at_risk = [task for task in members if expected[task] >= settings.breakable_score]
    at_risk.sort(key=lambda task: -expected[task].round(9))
    if len(at_risk) < FEWEST_LOST or (beliefs.predict(best) - expected)[members].mean() >= settings.clearly_helped:
        return []
    scores = state.history.latest_scores(candidate)
    for tasks in (at_risk[:count] for count in settings.harm_tasks):
        if untried := [task for task in tasks if task not in scores]:
            scores |= yield from state.roll_out(candidate, untried, "combine")
        tried = [task for task in tasks if task in scores]
        if sum(scores[task] for task in tried) > (1 - LARGE_SHARE) * expected[tried].sum():
            return []
    lost = [task for task in tried if scores[task] < (1 - LARGE_SHARE) * expected[task]]
    return lost[: settings.harm_tasks[0]] if len(lost) >= FEWEST_LOST else []


def _culprit(state: SearchState, best: EditSet, lost: Sequence[int]) -> Pausable[str | None]:
    """The edit that loses these tasks, found by bisection and confirmed by fresh rollouts with and without it."""
    moves = best & state.survivors.for_room
    edits = [edit for edit in state.survivors.edits if edit in best - moves]
    harmless, harmful = 0, len(edits)
    while harmful - harmless > 1:
        middle = (harmless + harmful) // 2
        if (yield from _mean_score(state, moves | frozenset(edits[:middle]), lost)) > 1 - LARGE_SHARE:
            harmless = middle
        else:
            harmful = middle
    if not edits:
        return None
    suspect = edits[harmful - 1]
    without = best - {suspect} if state.survivors.can_build(best - {suspect}) else moves | frozenset(edits[:harmless])
    for _ in range(2):
        gain = (yield from _mean_score(state, without, lost)) - (yield from _mean_score(state, best, lost))
        if math.isnan(gain) or gain < LARGE_SHARE:
            return None
    return suspect


def _mean_score(state: SearchState, edits: EditSet, tasks: Sequence[int]) -> Pausable[float]:
    """The set's mean score. It is not a number, which shows nothing either way, if it cannot be built or paid for."""
    if not state.survivors.can_build(edits):
        return math.nan
    scores = yield from state.roll_out(state.survivors.build(edits), tasks, "combine")
    return sum(scores.values()) / len(scores) if len(scores) == len(tasks) else math.nan
