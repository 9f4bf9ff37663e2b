"""Which rollouts are likeliest to change the best set for the better, once the edits have been screened."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from skilltune.search.effect_model import Vector, density
from skilltune.search.pool import KNOBS, RENT_PER_TOKEN, EditSet
from skilltune.search.state import State

REVISIT_TASKS = 6
MOST_DOUBTFUL = 6
LEFT_BY_A_REVISIT = 0.5  # of what a group can teach, while a revisit of it is under way
WORTH_KNOWING = 0.0001  # in score
_FULL = 0.925  # of the cap


class Probe(NamedTuple):
    edits: EditSet
    tasks: list[int]


def most_telling(state: State) -> Probe | None:
    """The best set, or it with one doubtful edit put in or left out, on one group. None if nothing is worth knowing.

    This is the knowledge gradient: the expected gain of choosing again, for each edit, once the results are in.
    """
    best, evidence, pool = state.best(), state.evidence, state.pool
    margins, slopes = _stakes(state, best)
    if not slopes:
        return None
    doubts = np.array([state.credit.doubt(edit, slope) for edit, slope in slopes.items()])
    ranked = np.argsort(-_expected_gain(margins, doubts).round(12), kind="stable")
    group_of = evidence.clusters.group_of
    # On every group, since an edit may be in doubt for the harm that it does elsewhere.
    sets = [best, *(best ^ {list(slopes)[row]} for row in ranked[:MOST_DOUBTFUL])]
    options = list(product(sets, range(state.groups)))
    probes = [(edits, np.flatnonzero(group_of == group).tolist()) for edits, group in options]
    gains = _expected_gain(margins[:, None], state.credit.lessons(slopes, probes, REVISIT_TASKS)).sum(0)
    under_way = [group_of[wait.tasks[0]] for wait in state.turns.waits if wait.tasks]
    urgency = gains * [LEFT_BY_A_REVISIT ** under_way.count(group) for _, group in options]
    for row in np.argsort(-urgency.round(12), kind="stable"):
        edits, members = probes[row]
        if gains[row] < WORTH_KNOWING or (edits := _fitted(state, edits, best)) is None:
            continue
        candidate = pool.build(edits)
        fresh = set(state.not_under_way(candidate, evidence.worth_a_try(candidate))).intersection(members)
        if fresh:
            return Probe(edits, [task for task in evidence.by_prospect(candidate) if task in fresh][:REVISIT_TASKS])
    return None


def _fitted(state: State, edits: EditSet, best: EditSet) -> EditSet | None:
    pool = state.pool
    if not pool.can_build(edits):
        edits = pool.with_room(best, state.credit.beliefs()) ^ (edits ^ best)
    return edits if pool.can_build(edits) else None


def _stakes(state: State, best: EditSet) -> tuple[Vector, dict[str, Vector]]:
    """For each edit, by how much it earns or fails to earn its tokens, and the slope of each task's score with it."""
    beliefs, pool = state.credit.beliefs(), state.pool
    open_to_choice = pool.edits.keys() - (pool.for_room - best)
    names = [edit for edit in state.credit.edits if edit in open_to_choice and pool.edits[edit].proposer != KNOBS]
    if not names:
        return np.zeros(0), {}
    is_in = np.array([name in best for name in names])
    effects, tokens = (
        np.array([beliefs.effects[name] for name in names]),
        np.array([pool.added_tokens[n] for n in names]),
    )
    with_it = beliefs.probits(best) + effects * ~is_in[:, None]
    gains = (beliefs.score(with_it) - beliefs.score(with_it - effects)).mean(1) + [beliefs.offsets[n] for n in names]
    price = RENT_PER_TOKEN
    # In a full skill, an edit has to beat the weakest of those that are in.
    if pool.build(best).tokens > _FULL * state.start.max_tokens and (is_charged := is_in & (tokens > 0)).any():
        price = max(price, (gains[is_charged] / tokens[is_charged]).min())
    return gains - price * tokens, dict(zip(names, beliefs.slope(with_it), strict=True))


def _expected_gain(margins: Vector, moves: Vector) -> Vector:
    """Of choosing again, if each margin is about to move by a normal amount with that deviation."""
    distance = -np.abs(margins) / (moves + 1e-12)
    return np.asarray(moves * (distance * ndtr(distance) + density(distance)))
