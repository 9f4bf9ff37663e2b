"""Tries a whole set of edits on tasks of every group, with the knobs that TPE sets.

Edits may clash where none of them was aimed. A knob away from the start's setting is an edit like any
other, with its own credit.
"""

from collections.abc import Iterator

from optuna import Trial

from skilltune.sdk import API_DETAILS
from skilltune.search.pool import KNOBS, EditSet, prior_effect
from skilltune.search.state import State
from skilltune.skill import Change, Edit, LimitExamples, ReverseAdditions, SetApiDetail

COMBINE_TASKS = 12
# Without this head start, chance would turn half of the knobs that do nothing.
STATUS_QUO = 0.02


def try_combination(state: State, trial: Trial, chosen: EditSet) -> float | None:
    """The set's estimated value, or None if it cannot be built or was tried before, as TPE often has."""
    pool = state.pool
    turned: list[Edit] = []
    for change, reason in _knobs(state, trial):
        edit = Edit(changes=(change,), proposer=KNOBS, reason=reason)
        if pool.can_build(chosen, *turned, edit) and _changes_something(state, chosen, edit):
            turned.append(edit)
    if not pool.can_build(chosen, *turned) or (candidate := pool.build(chosen, *turned)).id in state.tried:
        return None
    for edit in turned:
        added_tokens = pool.build(chosen, edit, capped=False).tokens - pool.build(chosen, capped=False).tokens
        pool.add(edit, added_tokens)
        state.credit.introduce(edit.id, aimed_at=None, prior=prior_effect(added_tokens) - STATUS_QUO)
    state.roll_out(candidate, state.evidence.broad(candidate)[:COMBINE_TASKS], "combine")
    return state.estimate(candidate)


def _changes_something(state: State, chosen: EditSet, edit: Edit) -> bool:
    return state.pool.build(chosen, edit, capped=False).id != state.pool.build(chosen, capped=False).id


def _knobs(state: State, trial: Trial) -> Iterator[tuple[Change, str]]:
    if current := state.start.api_detail(state.floor):
        detail = API_DETAILS[API_DETAILS.index(trial.suggest_categorical("api_detail", API_DETAILS))]
        if detail != current:
            yield (
                SetApiDetail(detail=detail),
                f"Show the API as {'full docstrings' if detail == 'full' else detail}",
            )
    examples = [len(edit.changes) for edit in state.pool.edits.values() if edit.shows_examples]
    most = max(examples, default=0)
    if most > 1 and (kept := trial.suggest_int("examples", 1, most)) < most:
        yield LimitExamples(most=kept), f"Keep {kept} of the examples for each kind of task"
    if len(examples) > 1 and trial.suggest_categorical("order", ("oldest_first", "newest_first")) == "newest_first":
        yield ReverseAdditions(), "Put the newest additions first"
