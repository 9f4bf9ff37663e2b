"""The gate: a test on the validation tasks, in one round or several."""

from collections.abc import Sequence
from typing import NamedTuple

from skilltune.store import ALPHA, Comparison, Pair, Rollout
from skilltune.tasks import Task
from skilltune.verdict.comparison import compare
from skilltune.verdict.losses import plain_losses
from skilltune.verdict.pairs import Matchup, PairedRollouts


class GateSettings(NamedTuple):
    """When a gate of several rounds may stop early."""

    first_look: float = 0.1  # of the chance of a false win, spent on stopping after one round
    hopeless_after: float = 30  # pairs with no gain


DEFAULT_GATE = GateSettings()


class Gate(NamedTuple):
    """What the gate found."""

    comparison: Comparison
    pairs: Sequence[Pair]  # which the sealed test reads together with its own
    looks: int  # the chances that it had to pass
    rollouts: Sequence[Rollout] = ()


def run_gate(matchup: Matchup, tasks: Sequence[Task], rounds: int = 1, settings: GateSettings = DEFAULT_GATE) -> Gate:
    """Compares the two in up to `rounds` rounds of a pair of rollouts on every task. More rounds take out more luck.

    It has two chances to pass, after the first round and after the last, and its p-value allows for both. Giving
    up can only lower the chance of a false win. Stopping when the second round repeats the first cannot raise it,
    since that does not depend on which side is which.
    """
    units = len({task.unit for task in tasks})
    first_look = settings.first_look if rounds > 1 and 2.0**-units <= settings.first_look * ALPHA else 0
    played, scores = PairedRollouts(), None
    for number in range(1, rounds + 1):
        latest = matchup.play(tasks, "gate")
        result = compare(matchup, played := played.followed_by(latest))
        is_clear = number == 1 and result.p_value <= first_look * ALPHA
        last_scores, scores = scores, [rollout.score for rollout in (*latest.earlier, *latest.later)]
        is_hopeless = len(played.tasks) >= settings.hopeless_after and result.p_value >= 0.5
        if is_clear or is_hopeless or (number == 2 and scores == last_scores):
            break
    pairs, p_value = matchup.pairs(played), min(1.0, result.p_value / (first_look if is_clear else 1 - first_look))
    result = result.model_copy(update={"rounds": number, "p_value": p_value, "losses": plain_losses(pairs)})
    return Gate(result, pairs, 2 if first_look else 1, [*played.later, *played.earlier])
