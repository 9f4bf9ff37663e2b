"""The training rollouts so far, and which tasks they suggest trying next."""

from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import fmean
from typing import NamedTuple

import numpy as np

from skilltune.proposers.base import Case
from skilltune.sdk import Sdk
from skilltune.search.effect_model import EffectModel
from skilltune.skill import Candidate
from skilltune.store import Rollout
from skilltune.task_clusters import TaskClusters
from skilltune.tasks import Task
from skilltune.workspace import Objective

RELATED_TASKS = 6
LIKELY_TO_PASS = 0.2
TRIES_OF_A_NOISY_AGENT = 3  # of one task under one candidate
MOST_PROGRAMS = 300
PROGRAMS_KEPT = 1000


class Recorded(NamedTuple):
    task: int
    edits: frozenset[str]  # those that it has in effect been run under
    rollout: Rollout


class Evidence:
    def __init__(
        self,
        tasks: Sequence[Task],
        start: Candidate,
        measured: Sequence[Rollout],
        *,
        sdk: Sdk,
        objective: Objective,
        rng: np.random.Generator,
        is_noisy: bool,
    ) -> None:
        self.tasks = tasks
        self._most_tries = TRIES_OF_A_NOISY_AGENT if is_noisy else 1
        self.clusters = TaskClusters(tasks, {rollout.task: rollout for rollout in measured}, sdk)
        values = (objective.value(rollout.score or 0, rollout.usage.tokens, rollout.seconds) for rollout in measured)
        # With room for candidates that cost more than the start.
        self.credit = EffectModel(self.clusters, lowest=2 * min([0, *values]))
        self._objective = objective
        self._rng = rng
        self._index = {task.id: index for index, task in enumerate(tasks)}
        self._history: list[list[tuple[frozenset[str], Rollout]]] = [[] for _ in tasks]
        self._programs: dict[tuple[int, tuple[str, ...]], Recorded] = {}
        self._tries = [0] * len(tasks)
        self._run: set[int] = set()
        self.record(start, measured)

    def record(self, candidate: Candidate, rollouts: Iterable[Rollout]) -> dict[int, float]:
        """Returns the objective's value by task, leaving out faults."""
        edits = frozenset(edit.id for edit in candidate.edits)
        values = {}
        for rollout in rollouts:
            task = self._index[rollout.task]
            self._run.add(task)
            if rollout.score is not None:
                values[task] = self._objective.value(rollout.score, rollout.usage.tokens, rollout.seconds)
                self.credit.observe(task, edits, values[task])
                self._keep(Recorded(task, edits, rollout))
        return values

    def record_replays(self, replays: Iterable[Recorded]) -> None:
        """They repeat rollouts that the credit model has already counted."""
        for replay in replays:
            self._keep(replay)

    def _keep(self, recorded: Recorded) -> None:
        task, edits, rollout = recorded
        self._history[task].append((edits, rollout))
        self._tries[task] += 1
        # An overflow is the model's, and a replay cannot meet it.
        if rollout.code and rollout.status != "overflow":
            self._programs.pop((task, rollout.code), None)
            self._programs[task, rollout.code] = recorded
            if len(self._programs) > PROGRAMS_KEPT:
                del self._programs[next(iter(self._programs))]

    def forget(self, edits: set[str]) -> None:
        """The rollouts under these edits, which no candidate will have again."""
        self._history = [[past for past in of_task if edits.isdisjoint(past[0])] for of_task in self._history]

    def programs(self, candidate: Candidate) -> list[Recorded]:
        """The distinct code that the agent has written under any skill, newest first, each with its latest result."""
        usable = set(self.usable(candidate))
        return list(islice((each for each in reversed(self._programs.values()) if each.task in usable), MOST_PROGRAMS))

    def every_failure(self, candidate: Candidate) -> list[Case]:
        failed = (each for each in self.programs(candidate) if each.rollout.status != "passed")
        return [Case(task=self.tasks[each.task], rollout=each.rollout) for each in failed]

    def latest(self, candidate: Candidate) -> dict[int, tuple[frozenset[str], Rollout]]:
        """Each usable task's latest rollout with no edit that the candidate lacks, and the edits that it had."""
        edits = {edit.id for edit in candidate.edits}
        return {task: past for task in self.usable(candidate) for past in self._history[task] if past[0] <= edits}

    def cases(self, candidate: Candidate, group: int | None) -> tuple[list[Case], list[Case], list[Task]]:
        """Failed, passed and untried tasks."""
        latest = self.latest(candidate)
        tasks = [task for task in self.usable(candidate) if group in (None, self.clusters.group_of[task])]
        cases = [Case(task=self.tasks[task], rollout=latest[task][1]) for task in tasks if task in latest]
        return (
            [case for case in cases if case.rollout.status != "passed"],
            [case for case in cases if case.rollout.status == "passed"],
            [self.tasks[task] for task in tasks if task not in latest],
        )

    def failing_groups(self, candidate: Candidate) -> list[int]:
        failed = (task for task, (_, rollout) in self.latest(candidate).items() if rollout.status != "passed")
        return sorted({int(self.clusters.group_of[task]) for task in failed})

    def places_of(self, tasks: Iterable[str]) -> list[int]:
        return [self._index[task] for task in tasks if task in self._index]

    def related(self, candidate: Candidate, group: int) -> list[int]:
        """Where an edit for this group should show, those with the most to gain first."""
        near = set(self.clusters.nearest(group, at_least=RELATED_TASKS))
        tasks = [task for task in self.by_prospect(candidate) if task in near]
        return sorted(tasks, key=lambda task: self.clusters.group_of[task] != group)[:RELATED_TASKS]

    def at_risk(self, candidate: Candidate) -> list[int]:
        """Where harm would show: the tasks likeliest to pass, spread over the groups that have such tasks."""
        predicted = self.credit.beliefs().predict(edit.id for edit in candidate.edits)
        tasks = reversed(self.by_prospect(candidate))
        return self.clusters.across_groups([task for task in tasks if predicted[task] >= LIKELY_TO_PASS])

    def broad(self, candidate: Candidate) -> list[int]:
        """Every group in turn, the least tried tasks first."""
        shuffled = self._rng.permutation(self.worth_a_try(candidate)).tolist()
        return self.clusters.across_groups(sorted(shuffled, key=self._tries.__getitem__))

    def tries(self, candidate: Candidate) -> list[int]:
        """Of each task."""
        return [sum(r.candidate == candidate.id and r.phase != "replay" for _, r in past) for past in self._history]

    def worth_a_try(self, candidate: Candidate) -> list[int]:
        """The usable tasks that can still show something of it. At temperature 0, a second try would not."""
        tries = self.tries(candidate)
        return [task for task in self.usable(candidate) if tries[task] < self._most_tries]

    def latest_values(self, candidate: Candidate) -> dict[int, float]:
        """By the objective, for each task that it has been run on."""
        return {
            task: self._objective.value(rollout.score or 0, rollout.usage.tokens, rollout.seconds)
            for task, past in enumerate(self._history)
            for _, rollout in past
            if rollout.candidate == candidate.id
        }

    def mean_score(self, candidate: Candidate) -> float | None:
        """By the objective, over whichever tasks it happened to be run on."""
        own = [rollout for past in self._history for _, rollout in past if rollout.candidate == candidate.id]
        own = [rollout for rollout in own if rollout.phase != "replay"]
        return fmean(self._objective.value(r.score or 0, r.usage.tokens, r.seconds) for r in own) if own else None

    def never_run(self, candidate: Candidate) -> list[int]:
        return self.clusters.across_groups([task for task in self.usable(candidate) if task not in self._run])

    def usable(self, candidate: Candidate) -> list[int]:
        """An example gives away its own task, and may give away the others of its unit."""
        shown = {self.tasks[self._index[source]].unit for source in candidate.sources}
        return [index for index, task in enumerate(self.tasks) if task.unit not in shown]

    def by_prospect(self, candidate: Candidate) -> list[int]:
        """The likeliest to fail first."""
        predicted = self.credit.beliefs().predict(edit.id for edit in candidate.edits)
        # Jitter keeps the few hardest tasks from judging every edit.
        jittered = predicted + self._rng.normal(0, 0.15, len(predicted))
        return sorted(self.usable(candidate), key=lambda task: jittered[task])
