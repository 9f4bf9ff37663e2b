"""The start against a challenger on held-out tasks: fresh, paired, interleaved rollouts."""

import random
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from skilltune.errors import SkilltuneError
from skilltune.evaluation import Evaluator, Job
from skilltune.search.statistics import difference_interval, sign_flip_p_value
from skilltune.skill import Candidate
from skilltune.store import Comparison, Phase, Rollout
from skilltune.tasks import Task
from skilltune.workspace import Objective


def compare(
    evaluator: Evaluator,
    start: Candidate,
    challenger: Candidate,
    tasks: Sequence[Task],
    *,
    phase: Phase,
    objective: Objective,
    rng: random.Random,
) -> Comparison:
    return judge(tasks, *roll_out_in_pairs(evaluator, start, challenger, tasks, phase, rng), objective)


def roll_out_in_pairs(
    evaluator: Evaluator,
    start: Candidate,
    challenger: Candidate,
    tasks: Sequence[Task],
    phase: Phase,
    rng: random.Random,
) -> tuple[list[Rollout], list[Rollout]]:
    """Each side's rollouts, in the order of the tasks."""
    # The order within a pair is random too, so that a drifting provider or a warm cache favours neither.
    jobs = [Job(side, task) for task in rng.sample(tasks, len(tasks)) for side in rng.sample([start, challenger], 2)]
    rollouts = {(rollout.candidate, rollout.task): rollout for rollout in evaluator.evaluate(jobs, phase)}
    return [rollouts[start.id, task.id] for task in tasks], [rollouts[challenger.id, task.id] for task in tasks]


def judge(
    tasks: Sequence[Task], earlier: Sequence[Rollout], later: Sequence[Rollout], objective: Objective
) -> Comparison:
    scores: list[tuple[float, float]] = []
    score_gains: dict[str, list[float]] = defaultdict(list)
    objective_gains: dict[str, list[float]] = defaultdict(list)
    for task, before, after in zip(tasks, earlier, later, strict=True):
        if before.score is None or after.score is None:
            continue
        scores.append((before.score, after.score))
        score_gains[task.unit].append(after.score - before.score)
        objective_gains[task.unit].append(
            objective.value(after.score, after.usage.tokens, after.seconds)
            - objective.value(before.score, before.usage.tokens, before.seconds)
        )
    if not scores:
        raise SkilltuneError(f"every pair of rollouts in the {earlier[0].phase} met a fault")
    low, high = difference_interval(list(score_gains.values()))
    return Comparison(
        tasks=len(scores),
        before=fmean(before for before, _ in scores),
        after=fmean(after for _, after in scores),
        low=low,
        high=high,
        p_value=sign_flip_p_value([fmean(gains) for gains in objective_gains.values()]),
        better=sum(after > before for before, after in scores),
        worse=sum(after < before for before, after in scores),
        dropped=len(tasks) - len(scores),
    )
