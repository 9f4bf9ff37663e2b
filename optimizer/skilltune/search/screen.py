"""Whether a proposed edit deserves rollouts, and whether it then does anything."""

from typing import NamedTuple

from optuna import Trial

from skilltune.errors import ProtectedEditError, UnusableEditError
from skilltune.search.pool import EditSet, prior_effect
from skilltune.search.pruner import BAR
from skilltune.search.replay import can_replay, replay
from skilltune.search.state import State
from skilltune.search.turns import Steps
from skilltune.skill import Candidate, Edit
from skilltune.store import Effect
from skilltune.store.run_records import Outcome

BATCH = 3
# An edit that is aimed at failures and gains this much on them is run on more.
PROMISING = 0.1
# Only one that does worse than this is pruned. The others may ride along in later rollouts, which then judge them too.
HARMFUL = -0.15
# An edit that is aimed at no failure could harm anywhere, so it is screened widely.
UNAIMED_BATCHES = (4, 8)


class Admitted(NamedTuple):
    beneath: Candidate
    candidate: Candidate  # that, with the new edit last
    added_tokens: int
    protected: str  # why the edit can only be suggested


class Screened(NamedTuple):
    admitted: Admitted
    outcome: Outcome
    detail: str
    values: dict[int, float]  # by task; none for a replay
    has_gained: bool = False
    is_for_room: bool = False  # a set may have it only if it would not fit without


def admit(state: State, edit: Edit, base: EditSet) -> Admitted:
    """The checks that cost no rollout. Weaker edits make way if the new one does not fit beside them."""
    without, candidate = state.pool.build(base), state.pool.build(base, edit, capped=False)
    if candidate.id == without.id:
        raise UnusableEditError("it changes nothing")
    added_tokens = candidate.tokens - without.tokens
    if candidate.tokens > state.start.max_tokens:
        fewer = state.pool.best_beside(edit, added_tokens, state.credit.beliefs())
        base = base if fewer is None else fewer
        without, candidate = state.pool.build(base), state.pool.build(base, edit)
    if candidate.id in state.tried or candidate.id in state.last_estimates:
        raise UnusableEditError("it was tried before")
    if not state.evidence.usable(candidate):
        raise UnusableEditError("no training task is left to screen it on")
    try:
        state.executor.vet(candidate, edit)
    except ProtectedEditError as protected:
        return Admitted(without, candidate, added_tokens, str(protected))
    return Admitted(without, candidate, added_tokens, "")


def screen(
    state: State, trial: Trial, admitted: Admitted, group: int | None, *, makes_room: bool = False
) -> Steps[Screened]:
    """An edit that `makes_room` need only do no harm."""
    beneath, candidate, edit = admitted.beneath, admitted.candidate, admitted.candidate.edits[-1]
    if not can_replay(state, beneath, candidate, edit):
        if admitted.protected:
            return Screened(admitted, "suggested", admitted.protected, {})
        return (yield from _roll_out(state, trial, admitted, group, makes_room))
    replayed = replay(state, beneath, candidate, edit)
    if admitted.protected:
        return Screened(admitted, "suggested", f"{admitted.protected}; {replayed.detail}", {})
    if replayed.undecided and not replayed.gain:
        return (yield from _roll_out(state, trial, admitted, group, makes_room))
    if replayed.gain > 0:
        state.tried[candidate.id] = tuple(each.id for each in candidate.edits)
        state.credit.introduce_known(edit.id, Effect(mean=replayed.gain, deviation=replayed.deviation))
        state.evidence.record_replays(replayed.changed)
    return Screened(admitted, "survived" if replayed.gain > 0 else "pruned", replayed.detail, {}, replayed.gain > 0)


def _roll_out(state: State, trial: Trial, admitted: Admitted, group: int | None, makes_room: bool) -> Steps[Screened]:
    candidate, evidence = admitted.candidate, state.evidence
    *others, edit = candidate.edits
    expected = state.credit.beliefs().predict(other.id for other in others)
    state.credit.introduce(edit.id, aimed_at=group, prior=prior_effect(admitted.added_tokens))
    is_cut = makes_room or (group is None and admitted.added_tokens < 0)
    trial.set_user_attr(BAR, PROMISING if group is None and not is_cut else HARMFUL)
    own = [task for task in evidence.places_of(edit.concerns) if task in evidence.usable(candidate)][:BATCH]
    related = [] if group is None else list(dict.fromkeys(own + evidence.related(candidate, group)))
    tasks = related or evidence.at_risk(candidate) or evidence.broad(candidate)
    first, second = (BATCH, BATCH) if related else UNAIMED_BATCHES
    values: dict[int, float] = {}
    for batch in (tasks[:first], tasks[first : first + second]):
        for task, value in (yield from state.roll_out(candidate, batch, "screen")).items():
            values[task] = value
            trial.report(value - expected[task], step=len(values))
        scored, without = sum(values.values()), expected[list(values)].sum()
        is_pruned = not values or trial.should_prune() or (scored <= 0 and not is_cut)
        has_gained = scored - without > PROMISING * len(values)
        is_undecided = bool(related) and not has_gained
        if is_pruned or is_undecided:
            break
    detail = f"scored {scored:.3g} of {len(values)}, against {without:.1f} expected without it"
    if is_pruned:
        return Screened(admitted, "pruned", detail, values)
    return Screened(admitted, "survived", f"undecided: it {detail}" if is_undecided else detail, values, has_gained)
