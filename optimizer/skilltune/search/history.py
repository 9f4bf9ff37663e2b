"""Keeps the training rollouts so far, and says which tasks they suggest running next."""

from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import fmean
from typing import NamedTuple

import numpy as np

from skilltune.proposers.base import Case
from skilltune.proposers.waste import lessons_across, wasted_share
from skilltune.search.effect_model import EffectModel
from skilltune.search.effort_model import EffortModel
from skilltune.search.settings import SearchSettings
from skilltune.skill import Candidate
from skilltune.store import Effort, Rollout, mean_effort
from skilltune.store.records import MOSTLY_RIGHT
from skilltune.task_clusters import TaskClusters
from skilltune.tasks import Task
from skilltune.workspace import Objective


class PastRollout(NamedTuple):
    """A rollout, with its task and the edits that it had."""

    task: int
    edits: frozenset[str]  # those that it has in effect been run under
    rollout: Rollout


class RolloutHistory:
    """The search's rollouts by task, and the effect model that learns from each.

    A score here is the objective's value, which may charge for tokens and time.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        clusters: TaskClusters,
        objective: Objective,
        measured: Sequence[Rollout],
        rng: np.random.Generator,
        settings: SearchSettings,
        *,
        is_noisy: bool,
    ) -> None:
        self.tasks, self._clusters, self._objective, self._rng, self._settings = (
            tasks,
            clusters,
            objective,
            rng,
            settings,
        )
        self._most_tries = settings.noisy_tries if is_noisy else 1
        efforts = [rollout.effort for rollout in measured if rollout.effort and objective.is_default]
        self.effort_model = EffortModel(clusters, settings, efforts) if efforts else None
        # With room for candidates that cost more than the start.
        lowest = 2 * min([0, *map(self._score, measured)])
        self.effect_model = EffectModel(clusters, settings, lowest=lowest, effort=self.effort_model)
        self._start_scores = {rollout.task: rollout.score for rollout in measured if rollout.score}
        self._start_ids = {rollout.candidate for rollout in measured}
        self._declined_anyway: set[int] = set()  # the tasks on which the start was refused
        self._index = {task.id: index for index, task in enumerate(tasks)}
        self._by_task: list[list[tuple[frozenset[str], Rollout]]] = [[] for _ in tasks]
        self._programs: dict[tuple[int, tuple[str, ...]], PastRollout] = {}
        self._tries = [0] * len(tasks)
        self._run: set[int] = set()

    def record(self, candidate: Candidate, rollouts: Iterable[Rollout]) -> dict[int, float]:
        """Learns from a candidate's rollouts, and gives their scores by task, leaving out faults.

        A refusal scores zero, as at the gate, unless the start met one on that task too.
        """
        edits = frozenset(edit.id for edit in candidate.edits)
        scores = {}
        for rollout in rollouts:
            task = self._index[rollout.task]
            self._run.add(task)
            if rollout.score is not None:
                scores[task] = self._score(rollout)
                self.effect_model.observe(task, edits, scores[task], self._earned_effort(rollout))
                self._keep(PastRollout(task, edits, rollout))
            elif rollout.was_declined and candidate.id in self._start_ids:
                self._declined_anyway.add(task)
            elif rollout.was_declined and task not in self._declined_anyway:
                scores[task] = 0.0
                self.effect_model.observe(task, edits, 0.0, None)
        return scores

    def _score(self, rollout: Rollout) -> float:
        return self._objective.value(rollout.score or 0, rollout.usage.tokens, rollout.seconds)

    def _earned_effort(self, rollout: Rollout) -> Effort | None:
        """None unless it did as well as the start, so that giving up or a wrong answer never looks like a saving."""
        needed, score = self._start_scores.get(rollout.task, 1) - self._settings.near_enough, rollout.score or 0
        is_attempt = not self.tasks[self._index[rollout.task]].is_request
        return rollout.effort if is_attempt and score >= max(MOSTLY_RIGHT, needed) else None

    def record_replays(self, replays: Iterable[PastRollout]) -> None:
        """Keeps them from the effect model, which has already counted the rollouts that they repeat."""
        for replay in replays:
            self._keep(replay)

    def _keep(self, past: PastRollout) -> None:
        task, edits, rollout = past
        self._by_task[task].append((edits, rollout))
        self._tries[task] += 1
        # An overflow is the model's, and a replay cannot meet it.
        if rollout.code and rollout.status != "overflow":
            self._programs.pop((task, rollout.code), None)
            self._programs[task, rollout.code] = past
            if len(self._programs) > self._settings.programs_kept:
                del self._programs[next(iter(self._programs))]

    def forget(self, edits: set[str]) -> None:
        """Drops the rollouts under these edits, which no candidate will have again."""
        self._by_task = [[past for past in of_task if edits.isdisjoint(past[0])] for of_task in self._by_task]

    def programs(self, candidate: Candidate) -> list[PastRollout]:
        """The distinct code that the agent has written under any skill, newest first, each with its latest result."""
        usable = set(self.usable(candidate))
        newest_first = (each for each in reversed(self._programs.values()) if each.task in usable)
        return list(islice(newest_first, self._settings.recent_programs))

    def every_failure(self, candidate: Candidate) -> list[Case]:
        failed = (each for each in self.programs(candidate) if each.rollout.status != "passed")
        return [Case(task=self.tasks[each.task], rollout=each.rollout) for each in failed]

    def latest(self, candidate: Candidate) -> dict[int, tuple[frozenset[str], Rollout]]:
        """Each usable task's latest rollout with no edit that the candidate lacks, and the edits that it had."""
        edits = {edit.id for edit in candidate.edits}
        return {task: past for task in self.usable(candidate) for past in self._by_task[task] if past[0] <= edits}

    def cases(self, candidate: Candidate, group: int | None) -> tuple[list[Case], list[Case], list[Task]]:
        """The failed, the passed and the untried tasks of one group, or of all."""
        latest = self.latest(candidate)
        tasks = [task for task in self.usable(candidate) if group in (None, self._clusters.group_of[task])]
        cases = [Case(task=self.tasks[task], rollout=latest[task][1]) for task in tasks if task in latest]
        return (
            [case for case in cases if case.rollout.status != "passed"],
            [case for case in cases if case.rollout.status == "passed"],
            [self.tasks[task] for task in tasks if task not in latest],
        )

    def every_case(self) -> list[Case]:
        """Every attempt under any edits, task by task and oldest first."""
        every = zip(self.tasks, self._by_task, strict=True)
        return [Case(task=task, rollout=r) for task, past in every for _, r in past if r.phase != "replay"]

    def waste(self, candidate: Candidate) -> dict[int, float]:
        """Where effort is a goal, the share of it that each task's latest pass wasted, if any, the largest first."""
        latest = self.latest(candidate) if self.effort_model else {}
        rollouts = {task: rollout for task, (_, rollout) in latest.items() if not self.tasks[task].is_request}
        lessons = dict(zip(rollouts, lessons_across(list(rollouts.values())), strict=True))
        shares = {task: wasted_share(rollouts[task], own) for task, own in lessons.items() if own}
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    def wasteful(self, candidate: Candidate, group: int | None) -> list[Case]:
        """Those passes, of one group or of all."""
        tasks = [task for task in self.waste(candidate) if group in (None, self._clusters.group_of[task])]
        latest = self.latest(candidate) if tasks else {}
        return [Case(task=self.tasks[task], rollout=latest[task][1]) for task in tasks]

    def groups_with_lessons(self, candidate: Candidate) -> list[int]:
        """Those with a failure or a wasteful pass, which is what a proposer can aim at."""
        wasteful = (int(self._clusters.group_of[task]) for task in self.waste(candidate))
        return sorted({*self.failing_groups(candidate), *wasteful})

    def failing_groups(self, candidate: Candidate) -> list[int]:
        failed = (task for task, (_, rollout) in self.latest(candidate).items() if rollout.status != "passed")
        return sorted({int(self._clusters.group_of[task]) for task in failed})

    def indexes_of(self, tasks: Iterable[str]) -> list[int]:
        return [self._index[task] for task in tasks if task in self._index]

    def related(self, candidate: Candidate, group: int) -> list[int]:
        """Where an edit for this group should show, those with the most to gain first."""
        count = self._settings.related_tasks
        near = set(self._clusters.nearest(group, at_least=count))
        tasks = [task for task in self.likeliest_to_fail(candidate) if task in near]
        return sorted(tasks, key=lambda task: self._clusters.group_of[task] != group)[:count]

    def at_risk(self, candidate: Candidate) -> list[int]:
        """Where harm would show: the tasks likeliest to pass, spread over the groups that have such tasks."""
        predicted = self.effect_model.beliefs().predict(edit.id for edit in candidate.edits)
        tasks = reversed(self.likeliest_to_fail(candidate))
        return self._clusters.across_groups([task for task in tasks if predicted[task] >= self._settings.at_risk_score])

    def least_tried(self, candidate: Candidate) -> list[int]:
        """The tasks that are worth running, from every group in turn, the least tried first."""
        shuffled = self._rng.permutation(self.worth_running(candidate)).tolist()
        return self._clusters.across_groups(sorted(shuffled, key=self._tries.__getitem__))

    def spread(self, candidate: Candidate) -> list[int]:
        """Tasks of every group in turn. Those that have been run come first, since their levels are known."""
        shuffled = self._rng.permutation(self.usable(candidate)).tolist()
        return self._clusters.across_groups(sorted(shuffled, key=lambda task: task not in self._run))

    def tries(self, candidate: Candidate) -> list[int]:
        """How often it has been run on each task."""
        return [sum(r.candidate == candidate.id and r.phase != "replay" for _, r in past) for past in self._by_task]

    def worth_running(self, candidate: Candidate) -> list[int]:
        """The usable tasks that can still show something of it. At temperature 0, a second try would not."""
        tries = self.tries(candidate)
        return [task for task in self.usable(candidate) if tries[task] < self._most_tries]

    def latest_scores(self, candidate: Candidate) -> dict[int, float]:
        """Its latest score on each task that it has been run on."""
        return {
            task: self._score(rollout)
            for task, past in enumerate(self._by_task)
            for _, rollout in past
            if rollout.candidate == candidate.id
        }

    def mean_score(self, candidate: Candidate) -> float | None:
        """Its mean score, over whichever tasks it happened to be run on."""
        return fmean(map(self._score, own)) if (own := self._rollouts_of(candidate)) else None

    def mean_effort(self, candidate: Candidate) -> Effort | None:
        return mean_effort(rollout.effort for rollout in self._rollouts_of(candidate))

    def _rollouts_of(self, candidate: Candidate) -> list[Rollout]:
        return [r for past in self._by_task for _, r in past if r.candidate == candidate.id and r.phase != "replay"]

    def never_run(self, candidate: Candidate) -> list[int]:
        return self._clusters.across_groups([task for task in self.usable(candidate) if task not in self._run])

    def may_hide_failures(self, candidate: Candidate) -> list[int]:
        """The tasks that were never run, or else those that may have passed by luck or under fewer edits."""
        if never_run := self.never_run(candidate):
            return never_run
        tries = self.tries(candidate)
        if self.failing_groups(candidate) or sum(tries) >= self._settings.convincing_passes:
            return []
        worth_running = set(self.worth_running(candidate))
        tasks = (task for task in self.likeliest_to_fail(candidate) if task in worth_running)
        return sorted(tasks, key=tries.__getitem__)[: self._settings.batch]

    def usable(self, candidate: Candidate) -> list[int]:
        """The tasks that can measure it. An example gives away its own task, and may give away its whole unit."""
        shown = {self.tasks[self._index[source]].unit for source in candidate.sources}
        return [index for index, task in enumerate(self.tasks) if task.unit not in shown]

    def likeliest_to_fail(self, candidate: Candidate) -> list[int]:
        """The usable tasks, by their expected scores with a little noise, the lowest first."""
        predicted = self.effect_model.beliefs().predict(edit.id for edit in candidate.edits)
        jittered = predicted + self._rng.normal(0, self._settings.task_jitter, len(predicted))
        return sorted(self.usable(candidate), key=lambda task: jittered[task])
