"""Tries a whole set of edits on tasks of every group, with the knobs that TPE sets.

Edits may clash where none of them was aimed. A knob away from the start's setting is an edit like any
other, with its own credit.
"""

from collections.abc import Iterator
from typing import Any, cast

from optuna import Trial

from skilltune.sdk import API_DETAILS, ApiDetail
from skilltune.search.pool import KNOBS, EditSet, prior_effect
from skilltune.search.removals import is_paid_for, shows_harm
from skilltune.search.state import State
from skilltune.search.turns import Steps
from skilltune.skill import Candidate, Change, Edit, LimitExamples, ReverseAdditions, SetApiDetail, api_detail_changes

COMBINE_TASKS = 12
# Without this head start, chance would turn half of the knobs that do nothing.
STATUS_QUO = 0.02


def try_combination(state: State, trial: Trial, chosen: EditSet) -> Steps[float | None]:
    """The set's estimated value, or None if it cannot be built or has already been run on every task."""
    pool = state.pool
    turned: list[Edit] = []
    added_tokens: dict[str, int] = {}
    at_rest = pool.build(chosen, capped=False)
    for changes, reason in _knobs(state, trial, at_rest):
        edit = Edit(changes=changes, proposer=KNOBS, reason=reason)
        if pool.can_build(chosen, *turned, edit):
            with_it = pool.build(chosen, edit, capped=False)
            # A setting that the agent would not see could only be credited with noise.
            if with_it.skill != at_rest.skill:
                turned.append(edit)
                added_tokens[edit.id] = with_it.tokens - at_rest.tokens
    if not pool.can_build(chosen, *turned):
        return None
    candidate = pool.build(chosen, *turned)
    if not (tasks := state.not_under_way(candidate, state.evidence.broad(candidate))[:COMBINE_TASKS]):
        return None
    for edit in turned:
        state.credit.introduce(edit.id, aimed_at=None, prior=prior_effect(added_tokens[edit.id]) - STATUS_QUO)
    without_them = state.credit.beliefs().predict(state.best())
    values = yield from state.roll_out(candidate, tasks, "combine")
    # The credit model underrates large gains, and would hand what is left over to any knob that came along. It also
    # takes a knob's cost to be fixed, though one that trims examples can undo every edit that it makes room for.
    to_beat = max(without_them[list(values)].sum(), len(values) * (state.evidence.mean_score(at_rest) or 0))
    if sum(values.values()) > to_beat:
        for edit in turned:
            is_for_room = yield from _only_makes_room(state, candidate, edit)
            pool.add(edit, added_tokens[edit.id], for_room=is_for_room)
    return state.estimate(candidate)


def _only_makes_room(state: State, candidate: Candidate, knob: Edit) -> Steps[bool]:
    """Showing less of the API removes text like any other edit, so it takes the same evidence."""
    if not isinstance(knob.changes[0], SetApiDetail) or knob.id in state.pool.edits.keys() - state.pool.for_room:
        return False
    with_text = state.start.build([edit for edit in candidate.edits if edit != knob], capped=False)
    if with_text.tokens <= candidate.tokens or is_paid_for(state, with_text, candidate):
        return False
    return with_text.tokens > state.start.max_tokens or not (yield from shows_harm(state, with_text, candidate, None))


def knobs_at_rest(state: State) -> dict[str, Any]:
    """The knobs that apply to this skill, each at the setting that changes nothing."""
    examples = [len(edit.changes) for edit in state.pool.edits.values() if edit.shows_examples]
    settings = {
        "api_detail": state.start.api_detail(state.trimmed_start),
        "examples": max(examples) if max(examples, default=0) > 1 else None,
        "order": "oldest_first" if len(examples) > 1 else None,
    }
    return {knob: setting for knob, setting in settings.items() if setting and state.tunes_skill}


def _knobs(state: State, trial: Trial, at_rest: Candidate) -> Iterator[tuple[tuple[Change, ...], str]]:
    rest = knobs_at_rest(state)
    if "api_detail" in rest:
        detail = cast(ApiDetail, trial.suggest_categorical("api_detail", API_DETAILS))
        if detail != rest["api_detail"]:
            changes = api_detail_changes(state.start, at_rest, detail)
            yield changes, f"Show the API as {'full docstrings' if detail == 'full' else detail}"
    if "examples" in rest and (kept := trial.suggest_int("examples", 1, rest["examples"])) < rest["examples"]:
        yield (LimitExamples(most=kept),), f"Keep {kept} of the examples for each kind of task"
    if "order" in rest and trial.suggest_categorical("order", ("oldest_first", "newest_first")) != rest["order"]:
        yield (ReverseAdditions(),), "Put the newest additions first"
