"""Finds out whether a proposed edit deserves rollouts, and then whether it does anything."""

import math
from typing import NamedTuple

from optuna import Trial

from skilltune.errors import ProtectedEditError, UnusableEditError
from skilltune.search.pruner import Rule, should_prune
from skilltune.search.replay import can_replay, replay
from skilltune.search.scheduler import Pausable
from skilltune.search.state import SearchState
from skilltune.search.survivors import EditSet
from skilltune.skill import Candidate, Edit
from skilltune.store import Effect
from skilltune.store.run_records import ProposalOutcome


class Admitted(NamedTuple):
    """An edit that has passed the checks that cost no rollout."""

    edit: Edit
    base: Candidate  # that it goes on top of
    candidate: Candidate  # the two together
    added_tokens: int
    protected: str  # why the edit can only be suggested, if so


class Screened(NamedTuple):
    """What came of screening an edit."""

    admitted: Admitted
    outcome: ProposalOutcome
    detail: str
    scores: dict[int, float]  # by task; none for a replay
    has_gained: bool = False
    is_for_room: bool = False  # a set may have it only if it would not fit without


def admit(state: SearchState, edit: Edit, base: EditSet) -> Admitted:
    """Makes the checks that cost no rollout, or raises `UnusableEditError`. Weaker edits make way if it needs room."""
    survivors = state.survivors
    without, candidate = survivors.build(base), survivors.build(base, edit, capped=False)
    if candidate.id == without.id:
        raise UnusableEditError("it changes nothing")
    added_tokens = candidate.tokens - without.tokens
    if candidate.tokens > state.start.max_tokens:
        fewer = survivors.best_beside(edit, added_tokens, state.beliefs())
        base = base if fewer is None else fewer
        without, candidate = survivors.build(base), survivors.build(base, edit)
    if state.was_tried(candidate):
        raise UnusableEditError("it was tried before")
    if not state.history.usable(candidate):
        raise UnusableEditError("no training task is left to screen it on")
    try:
        state.executor.vet(candidate, edit)
    except ProtectedEditError as protected:
        return Admitted(edit, without, candidate, added_tokens, str(protected))
    return Admitted(edit, without, candidate, added_tokens, "")


def screen(
    state: SearchState,
    trial: Trial,
    admitted: Admitted,
    group: int | None,
    *,
    makes_room: bool = False,
    spread: int = 0,
) -> Pausable[Screened]:
    """Screens an edit by replays if they can tell, or else by rollouts. One that `makes_room` need only not harm.

    With a `spread`, the rollouts are on that many tasks of every group.
    """
    edit, base, candidate, _, protected = admitted
    replayed = replay(state, base, candidate, edit) if can_replay(state, base, candidate, edit) else None
    if protected:
        return Screened(admitted, "suggested", f"{protected}; {replayed.detail}" if replayed else protected, {})
    # A replay runs every step as it was, so it cannot show that a wrong call which now works saves a turn.
    may_save = bool(edit.api_changes) and is_for_waste(state, edit, base)
    if not replayed or ((replayed.is_undecided or may_save) and not replayed.gain):
        if spread:
            return (yield from _screen_widely(state, trial, admitted, spread))
        return (yield from _screen_by_rollouts(state, trial, admitted, group, makes_room))
    if not replayed.after or should_prune(trial, 1, "replay", replayed.after, replayed.before):
        return Screened(admitted, "pruned", replayed.detail, {})
    state.note_tried(candidate)
    state.effect_model.add_known(edit.id, Effect(mean=replayed.gain, deviation=replayed.deviation))
    state.history.record_replays(replayed.changed)
    return Screened(admitted, "survived", replayed.detail, {}, has_gained=True)


def is_for_waste(state: SearchState, edit: Edit, base: Candidate) -> bool:
    """Whether all of the tasks that prompted the edit pass, and waste effort."""
    tasks = state.history.indexes_of(edit.failures)
    return bool(tasks) and state.history.waste(base).keys() >= set(tasks)


