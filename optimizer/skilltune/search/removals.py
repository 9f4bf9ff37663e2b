"""Screens the edits that remove some of the start's text.

That no task needs a text says nothing of its worth to users whom the suite leaves out. So it goes only if the agent
does better without it, or for as long as its room is needed.
"""

from collections.abc import Sequence
from contextlib import suppress

from optuna import Trial

from skilltune.errors import UnusableEditError
from skilltune.search.evidence import RELATED_TASKS
from skilltune.search.pool import EditSet, prior_effect
from skilltune.search.replay import can_replay
from skilltune.search.screen import BATCH, Admitted, Screened, admit, screen
from skilltune.search.state import State
from skilltune.search.turns import Steps
from skilltune.skill import Candidate, Edit, Removal
from skilltune.verdict.statistics import sign_flip_p_value

PAIRS = 4  # at a time
MOST_PAIRS = 20
BEYOND_CHANCE = 0.036  # five pairs to none, or seven to one
WORTH_GOING_ON = 0.2  # gained a pair, so far


def screen_removal(state: State, trial: Trial, removal: Removal, base: EditSet, group: int | None) -> Steps[Screened]:
    """What the edit adds is tried first, with the text left in. Raises `UnusableEditError` as `admit` does."""
    additions, whole = removal.additions, removal.whole
    if whole and is_paid_for(state, state.pool.build(base), state.pool.build(base, whole, capped=False)):
        return (yield from screen(state, trial, admit(state, whole, base), group))
    if additions and additions.id not in state.credit.edits:
        needs_room = state.pool.build(base, additions, capped=False).tokens > state.start.max_tokens
        if needs_room:
            offer_room(state, removal.moves, base)
        try:
            admitted = admit(state, additions, base)
        except UnusableEditError:
            if not whole:
                raise
        else:
            screened = yield from screen(state, trial, admitted, group)
            if needs_room:
                return screened
            if better := (yield from _try_instead(state, removal, screened, base, group)):
                return better
            return screened._replace(detail=f"{screened.detail}; the text that it would remove stays")
    if not whole:
        raise UnusableEditError("it removes a warning, a template tag or a link's target, and those stay")
    return (yield from _screen_whole(state, trial, removal, admit(state, whole, base), group))


def is_paid_for(state: State, with_text: Candidate, without: Candidate) -> bool:
    """A user who puts a weight on tokens has asked for a shorter skill."""
    return state.objective.per_1000_tokens > 0 and without.tokens < with_text.tokens


