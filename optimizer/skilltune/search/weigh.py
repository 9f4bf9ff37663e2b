"""Cuts a start that is over the cap to fit, by measuring which sections the training tasks need.

The best cut so far is tried on the tasks that pass with the whole skill. For a task that it loses, the moved sections
are put back by halves until the one that it needs is found, and that one takes the place of others.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skilltune.execution.base import Executor
from skilltune.rollout.rollout import Job
from skilltune.search.needs import Matrix, Needs
from skilltune.search.state import tasks_to_measure
from skilltune.skill import Candidate, Edit, SkillSections, Start
from skilltune.store import Cut, Rollout, SectionWorth
from skilltune.task_clusters import TaskClusters, word_overlap
from skilltune.tasks import Task

WEIGH_SHARE = 0.5  # of the search's rollouts, at most
WHOLE_SHARE = 0.25  # of those, for finding the tasks that pass with the whole skill
MOST_TASKS = 60
BATCH = 8
MOST_PROBES = 10  # of one task
# Of the cap, by sections that no task was seen to need, in the cuts that are tried. What is found to be of no use
# between that and the cap stays in the skill until an edit needs its room.
FILL = 0.85

SETTLED = 0.12  # a task less likely than this to need a moved section is left alone
NEEDED = 0.3
CERTAIN = 0.75


class Weighed(NamedTuple):
    trimmed_start: Candidate
    cut: Cut
    moves: tuple[Edit, ...]  # each takes one more section out of the floor, the least useful first


def cut_by_words(start: Start, training: Sequence[Task]) -> Candidate:
    """The start itself if it fits; otherwise the cut that weighing sets out from."""
    if start.candidate.tokens <= start.max_tokens:
        return start.candidate
    scales = _Scales(start, training)
    moved, _ = scales.smallest_cut(np.zeros((0, len(scales.outline.sections))))
    return scales.outline.build(moved, how="by shared words alone")


def weigh(start: Start, training: Sequence[Task], *, executor: Executor, seed: int) -> Weighed:
    scales, purse = _Scales(start, training), _Purse(executor, kept_back=tasks_to_measure(len(training), 0))
    outline = scales.outline
    order = TaskClusters(training, {}, start.sdk).across_groups(
        np.random.default_rng(seed).permutation(len(training)).tolist()
    )
    untried, whole = [training[task] for task in order[:MOST_TASKS]], list[tuple[Task, Rollout]]()
    while batch := untried[len(whole) :][: min(BATCH, purse.left(WHOLE_SHARE))]:
        whole += zip(batch, purse.roll_out([Job(start.candidate, task) for task in batch]), strict=True)
    passing = [(task, rollout) for task, rollout in whole if rollout.score]
    left_out = Counter[int]()
    beliefs = (
        _probe(scales, passing, purse, len(passing) / len(whole), left_out)
        if passing
        else np.zeros((0, len(outline.sections)))
    )
    moved, spare = scales.smallest_cut(beliefs)
    file_of = {place: path for path, places in outline.files(moved).items() for place in places}
    worth = np.array([rollout.score for _, rollout in passing]) @ beliefs / max(1, len(whole))
    sections = tuple(
        SectionWorth(
            title=s.title,
            tokens=s.tokens,
            worth=worth[n],
            left_out=left_out[n],
            kept=n not in moved,
            moved_to=file_of.get(n),
        )
        for n, s in enumerate(outline.sections)
    )
    trimmed_start = outline.build(moved, how="by measured worth" if left_out else "by shared words alone")
    return Weighed(
        trimmed_start,
        Cut(rollouts=purse.spent, tried=len(whole), passed=len(passing), sections=sections),
        tuple(filter(None, (outline.moving(section, trimmed_start) for section in spare))),
    )


class _Scales:
    def __init__(self, start: Start, training: Sequence[Task]) -> None:
        self.outline = SkillSections(start)
        self._by_words = self.overlap([f"{task.prompt} {task.solution or ''}" for task in training]).mean(0)

    def overlap(self, texts: Sequence[str]) -> Matrix:
        """Half by shared words. The other half is spread over all sections, with more for those that come first."""
        sections = self.outline.sections
        shared = word_overlap(texts, [section.text for section in sections]) ** 2 + 1e-9
        spread = np.linspace(2, 1, len(sections))
        return np.asarray(shared / shared.sum(1, keepdims=True) / 2 + spread / spread.sum() / 2)

    def best_cut(self, beliefs: Matrix) -> frozenset[int]:
        ranking, needed = self._rank(beliefs)
        return self.outline.fit(ranking, needed=needed, fill=FILL)

    def smallest_cut(self, beliefs: Matrix) -> tuple[frozenset[int], list[int]]:
        """The best cut with all put back that the cap can hold; and those sections, the least useful first."""
        ranking, tried = self._rank(beliefs)[0], self.best_cut(beliefs)
        moved = self.outline.put_back(tried, ranking)
        return moved, [section for section in reversed(ranking) if section in tried - moved]

    def _rank(self, beliefs: Matrix) -> tuple[list[int], set[int]]:
        """The sections, the most useful first; and those that a task is likely to need."""
        tokens = np.array([section.tokens for section in self.outline.sections])
        # The words count as two tasks, for those that were not tried or did not pass.
        worth = beliefs.sum(0) + 2 * self._by_words
        needed = set(np.flatnonzero(beliefs.max(0, initial=0) >= NEEDED).tolist())
        # Short sections are favoured, but less than in proportion, or the skill would be left with scraps.
        return sorted(range(len(tokens)), key=lambda s: (s not in needed, -worth[s] / (tokens[s] + 50))), needed


class _Purse:
    def __init__(self, executor: Executor, *, kept_back: int) -> None:
        self._executor = executor
        self._kept_back = kept_back
        self.spent = 0

    def left(self, share: float = 1) -> int:
        """Asked anew for each batch, since what a rollout costs in time or money shows only as they are made."""
        left = self._executor.remaining().rollouts
        return int(max(0, min(share * WEIGH_SHARE * (left + self.spent) - self.spent, left - self._kept_back, BATCH)))

    def roll_out(self, jobs: Sequence[Job]) -> list[Rollout]:
        self.spent += len(jobs)
        return self._executor.evaluate(jobs, "weigh")


def _probe(
    scales: _Scales, passing: Sequence[tuple[Task, Rollout]], purse: _Purse, pass_rate: float, left_out: Counter[int]
) -> Matrix:
    outline, tasks = scales.outline, [task for task, _ in passing]
    clusters = TaskClusters(tasks, {task.id: rollout for task, rollout in passing}, outline.start.sdk)
    working = [" ".join([task.prompt, task.solution or "", *rollout.code]) for task, rollout in passing]
    needs = Needs(scales.overlap(working), clusters.between_tasks, pass_rate=pass_rate)
    probed = Counter[int]()
    while True:
        beliefs = needs.beliefs()
        moved = scales.best_cut(beliefs)
        # A section that is known to be needed, and still finds no room, is not worth another rollout.
        beliefs_in_doubt = np.where(beliefs < CERTAIN, beliefs, 0)
        risk = [_chance_of_loss(belief, moved) for belief in beliefs_in_doubt]
        unsettled = [t for t in np.argsort(risk)[::-1].tolist() if risk[t] >= SETTLED and probed[t] < MOST_PROBES]
        # One task of a group at a time, so that the others can learn from it.
        groups = max(2, len({clusters.group_of[task] for task in unsettled}))
        chosen = clusters.across_groups(unsettled)[: min(groups, purse.left())]
        if not chosen:
            return beliefs
        probes = [_most_telling(outline, moved, beliefs[task]) for task in chosen]
        built = {probe: outline.build(probe) for probe in set(probes)}
        rollouts = purse.roll_out([Job(built[probe], tasks[t]) for t, probe in zip(chosen, probes, strict=True)])
        for task, probe, rollout in zip(chosen, probes, rollouts, strict=True):
            probed[task] += 1
            if rollout.score is not None:
                left_out.update(probe)
                needs.observe(task, probe, passed=rollout.score >= 0.8 * (passing[task][1].score or 0))


def _most_telling(outline: SkillSections, moved: frozenset[int], belief: Matrix) -> frozenset[int]:
    """Puts back the likeliest sections for as long as that brings the chance of a failure nearer to a half."""
    for section in sorted(moved, key=lambda section: -belief[section]):
        fewer = moved - set(outline.with_what_it_needs(section))
        if abs(_chance_of_loss(belief, fewer) - 0.5) > abs(_chance_of_loss(belief, moved) - 0.5) or not fewer:
            break
        moved = fewer
    return moved


def _chance_of_loss(belief: Matrix, moved: frozenset[int]) -> float:
    return float(1 - np.prod(1 - belief[list(moved)]))
