"""Screens the edits that remove some of the start's text.

That no task needs a text says nothing of its worth to users whom the suite leaves out. So it goes only if the agent
does better without it, or for as long as its room is needed.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from optuna import Trial

from skilltune.errors import UnusableEditError
from skilltune.search.pruner import should_prune
from skilltune.search.replay import can_replay
from skilltune.search.scheduler import Pausable
from skilltune.search.screening import Admitted, Screened, admit, screen
from skilltune.search.state import SearchState
from skilltune.search.survivors import EditSet
from skilltune.skill import Candidate, Edit, Removal
from skilltune.verdict.statistics import sign_flip_p_value

_PAIRS_STEP = 3  # of a trial's reports, after the two batches of its screening


class PairedScores(NamedTuple):
    """The scores of the same tasks with a text and without it."""

    with_text: Sequence[float] = ()
    without: Sequence[float] = ()
    p_value: float = 1  # of the gain without it
    shows_harm: bool = False


def screen_removal(
    state: SearchState, trial: Trial, removal: Removal, base: EditSet, group: int | None
) -> Pausable[Screened]:
    """Screens what the edit adds, with the text left in, and then its removal. It may raise as `admit` does."""
    additions, whole = removal.additions, removal.whole
    if whole and is_paid_for(state, state.survivors.build(base), state.survivors.build(base, whole, capped=False)):
        return (yield from screen(state, trial, admit(state, whole, base), group))
    if additions and additions.id not in state.effect_model.edits:
        needs_room = state.survivors.build(base, additions, capped=False).tokens > state.start.max_tokens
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
            if better := (yield from _try_instead(state, trial, removal, screened, base, group)):
                return better
            return screened._replace(detail=f"{screened.detail}; the text that it would remove stays")
    if not whole:
        raise UnusableEditError("it removes a warning, a template tag or a link's target, and those stay")
    return (yield from _screen_whole(state, trial, removal, admit(state, whole, base), group))


def is_paid_for(state: SearchState, with_text: Candidate, without: Candidate) -> bool:
    """Whether the removal needs no evidence of harm: a user who puts a weight on tokens wants a shorter skill."""
    return state.problem.objective.per_1000_tokens > 0 and without.tokens < with_text.tokens


def compare_in_pairs(
    state: SearchState, with_text: Candidate, without: Candidate, group: int | None
) -> Pausable[PairedScores]:
    """Runs both afresh on the same tasks, until the text is shown to harm or is unlikely to be."""
    history, settings, pairs = state.history, state.settings, PairedScores()
    usable, size = set(history.usable(without)), settings.pairs_in_a_batch
    tasks = [task for task in history.likeliest_to_fail(with_text) if task in usable]
    near = set(tasks if group is None else state.clusters.nearest(group, at_least=settings.related_tasks))
    waiting = [task for task in tasks if task in near]
    for _ in range(settings.most_pairs // size):
        if not waiting:
            untried = set(history.worth_running(without))
            waiting = sorted((task for task in tasks if task in untried), key=lambda task: task not in near)
        batch, waiting = waiting[:size], waiting[size:]
        if not batch or state.rollouts_left() < 2 * len(batch):
            break
        before = yield from state.roll_out(with_text, batch, "screen")
        after = yield from state.roll_out(without, batch, "screen")
        both = [task for task in after if task in before]
        old, new = [*pairs.with_text, *map(before.__getitem__, both)], [*pairs.without, *map(after.__getitem__, both)]
        gains = [b - a for a, b in zip(old, new, strict=True)]
        p_value = sign_flip_p_value(gains)
        pairs = PairedScores(old, new, p_value, p_value <= settings.removal_p_value)
        if pairs.shows_harm or sum(gains) <= settings.hopeful_pair_gain * len(gains):
            break
    return pairs


def offer_room(state: SearchState, moves: Sequence[Edit], base: EditSet = frozenset()) -> None:
    """Lets moves of text survive unscreened. They are judged by the rollouts of the edits that they make room for."""
    for move in (move for move in moves if move.id not in state.effect_model.edits):
        with suppress(UnusableEditError):
            candidate = state.survivors.build(base, move)
            state.executor.vet(candidate, move)
            if (tokens := candidate.tokens - state.survivors.build(base).tokens) < 0:
                state.effect_model.add(move.id, aimed_at=None, added_tokens=tokens)
                state.survivors.add(move, tokens, for_room=True)


def _try_instead(
    state: SearchState, trial: Trial, removal: Removal, additions: Screened, base: EditSet, group: int | None
) -> Pausable[Screened | None]:
    """Tries the whole edit on the tasks that its additions fail, since the old text may keep the new from working."""
    whole, with_text = removal.whole, additions.admitted.candidate
    cases = state.history.cases(with_text, group)[0]
    failing = state.history.indexes_of(case.task.id for case in cases)
    # A replay runs no task afresh.
    tasks = [task for task in failing if task in additions.scores or not additions.scores][: state.settings.batch]
    if not whole or not tasks or additions.outcome == "suggested":
        return None
    try:
        admitted = admit(state, whole, base)
    except UnusableEditError:
        return None
    if admitted.protected or can_replay(state, admitted.base, admitted.candidate, whole):
        return None
    for each in (admitted, additions.admitted):
        state.effect_model.add(each.edit.id, aimed_at=group, added_tokens=each.added_tokens)
    scores = yield from state.roll_out(admitted.candidate, tasks, "screen")
    if sum(score > additions.scores.get(task, 0) for task, score in scores.items()) <= len(tasks) / 2:
        return None
    return _judge_removal(trial, *(yield from _narrow_to_harm(state, removal, admitted, with_text, group)))


def _screen_whole(
    state: SearchState, trial: Trial, removal: Removal, admitted: Admitted, group: int | None
) -> Pausable[Screened]:
    """Screens an edit that adds nothing, or whose additions could not be screened alone."""
    edit, with_text, additions = admitted.edit, admitted.base, removal.additions
    makes_room = admitted.added_tokens < 0 and not (additions or edit.touches_sdk or edit.description)
    screened = yield from screen(state, trial, admitted, group, makes_room=makes_room)
    if screened.outcome != "survived":
        return screened
    if additions and additions.id in state.effect_model.edits and additions.id not in _base_of(state, admitted):
        with suppress(UnusableEditError):
            with_text = state.start.build([*with_text.edits, additions])
    narrowed, pairs = admitted, PairedScores()
    if screened.has_gained:
        narrowed, pairs = yield from _narrow_to_harm(state, removal, admitted, with_text, group)
    if survived := _judge_removal(trial, narrowed, pairs):
        return survived
    detail = f"{screened.detail}; the text is not shown to harm"
    if makes_room and len(removal.parts) == 1:
        return screened._replace(detail=f"{detail}, and moves only if its room is needed", is_for_room=True)
    if makes_room:
        offer_room(state, removal.moves, _base_of(state, admitted))
    return screened._replace(outcome="pruned", detail=detail)


def _judge_removal(trial: Trial, admitted: Admitted, pairs: PairedScores) -> Screened | None:
    """None if the pruner drops the removal. Its trial may still end well, with what it adds or as a move for room."""
    if should_prune(trial, _PAIRS_STEP, "removal", pairs.without, pairs.with_text, p=pairs.p_value):
        return None
    scores = list(zip(pairs.with_text, pairs.without, strict=True))
    better, worse = sum(new > old for old, new in scores), sum(new < old for old, new in scores)
    detail = f"without the text, {better} of {len(scores)} pairs were better and {worse} worse"
    return Screened(admitted, "survived", detail, {})


def _narrow_to_harm(
    state: SearchState, removal: Removal, whole: Admitted, with_text: Candidate, group: int | None
) -> Pausable[tuple[Admitted, PairedScores]]:
    """Puts texts back by halves, as far as that costs nothing, so that a harmful one takes no others with it."""
    pairs = yield from compare_in_pairs(state, with_text, whole.candidate, group)
    admitted, parts, untried = whole, removal.parts, [removal.parts]
    while pairs.shows_harm and untried:
        some = untried.pop()
        others = [part for part in parts if part not in some]
        fewer = _admit_parts(state, removal, others, _base_of(state, whole), group) if others else None
        if fewer and not (yield from compare_in_pairs(state, fewer.candidate, admitted.candidate, group)).shows_harm:
            admitted, parts = fewer, others
        elif len(some) > 1:
            untried += [some[: len(some) // 2], some[len(some) // 2 :]]
    if admitted is not whole:
        pairs = yield from compare_in_pairs(state, with_text, admitted.candidate, group)
    return admitted, pairs


def _admit_parts(
    state: SearchState, removal: Removal, parts: list[int], base: EditSet, group: int | None
) -> Admitted | None:
    if edit := removal.making(parts):
        with suppress(UnusableEditError):
            admitted = admit(state, edit, base)
            state.effect_model.add(edit.id, aimed_at=group, added_tokens=admitted.added_tokens)
            return admitted
    return None


def _base_of(state: SearchState, admitted: Admitted) -> EditSet:
    return frozenset(edit.id for edit in admitted.base.edits if edit.id in state.survivors.edits)
