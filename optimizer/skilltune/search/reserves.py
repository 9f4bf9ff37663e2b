"""Keeps rollouts from the proposals, for the steps that come after them."""

from typing import NamedTuple

from skilltune.search.harms import rollouts_for_harms
from skilltune.search.state import SearchState
from skilltune.verdict.losses import RECHECK_PAIRS


class Reserves(NamedTuple):
    """What each later step is to get. The gate's first round and the sealed test are set aside by the executor."""

    whole_sets: float  # rollouts, which the proposals may have for as long as no edit has survived
    harms: int
    lost_tasks: int  # for running those that the gate lost again
    gate_rounds: int


def set_aside(state: SearchState) -> Reserves:
    """Shares out what is left after measuring. All but the whole sets' share is added to `state.reserved`."""
    problem, settings, gate_rounds = state.problem, state.settings, 1

    def reserve(most: int, share: float) -> int:
        kept = int(min(most, share * max(0, state.rollouts_left())))
        state.reserved += kept
        return kept

    lost_tasks = reserve(2 * RECHECK_PAIRS if problem.is_gated else 0, settings.lost_tasks_share)
    if state.is_frugal:  # a large edit is screened on every group, and a large saving needs no second round
        return Reserves(0, 0, lost_tasks, 1)
    if a_round := problem.gate_round:
        measured, left = sum(each.score is not None for each in state.measured), state.executor.remaining()
        gate_rounds = settings.gate_rounds(measured, left.rollouts - state.reserved, left.proposals, a_round=a_round)
        state.reserved += (gate_rounds - 1) * a_round
    harms = reserve(rollouts_for_harms(state), settings.harm_share)
    whole_sets = min(settings.whole_set_share * state.rollouts_left(), settings.whole_set_rollouts)
    return Reserves(whole_sets, harms, lost_tasks, gate_rounds)


def affordable_gate_rounds(state: SearchState, reserves: Reserves) -> int:
    """How many of the gate's rounds can still be paid for, once the search is over."""
    if reserves.gate_rounds == 1:
        return 1
    left = state.executor.remaining()
    # Other limits than rollouts are reckoned with a margin, so a little less than was kept will do.
    kept = min(max(0, left.rollouts) * (1 if left.limit == "rollouts" else 1.2), state.reserved)
    return min(reserves.gate_rounds, 1 + int(max(0, kept - reserves.lost_tasks) // state.problem.gate_round))
