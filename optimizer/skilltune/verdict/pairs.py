"""The start against a challenger on the same tasks: fresh, paired, interleaved rollouts."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from skilltune.execution.base import Evaluator
from skilltune.rollout import Job
from skilltune.rollout.mean import mean_of, parts_of
from skilltune.skill import Candidate
from skilltune.store import NO_SKILL, Pair, Phase, Rollout, ScoreShift
from skilltune.tasks import Task
from skilltune.workspace import Objective


class Kinds(NamedTuple):
    """What sorts of task a suite has."""

    of: Mapping[str, str]  # by task, the name of its kind
    templates: int | None = None  # if the prompts are a few of them with other literals
    clusters: Mapping[str, str] = {}  # a second sorting to look for losses in, by likeness, where ids gave the first


class PairedRollouts(NamedTuple):
    """Each side's rollouts, in the order of the tasks. A task comes once for each round."""

    tasks: Sequence[Task] = ()
    earlier: Sequence[Rollout] = ()
    later: Sequence[Rollout] = ()

    @property
    def is_against_no_skill(self) -> bool:
        return self.earlier[0].candidate == NO_SKILL

    def followed_by(self, other: "PairedRollouts") -> "PairedRollouts":
        return PairedRollouts([*self.tasks, *other.tasks], [*self.earlier, *other.earlier], [*self.later, *other.later])


@dataclass(frozen=True)
class Matchup:
    """Two versions, and the terms on which they are compared."""

    evaluator: Evaluator
    start: Candidate  # or `without_skill` of the challenger
    challenger: Candidate
    kinds: Kinds
    objective: Objective
    rng: random.Random

    def play(self, tasks: Sequence[Task], phase: Phase) -> PairedRollouts:
        """Runs one round: a pair of rollouts on every task."""
        sides, rng = [self.start, self.challenger], self.rng
        # The order within a pair is random too, so that a drifting provider or a warm cache favours neither.
        jobs = [Job(side, task) for task in rng.sample(tasks, len(tasks)) for side in rng.sample(sides, 2)]
        rollouts = {(rollout.candidate, rollout.task): rollout for rollout in self.evaluator.evaluate(jobs, phase)}
        return PairedRollouts(tasks, *([rollouts[side.id, task.id] for task in tasks] for side in sides))

    def pairs(self, played: PairedRollouts) -> list[Pair]:
        """The scores in pairs, without tasks on which the start met a fault. The challenger may have caused its own."""
        return [
            self._pair(task, part, parts_of(after)[model])
            for task, before, after in zip(*played, strict=True)
            if before.score is not None
            for model, part in parts_of(before).items()
        ]

    def _pair(self, task: Task, before: Rollout, after: Rollout) -> Pair:
        first, second, value = before.score or 0.0, after.score or 0.0, self.objective.value
        costed = before if after.score is None else after  # a fault saves nothing
        return Pair(
            task=task.id,
            unit=task.unit,
            kind=self.kinds.of.get(task.id, ""),
            cluster=self.kinds.clusters.get(task.id) or self.kinds.of.get(task.id, ""),
            is_request=task.is_request,
            model=before.model,
            before=first,
            after=second,
            gain=value(second, costed.usage.tokens, costed.seconds) - value(first, before.usage.tokens, before.seconds),
            is_forfeit=after.score is None,
            effort_before=before.effort,
            effort_after=costed.effort,
        )


def with_faults_as(score: float, rollouts: Iterable[Rollout]) -> list[Rollout]:
    """Gives this score to each model's rollout that met a fault, for a best or a worst case."""

    def filled(part: Rollout) -> Rollout:
        return part.model_copy(update={"score": score}) if part.score is None else part

    return [mean_of([filled(part) for part in parts_of(rollout).values()]) for rollout in rollouts]


def grouped(pairs: Iterable[Pair], key: Callable[[Pair], str]) -> dict[str, list[Pair]]:
    groups = defaultdict(list)
    for pair in pairs:
        groups[key(pair)].append(pair)
    return dict(groups)


def by_task(pairs: Iterable[Pair]) -> list[Pair]:
    """One pair for each task, with its means over the rounds and the models."""
    return [
        own[0].model_copy(update={name: fmean(getattr(p, name) for p in own) for name in ("before", "after", "gain")})
        for own in grouped(pairs, lambda pair: pair.task).values()
    ]


def score_shift(pairs: Iterable[Pair]) -> ScoreShift:
    tasks = by_task(pairs)
    changes = [round(task.change, 9) for task in tasks]
    return ScoreShift(
        tasks=len(tasks),
        before=fmean(task.before for task in tasks),
        after=fmean(task.after for task in tasks),
        better=sum(change > 0 for change in changes),
        worse=sum(change < 0 for change in changes),
    )