def _screen_widely(state: SearchState, trial: Trial, admitted: Admitted, count: int) -> Pausable[Screened]:
    """In two batches. A rewrite is held against the best set, whose rival it is."""
    candidate, first = admitted.candidate, state.settings.spread_batches[0]
    rival = state.survivors.build(state.best()) if admitted.edit.is_rewrite else admitted.base
    expected = state.beliefs().predict(edit.id for edit in rival.edits)
    state.effect_model.add(admitted.edit.id, aimed_at=None, added_tokens=admitted.added_tokens, is_large=True)
    tasks, scores = state.history.spread(candidate)[:count], dict[int, float]()
    for step, batch in enumerate((tasks[:first], tasks[first:]), 1):
        scores |= yield from state.roll_out(candidate, batch, "screen")
        without, saving = expected[list(scores)].tolist(), state.saving(candidate, rival, scores)
        if is_pruned := not scores or should_prune(trial, step, "large edit", scores.values(), without, saving=saving):
            break
    detail = _describe(state, candidate, scores, without, saving)
    if not is_pruned and _is_a_thin_cut(state, candidate, rival, scores, without):
        return Screened(admitted, "pruned", f"{detail}; too little for the text that it cuts", scores)
    return Screened(admitted, "pruned" if is_pruned else "survived", detail, scores)


def _is_a_thin_cut(
    state: SearchState, candidate: Candidate, rival: Candidate, scores: dict[int, float], without: list[float]
) -> bool:
    """Whether it shortens an earlier rewrite, and saves no turns and only a small share of what the start took.

    Once tasks are cheap, the skill is most of their cost, so any cut looks good. But what the training tasks never use
    may be what another kind of job needs, and there one more turn costs more than the whole skill.
    """
    settings, own, rivals = state.settings, state.history.mean_effort(candidate), state.history.mean_effort(rival)
    is_cut = any(edit.is_rewrite for edit in rival.edits) and candidate.tokens < settings.cut_to * rival.tokens
    if not (is_cut and own and rivals) or own.turns < settings.cut_to * rivals.turns:
        return False
    before, after = (math.exp(-state.saving(each, state.problem.trimmed_start, scores)) for each in (rival, candidate))
    return 0 < before - after < settings.clear_saving and not _has_gained(state, scores, without)


def _has_gained(state: SearchState, scores: dict[int, float], without: list[float]) -> bool:
    return sum(scores.values()) - sum(without) > state.settings.clear_gain * len(scores)


def _screen_by_rollouts(
    state: SearchState, trial: Trial, admitted: Admitted, group: int | None, makes_room: bool
) -> Pausable[Screened]:
    """In two batches. An aimed edit that neither gains nor is pruned in the first is left for later trials."""
    edit, candidate, history, settings = admitted.edit, admitted.candidate, state.history, state.settings
    expected = state.beliefs().predict(other.id for other in candidate.edits[:-1])
    state.effect_model.add(edit.id, aimed_at=group, added_tokens=admitted.added_tokens)
    is_shortening = makes_room or (group is None and admitted.added_tokens < 0)
    rule: Rule = "shortening" if is_shortening else "unaimed edit" if group is None else "aimed edit"
    if rule == "aimed edit" and is_for_waste(state, edit, admitted.base):
        rule = "saving"
    own = [task for task in history.indexes_of(edit.concerns) if task in history.usable(candidate)][: settings.batch]
    related = [] if group is None else list(dict.fromkeys(own + history.related(candidate, group)))
    tasks = related or history.at_risk(candidate) or history.least_tried(candidate)
    first, second = (settings.batch, settings.batch) if related else settings.unaimed_batches
    scores: dict[int, float] = {}
    for step, batch in enumerate((tasks[:first], tasks[first : first + second]), 1):
        scores |= yield from state.roll_out(candidate, batch, "screen")
        without, saving = expected[list(scores)].tolist(), state.saving(candidate, admitted.base, scores)
        is_pruned = not scores or should_prune(trial, step, rule, scores.values(), without, saving=saving)
        has_gained = _has_gained(state, scores, without)
        is_undecided = bool(related) and not has_gained and saving <= settings.clear_saving
        if is_pruned or is_undecided:
            break
    detail = _describe(state, candidate, scores, without, saving)
    if is_pruned:
        return Screened(admitted, "pruned", detail, scores)
    return Screened(admitted, "survived", f"undecided: it {detail}" if is_undecided else detail, scores, has_gained)


def _describe(
    state: SearchState, candidate: Candidate, scores: dict[int, float], without: list[float], saving: float
) -> str:
    detail = f"scored {sum(scores.values()):.3g} of {len(scores)}, against {sum(without):.1f} expected without it"
    if not (saving and any(scores.values()) and (effort := state.history.mean_effort(candidate))):
        return detail
    change = f"{abs(math.expm1(-saving)):.0%} {'less' if saving > 0 else 'more'} effort"
    return f"{detail}; {effort.turns:.1f} turns and {effort.tokens:,.0f} tokens a task, about {change}"
