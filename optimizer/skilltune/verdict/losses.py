"""Finds the losses that a mean can hide: on one model, on one kind of task, or on the attempted tasks."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from skilltune.store import ALPHA, Loss, Pair
from skilltune.tasks import Task
from skilltune.verdict.comparison import p_of_loss
from skilltune.verdict.pairs import Matchup, by_task, grouped, score_shift
from skilltune.verdict.rule import PAIR_SLIVER, SLIVER
from skilltune.verdict.statistics import sign_flip_p_value

RECHECK_PAIRS = 12  # for one suspected loss
MOST_RECHECK_ROUNDS = 6
# Any change to a skill reshuffles a few results, even at temperature 0, so one lost task says nothing of its kind.
FEWEST_LOST = 2
LARGE_SHARE = 0.5  # of what the start scored

Rerun = Callable[[Collection[str]], list[Pair]]  # plays one more round of these tasks


class _Part(NamedTuple):
    on: Literal["all tasks", "kind", "attempted tasks"]
    pairs: list[Pair]
    alpha: float  # shared among the parts of its sort
    kind: str | None = None
    model: str | None = None

    def as_loss(self) -> Loss:
        moved = score_shift(self.pairs)
        return Loss(
            on=self.on, kind=self.kind, model=self.model, tasks=moved.tasks, before=moved.before, after=moved.after
        )


def rerun_of(matchup: Matchup, tasks: Sequence[Task]) -> Rerun:
    return lambda wanted: matchup.pairs(matchup.play([task for task in tasks if task.id in wanted], "recheck"))


def plain_losses(pairs: Sequence[Pair]) -> tuple[Loss, ...]:
    """The losses that these pairs show beyond chance by themselves."""
    return tuple(part.as_loss() for part in _fallen(pairs) if p_of_loss(part.pairs) <= part.alpha)


def find_losses(pairs: Sequence[Pair], rerun: Rerun) -> tuple[Loss, ...]:
    """The plain losses, or else the first large one that is still there when its tasks are run again."""
    if losses := plain_losses(pairs):
        return losses
    for part in sorted(filter(_is_suspect, _fallen(pairs)), key=lambda part: p_of_loss(part.pairs)):
        if _stays_lost(part, rerun):
            return (part.as_loss(),)
    return ()


def stay_broken(pairs: Sequence[Pair], rerun: Rerun) -> list[str]:
    """The tasks that got worse on some model, and do so every time that they are run again.

    Luck alone breaks a pass-or-fail task at most one time in four, and any other one time in two. There are rounds
    enough that it leaves any of them broken at most one time in twenty.
    """

    def broken_in(some: Sequence[Pair]) -> set[tuple[str, str]]:
        return {(pair.task, pair.model) for pair in some if round(pair.change, 9) < 0}

    broken = broken_in(pairs)
    one_in = 4 if all({pair.before, pair.after} <= {0, 1} for pair in pairs) else 2
    for _ in range(math.ceil(math.log(max(1, len(broken)) / ALPHA, one_in))):
        if broken:
            broken &= broken_in(rerun({task for task, _ in broken}))
    still = {task for task, _ in broken}
    return list(dict.fromkeys(pair.task for pair in pairs if pair.task in still))


def _fallen(pairs: Sequence[Pair]) -> Iterator[_Part]:
    """The parts whose score fell, unless by a sliver, both on the whole and in every pair."""
    for part in _parts(pairs):
        allowed = SLIVER if all(pair.change >= -PAIR_SLIVER for pair in part.pairs) else 0
        if score_shift(part.pairs).change < -allowed:
            yield part


def _parts(pairs: Sequence[Pair]) -> Iterator[_Part]:
    yield from _parts_by_task(list(pairs), ALPHA)
    if len(models := grouped(pairs, lambda pair: pair.model)) > 1:
        for model, own in models.items():
            yield from (part._replace(model=model) for part in _parts_by_task(own, ALPHA / len(models)))


def _parts_by_task(pairs: list[Pair], alpha: float) -> Iterator[_Part]:
    yield _Part("all tasks", pairs, alpha)
    if 0 < len(attempted := [pair for pair in pairs if not pair.is_request]) < len(pairs):
        yield _Part("attempted tasks", attempted, alpha)
    seen = [pairs, attempted]
    # Ids may name where a task came from, and not what it asks, so the clusters are examined too.
    for kinds in (grouped(pairs, lambda pair: pair.kind), grouped(pairs, lambda pair: pair.cluster)):
        yield from (_Part("kind", own, alpha / len(kinds), kind) for kind, own in kinds.items() if own not in seen)
        seen += kinds.values()


def _is_suspect(part: _Part) -> bool:
    """Whether a fall deserves more rollouts. Any on the attempted tasks does: requests then carry all of the gain."""
    moved = score_shift(part.pairs)
    is_large = moved.worse - moved.better >= FEWEST_LOST and moved.after <= (1 - LARGE_SHARE) * moved.before
    return is_large or part.on == "attempted tasks" or p_of_loss(part.pairs) <= ALPHA


def _stays_lost(part: _Part, rerun: Rerun) -> bool:
    """Runs the part's moved tasks again. Only the fresh pairs count, since the part was picked for its bad ones."""
    first = {task.task: round(task.change, 9) for task in by_task(part.pairs)}
    moved, models = [task for task in first if first[task]], {pair.model for pair in part.pairs}
    # Spread over the moved tasks, whose order says nothing of their results.
    moved = moved[:: math.ceil(len(moved) / RECHECK_PAIRS)]
    fresh: list[Pair] = []
    for played in range(0, min(RECHECK_PAIRS, MOST_RECHECK_ROUNDS * len(moved)), len(moved)):
        fresh += by_task(pair for pair in rerun(moved[: RECHECK_PAIRS - played]) if pair.model in models)
        if len(fresh) >= RECHECK_PAIRS / 2 and sum(pair.change for pair in fresh) >= 0:
            return False
    repeats = bool(fresh) and all(round(pair.change, 9) == first[pair.task] for pair in fresh)
    return repeats or sign_flip_p_value([-pair.change for pair in fresh]) <= ALPHA
