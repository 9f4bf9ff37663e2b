"""Spends more rollouts on screened edits, where they are likeliest to change the best set for the better."""

from itertools import product
from typing import NamedTuple

import numpy as np
from optuna import Trial
from scipy.special import ndtr

from skilltune.search.effect_model import density
from skilltune.search.posterior import Vector
from skilltune.search.scheduler import Pausable
from skilltune.search.state import SearchState
from skilltune.search.study import DETAIL, complete, suggest_edits, suggest_group
from skilltune.search.survivors import LAYOUT_PROPOSER, EditSet
from skilltune.skill import Candidate


class Revisit(NamedTuple):
    """A set of edits, and the group of tasks to run it on."""

    edits: EditSet
    group: int
    gain: float  # that is expected of choosing again afterwards


def revisit(state: SearchState, trial: Trial) -> Pausable[None]:
    """Runs the trial's set on those tasks of its group that are likeliest to fail."""
    candidate = state.survivors.build(suggest_edits(trial, state.survivors.edits.values()))
    fresh = _fresh_tasks(state, candidate, suggest_group(trial, state))
    tasks = [task for task in state.history.likeliest_to_fail(candidate) if task in fresh]
    scores = yield from state.roll_out(candidate, tasks[: state.settings.revisit_tasks], "combine")
    trial.set_user_attr(DETAIL, f"scored {sum(scores.values()):.3g} of {len(scores)}")
    complete(trial, state, candidate)


def most_informative_revisit(state: SearchState) -> Revisit | None:
    """The best set, or it with one doubtful edit put in or left out, on one group. None if nothing is worth knowing.

    This is the knowledge gradient: the expected gain of choosing again, for each edit, once the results are in.
    """
    options = filter(None, [_for_score(state), _for_effort(state)])
    return max(options, key=lambda option: option.gain, default=None)


def _for_effort(state: SearchState) -> Revisit | None:
    """Of the two sets that a doubt is between, it runs the one with fewer rollouts, where that one has fewest."""
    beliefs, survivors, best, effort = state.beliefs(), state.survivors, state.best(), state.effort_model
    if not (effort and beliefs.savings):
        return None
    goal, options = survivors.goal(beliefs, best), []
    worth = survivors.worth(best, beliefs, goal)
    for name in (name for name in survivors.edits if name not in survivors.for_room):
        is_rival = survivors.edits[name].is_rewrite and name not in best
        other = (survivors.beside_a_rewrite(best) if is_rival else best) ^ {name}
        shift = goal.effort_price * effort.expected_shift(name, state.settings.revisit_tasks)
        margin = worth - survivors.worth(other, beliefs, goal)
        options.append((round(float(_expected_gain(np.array(margin), np.array(shift))), 12), other))
    for gain, other in sorted(options, key=lambda option: -option[0]):
        if gain >= state.settings.worth_knowing and survivors.can_build(other):
            tries = {edits: state.history.tries(survivors.build(edits)) for edits in (other, best)}
            edits = min(tries, key=lambda edits: sum(tries[edits]))
            by_group = np.bincount(state.clusters.group_of, tries[edits]) / np.bincount(state.clusters.group_of)
            for group in np.argsort(by_group, kind="stable").tolist():
                if _fresh_tasks(state, survivors.build(edits), group):
                    return Revisit(edits, group, gain)
    return None


def _for_score(state: SearchState) -> Revisit | None:
    best, model, settings = state.best(), state.effect_model, state.settings
    margins, slopes = _margins(state, best)
    if not slopes or (state.beliefs().savings and not state.beliefs().can_gain):
        return None
    deviations = np.array([model.deviation(edit, slope) for edit, slope in slopes.items()])
    ranked = np.argsort(-_expected_gain(margins, deviations).round(12), kind="stable")
    sets = [best, *(best ^ {list(slopes)[row]} for row in ranked[: settings.doubtful_edits])]
    # On every group, since an edit may be in doubt for the harm that it does elsewhere.
    options = list(product(sets, range(state.clusters.groups)))
    on_tasks = [(edits, state.clusters.members(group)) for edits, group in options]
    gains = _expected_gain(margins[:, None], model.expected_shifts(slopes, on_tasks, settings.revisit_tasks)).sum(0)
    busy = [state.clusters.group_of[each.tasks[0]] for each in state.scheduler.in_flight if each.tasks]
    urgency = gains * [settings.busy_revisit_share ** busy.count(group) for _, group in options]
    for row in np.argsort(-urgency.round(12), kind="stable"):
        edits, group = options[row]
        if gains[row] < settings.worth_knowing or (fitted := _fitted(state, edits, best)) is None:
            continue
        if _fresh_tasks(state, state.survivors.build(fitted), group):
            return Revisit(fitted, group, float(gains[row]))
    return None


def _fresh_tasks(state: SearchState, candidate: Candidate, group: int) -> set[int]:
    tasks = state.not_in_flight(candidate, state.history.worth_running(candidate))
    return set(tasks).intersection(state.clusters.members(group))


def _fitted(state: SearchState, edits: EditSet, best: EditSet) -> EditSet | None:
    survivors = state.survivors
    if not survivors.can_build(edits):
        edits = survivors.with_room(best, state.beliefs()) ^ (edits ^ best)
    return edits if survivors.can_build(edits) else None


def _margins(state: SearchState, best: EditSet) -> tuple[Vector, dict[str, Vector]]:
    """For each edit, by how much it earns or fails to earn its tokens, and the slope of each task's score with it."""
    beliefs, survivors = state.beliefs(), state.survivors
    open_to_choice = survivors.edits.keys() - (survivors.for_room - best)
    modelled = (edit for edit in state.effect_model.edits if edit in open_to_choice)
    names = [edit for edit in modelled if survivors.edits[edit].proposer != LAYOUT_PROPOSER]
    if not names:
        return np.zeros(0), {}
    is_in = np.array([name in best for name in names])
    effects = np.array([beliefs.effects[name] for name in names])
    tokens = np.array([survivors.added_tokens[name] for name in names])
    with_it = beliefs.probits(best) + effects * ~is_in[:, None]
    gains = (beliefs.score(with_it) - beliefs.score(with_it - effects)).mean(1) + [beliefs.offsets[n] for n in names]
    price = state.settings.token_price
    # In a full skill, an edit has to beat the weakest of those that are in.
    is_full = survivors.build(best).tokens > state.settings.full_skill * state.start.max_tokens
    if is_full and (is_charged := is_in & (tokens > 0)).any():
        price = max(price, (gains[is_charged] / tokens[is_charged]).min())
    return gains - price * tokens, dict(zip(names, beliefs.slope(with_it), strict=True))


def _expected_gain(margins: Vector, shifts: Vector) -> Vector:
    """The gain of choosing again, if each margin is about to move by a normal amount with that deviation."""
    distance = -np.abs(margins) / (shifts + 1e-12)
    return np.asarray(shifts * (distance * ndtr(distance) + density(distance)))