def shows_harm(state: State, with_text: Candidate, without: Candidate, group: int | None) -> Steps[str | None]:
    """Runs both in fresh pairs. Says how much better the agent does without the text, if that is beyond chance."""
    evidence, gains = state.evidence, list[float]()
    usable = set(evidence.usable(without))
    tasks = [task for task in evidence.by_prospect(with_text) if task in usable]
    near = set(tasks if group is None else evidence.clusters.nearest(group, at_least=RELATED_TASKS))
    waiting = [task for task in tasks if task in near]
    for _ in range(MOST_PAIRS // PAIRS):
        if not waiting:
            untried = set(evidence.worth_a_try(without))
            waiting = sorted((task for task in tasks if task in untried), key=lambda task: task not in near)
        batch, waiting = waiting[:PAIRS], waiting[PAIRS:]
        if not batch or state.rollouts_left()[0] < 2 * len(batch):
            break
        before = yield from state.roll_out(with_text, batch, "screen")
        after = yield from state.roll_out(without, batch, "screen")
        gains += [after[task] - before[task] for task in after if task in before]
        if sign_flip_p_value(gains) <= BEYOND_CHANCE:
            better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
            return f"without the text, {better} of {len(gains)} pairs were better and {worse} worse"
        if sum(gains) <= WORTH_GOING_ON * len(gains):
            break
    return None


def offer_room(state: State, moves: Sequence[Edit], base: EditSet = frozenset()) -> None:
    """Adds moves to the pool unscreened. They are judged by the rollouts of the edits that they make room for."""
    for move in (move for move in moves if move.id not in state.credit.edits):
        with suppress(UnusableEditError):
            candidate = state.pool.build(base, move)
            state.executor.vet(candidate, move)
            if (tokens := candidate.tokens - state.pool.build(base).tokens) < 0:
                state.credit.introduce(move.id, aimed_at=None, prior=prior_effect(tokens))
                state.pool.add(move, tokens, for_room=True)


def _try_instead(
    state: State, removal: Removal, additions: Screened, base: EditSet, group: int | None
) -> Steps[Screened | None]:
    """The old text may be what keeps the new from working, so the whole edit gets the tasks that still fail."""
    whole, with_text = removal.whole, additions.admitted.candidate
    cases = state.evidence.cases(with_text, group)[0]
    failing = state.evidence.places_of(case.task.id for case in cases)
    # A replay runs no task afresh.
    tasks = [task for task in failing if task in additions.values or not additions.values][:BATCH]
    if not whole or not tasks or additions.outcome == "suggested":
        return None
    try:
        admitted = admit(state, whole, base)
    except UnusableEditError:
        return None
    if admitted.protected or can_replay(state, admitted.beneath, admitted.candidate, whole):
        return None
    for edit, tokens in ((whole, admitted.added_tokens), (with_text.edits[-1], additions.admitted.added_tokens)):
        state.credit.introduce(edit.id, aimed_at=group, prior=prior_effect(tokens))
    values = yield from state.roll_out(admitted.candidate, tasks, "screen")
    if sum(value > additions.values.get(task, 0) for task, value in values.items()) <= len(tasks) / 2:
        return None
    return (yield from _only_what_harms(state, removal, admitted, with_text, group))


def _screen_whole(
    state: State, trial: Trial, removal: Removal, admitted: Admitted, group: int | None
) -> Steps[Screened]:
    """For an edit that adds nothing, or whose additions could not be screened alone."""
    edit, with_text, additions = admitted.candidate.edits[-1], admitted.beneath, removal.additions
    makes_room = admitted.added_tokens < 0 and not (additions or edit.touches_sdk or edit.description)
    screened = yield from screen(state, trial, admitted, group, makes_room=makes_room)
    if screened.outcome != "survived":
        return screened
    if additions and additions.id in state.credit.edits and additions.id not in _base_of(state, admitted):
        with suppress(UnusableEditError):
            with_text = state.start.build([*with_text.edits, additions])
    if screened.has_gained and (shown := (yield from _only_what_harms(state, removal, admitted, with_text, group))):
        return shown
    detail = f"{screened.detail}; the text is not shown to harm"
    if makes_room and len(removal.parts) == 1:
        return screened._replace(detail=f"{detail}, and moves only if its room is needed", is_for_room=True)
    if makes_room:
        offer_room(state, removal.moves, _base_of(state, admitted))
    return screened._replace(outcome="pruned", detail=detail)


def _only_what_harms(
    state: State, removal: Removal, whole: Admitted, with_text: Candidate, group: int | None
) -> Steps[Screened | None]:
    """One harmful text must not take others with it, so they are put back by halves, as far as that costs nothing."""
    harm = yield from shows_harm(state, with_text, whole.candidate, group)
    admitted, parts, untried = whole, removal.parts, [removal.parts]
    while harm and untried:
        some = untried.pop()
        others = [part for part in parts if part not in some]
        fewer = _admit_making(state, removal, others, _base_of(state, whole), group) if others else None
        if fewer and not (yield from shows_harm(state, fewer.candidate, admitted.candidate, group)):
            admitted, parts = fewer, others
        elif len(some) > 1:
            untried += [some[: len(some) // 2], some[len(some) // 2 :]]
    if admitted is not whole:
        harm = yield from shows_harm(state, with_text, admitted.candidate, group)
    return Screened(admitted, "survived", harm, {}) if harm else None


def _admit_making(
    state: State, removal: Removal, parts: list[int], base: EditSet, group: int | None
) -> Admitted | None:
    if edit := removal.making(parts):
        with suppress(UnusableEditError):
            admitted = admit(state, edit, base)
            state.credit.introduce(edit.id, aimed_at=group, prior=prior_effect(admitted.added_tokens))
            return admitted
    return None


def _base_of(state: State, admitted: Admitted) -> EditSet:
    return frozenset(edit.id for edit in admitted.beneath.edits if edit.id in state.pool.edits)
