"""Tries a whole set of edits on tasks of every group, in the layout that the sampler chooses.

The layout is how much of the API the skill shows, how many examples it keeps, and in which order. A setting that
differs from the start's is an edit like any other, with an effect of its own.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from optuna import Trial

from skilltune.sdk import API_DETAILS, ApiDetail
from skilltune.search.removals import compare_in_pairs, is_paid_for
from skilltune.search.scheduler import Pausable
from skilltune.search.state import SearchState
from skilltune.search.study import DETAIL, complete, fail, suggest_edits
from skilltune.search.survivors import LAYOUT_PROPOSER, EditSet
from skilltune.skill import Candidate, Change, Edit, LimitExamples, ReverseAdditions, api_detail_changes


class _Setting(NamedTuple):
    edit: Edit
    added_tokens: int
    may_remove_text: bool


def start_layout(state: SearchState) -> dict[str, Any]:
    """The parameters of the layout that apply to this skill, each with the value that changes nothing."""
    examples = [len(edit.changes) for edit in state.survivors.edits.values() if edit.shows_examples]
    layout = {
        "api_detail": state.start.api_detail(state.problem.trimmed_start),
        "examples": max(examples) if max(examples, default=0) > 1 else None,
        "order": "oldest_first" if len(examples) > 1 else None,
    }
    return {name: value for name, value in layout.items() if value and state.problem.tunes_skill}


def try_layout(state: SearchState, trial: Trial) -> Pausable[None]:
    """Runs the trial's set in its layout. The new settings survive if it outscores the best set, or saves effort."""
    survivors, history = state.survivors, state.history
    chosen = suggest_edits(trial, (edit for edit in survivors.edits.values() if edit.proposer != LAYOUT_PROPOSER))
    plain = survivors.build(chosen, capped=False)
    changed = _changed_settings(state, trial, chosen, plain)
    edits = [setting.edit for setting in changed]
    if not survivors.can_build(chosen, *edits):
        return fail(trial, "not run", "the set does not fit the cap in this layout")
    candidate = survivors.build(chosen, *edits)
    if not (tasks := state.not_in_flight(candidate, history.least_tried(candidate))[: state.settings.layout_tasks]):
        return fail(trial, "not run", "the set has been run on every task")
    for edit, tokens, _ in changed:
        state.effect_model.add(edit.id, aimed_at=None, added_tokens=tokens, handicap=state.settings.layout_handicap)
    expected = state.beliefs().predict(state.best())
    scores = yield from state.roll_out(candidate, tasks, "combine")
    # The effect model underrates large gains, and would hand what is left over to any setting that came along. It also
    # takes a setting's cost to be fixed, though one that trims examples can undo every edit that it makes room for.
    to_beat = max(expected[list(scores)].sum(), len(scores) * (history.mean_score(plain) or 0))
    is_cheaper = state.saving(candidate, plain, scores) > state.settings.clear_saving
    if sum(scores.values()) > to_beat - is_cheaper * state.settings.no_loss * len(scores):
        for edit, tokens, may_remove_text in changed:
            is_for_room = may_remove_text and (yield from _only_makes_room(state, candidate, edit))
            survivors.add(edit, tokens, for_room=is_for_room)
    trial.set_user_attr(DETAIL, f"scored {sum(scores.values()):.3g} of {len(scores)}, with {to_beat:.1f} to beat")
    return complete(trial, state, candidate)


def _changed_settings(state: SearchState, trial: Trial, chosen: EditSet, plain: Candidate) -> list[_Setting]:
    """Those that fit, and that the agent would see: any other could only be credited with noise."""
    changed: list[_Setting] = []
    for changes, reason, may_remove_text in _suggest_layout(state, trial, plain):
        edit = Edit(changes=changes, proposer=LAYOUT_PROPOSER, reason=reason)
        if state.survivors.can_build(chosen, *(setting.edit for setting in changed), edit):
            with_it = state.survivors.build(chosen, edit, capped=False)
            if with_it.skill != plain.skill:
                changed.append(_Setting(edit, with_it.tokens - plain.tokens, may_remove_text))
    return changed


def _suggest_layout(
    state: SearchState, trial: Trial, plain: Candidate
) -> Iterator[tuple[tuple[Change, ...], str, bool]]:
    """For each setting that differs from the start's: its changes, their reason, and if they may remove its text."""
    usual = start_layout(state)
    if "api_detail" in usual:
        detail = cast(ApiDetail, trial.suggest_categorical("api_detail", API_DETAILS))
        if detail != usual["api_detail"]:
            changes = api_detail_changes(state.start, plain, detail)
            yield changes, f"Show the API as {'full docstrings' if detail == 'full' else detail}", True
    if "examples" in usual and (kept := trial.suggest_int("examples", 1, usual["examples"])) < usual["examples"]:
        yield (LimitExamples(most=kept),), f"Keep {kept} of the examples for each kind of task", False
    if "order" in usual and trial.suggest_categorical("order", ("oldest_first", "newest_first")) != usual["order"]:
        yield (ReverseAdditions(),), "Put the newest additions first", False


def _only_makes_room(state: SearchState, candidate: Candidate, edit: Edit) -> Pausable[bool]:
    """Showing less of the API removes text like any other edit, so it takes the same evidence to stay for good."""
    if edit.id in state.survivors.edits.keys() - state.survivors.for_room:
        return False
    with_text = state.start.build([other for other in candidate.edits if other != edit], capped=False)
    if with_text.tokens <= candidate.tokens or is_paid_for(state, with_text, candidate):
        return False
    if with_text.tokens > state.start.max_tokens:
        return True
    return not (yield from compare_in_pairs(state, with_text, candidate, None)).shows_harm
