"""Keeps an edit if it beats the skill so far on the tasks most like the failure that it was made for."""

import numpy as np

from benchmarks.opponents.contest import Contest, total
from skilltune.skill import Candidate
from skilltune.task_clusters import TaskClusters

RELATED = 8
MARGIN = 2  # tasks


def greedy(contest: Contest) -> Candidate:
    best, tasks = contest.start.candidate, contest.training
    latest = dict(enumerate(contest.roll_out(best, tasks)))
    clusters = TaskClusters(tasks, {case.task.id: case.rollout for case in latest.values()}, contest.start.sdk)
    while contest.rollouts_left >= RELATED and contest.proposals_left >= 1:
        if not (failing := [task for task, case in latest.items() if case.rollout.status != "passed"]):
            break
        related = np.argsort(-clusters.between_tasks[contest.rng.choice(failing)], kind="stable")[:RELATED].tolist()
        before = [latest[task] for task in related]
        if child := contest.improve(best, before):
            after = contest.roll_out(child, [tasks[task] for task in related])
            if total(after) >= total(before) + MARGIN:
                best = child
                latest.update(zip(related, after, strict=True))
    return best
