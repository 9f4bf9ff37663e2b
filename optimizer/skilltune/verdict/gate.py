"""The gate: a test on the validation tasks, in one round or several."""

from collections.abc import Sequence
from typing import NamedTuple

from skilltune.store import ALPHA, Comparison, Pair, Rollout
from skilltune.tasks import Task
from skilltune.verdict.comparison import compare
from skilltune.verdict.losses import plain_losses
from skilltune.verdict.pairs import Matchup, PairedRollouts
from skilltune.verdict.rule import SMALLEST_SAVING, passes_gate
from skilltune.verdict.sharing import moved_units, share_chance


class GateSettings(NamedTuple):
    """When a gate of several rounds may stop early."""

    first_look: float = 0.1  # of the chance of a false win, spent on stopping after one round
    hopeless_after: float = 30  # pairs with no gain and no saving
    # With a dozen sealed tasks more, a loss of 5 points stays unseen in so many pairs under one time in twenty.
    level_after: int = 48  # pairs in which no score moved, before a saving may end the gate


DEFAULT_GATE = GateSettings()


class Gate(NamedTuple):
    """What the gate found."""

    comparison: Comparison
    pairs: Sequence[Pair]  # which the sealed test reads together with its own
    looks: int  # the chances that it had to pass
    rollouts: Sequence[Rollout] = ()


def run_gate(matchup: Matchup, tasks: Sequence[Task], rounds: int = 1, settings: GateSettings = DEFAULT_GATE) -> Gate:
    """Compares the two in up to `rounds` rounds of a pair of rollouts on every task. More rounds take out more luck.

    It has two chances to pass, after the first round and after the last, and its p-values allow for both. A saving
    shows long before a small loss of score does, so one that passes at once must hold for `level_after` pairs. That,
    and giving up, can only lower the chance of a false win. Stopping when the second round repeats the first cannot
    raise it, since that does not depend on which side is which.
    """
    units = len({task.unit for task in tasks})
    first_look = settings.first_look if rounds > 1 and 2.0**-units <= settings.first_look * ALPHA else 0
    played, results, has_held = PairedRollouts(), None, True
    for number in range(1, rounds + 1):
        latest = matchup.play(tasks, "gate")
        result = compare(matchup, played := played.followed_by(latest))
        pairs = matchup.pairs(played)
        early = _at_look(matchup, result, pairs, first_look) if first_look and has_held else None
        has_held = passes_gate(early) and not moved_units(pairs)
        has_gained = bool(number == 1 and early and early.p_value <= early.needed)
        is_clear = has_gained or (has_held and len(played.tasks) >= settings.level_after)
        last_results, results = results, _results(matchup, latest)
        is_hopeless = len(played.tasks) >= settings.hopeless_after and _is_hopeless(result)
        if is_clear or is_hopeless or (number == 2 and results == last_results):
            break
    result = _at_look(matchup, result, pairs, first_look if is_clear else 1 - first_look)
    result = result.model_copy(update={"rounds": number, "losses": plain_losses(pairs)})
    return Gate(result, pairs, 2 if first_look else 1, [*played.later, *played.earlier])


def judge_round(matchup: Matchup, played: PairedRollouts) -> Comparison:
    """What a gate of one round makes of rollouts that have been run already."""
    pairs = matchup.pairs(played)
    return _at_look(matchup, compare(matchup, played), pairs, 1).model_copy(update={"losses": plain_losses(pairs)})


def _at_look(matchup: Matchup, result: Comparison, pairs: Sequence[Pair], look: float) -> Comparison:
    """The result as judged at a look that has this part of the chance of a false win."""
    shares = share_chance(pairs, matchup.objective, ALPHA, look)
    saving = {"p_value": shares.saving_p_value, "needed": shares.saving_needed}
    effort = result.effort and result.effort.model_copy(update=saving)
    return result.model_copy(update={"p_value": shares.p_value, "needed": shares.needed, "effort": effort})


def _is_hopeless(result: Comparison) -> bool:
    may_save = result.effort and not result.weighted and result.effort.size.saving >= SMALLEST_SAVING / 2
    return result.p_value >= 0.5 and not may_save


def _results(matchup: Matchup, played: PairedRollouts) -> list[tuple[float | None, float | None]]:
    """What the claims rest on: each rollout's score, and its effort where that is a goal."""
    rollouts, is_goal = (*played.earlier, *played.later), matchup.objective.is_default
    return [(each.score, each.effort.size if each.effort and is_goal else None) for each in rollouts]
