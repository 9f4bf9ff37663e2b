"""Cuts a start that is over the cap to fit, by measuring which sections the training tasks need.

The best cut so far is tried on the tasks that pass with the whole skill. For a task that it loses, the moved sections
are put back by halves until the one that it needs is found, and that one takes the place of others.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from skilltune.execution.base import Executor
from skilltune.rollout import Job
from skilltune.search.settings import DEFAULT_SEARCH, SearchSettings
from skilltune.skill import Candidate, Edit, SkillSections, Start
from skilltune.store import Cut, Rollout, SectionWorth
from skilltune.task_clusters import TaskClusters, word_overlap
from skilltune.tasks import Task

Matrix = NDArray[np.float64]

_PROPAGATION_ROUNDS = 12


class CutResult(NamedTuple):
    """A start that has been cut to fit, and what each of its sections was found to be worth."""

    trimmed_start: Candidate
    cut: Cut
    spare_moves: tuple[Edit, ...]  # each takes one more section out, the least useful first


def cut_by_words(start: Start, training: Sequence[Task]) -> Candidate:
    """The start itself if it fits; otherwise a cut that needs no rollouts, by the words that it shares with tasks."""
    if start.candidate.tokens <= start.max_tokens:
        return start.candidate
    ranker = _SectionRanker(start, training, DEFAULT_SEARCH)
    moved, _ = ranker.smallest_cut(np.zeros((0, len(ranker.outline.sections))))
    return ranker.outline.build(moved, how="by shared words alone")


def cut_to_cap(
    start: Start, training: Sequence[Task], executor: Executor, *, seed: int, settings: SearchSettings = DEFAULT_SEARCH
) -> CutResult:
    """Moves the sections that the tasks need least out of the skill, until it fits."""
    # A request that is scored on loading alone passes whatever is cut.
    training = [task for task in training if not task.is_request] or training
    ranker, budget = _SectionRanker(start, training, settings), _CutBudget(executor, settings, len(training))
    outline = ranker.outline
    order = TaskClusters(training, {}, start.sdk).across_groups(
        np.random.default_rng(seed).permutation(len(training)).tolist()
    )
    untried, whole = [training[task] for task in order[: settings.cut_tasks]], list[tuple[Task, Rollout]]()
    while batch := untried[len(whole) :][: budget.left(settings.cut_whole_share)]:
        whole += zip(batch, budget.roll_out([Job(start.candidate, task) for task in batch]), strict=True)
    passing = [(task, rollout) for task, rollout in whole if rollout.score]
    left_out = Counter[int]()
    beliefs = (
        _measure_needs(ranker, passing, budget, len(passing) / len(whole), left_out)
        if passing
        else np.zeros((0, len(outline.sections)))
    )
    moved, spare = ranker.smallest_cut(beliefs)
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
    return CutResult(
        trimmed_start,
        Cut(rollouts=budget.spent, tried=len(whole), passed=len(passing), sections=sections),
        tuple(filter(None, (outline.moving(section, trimmed_start) for section in spare))),
    )


class _SectionRanker:
    """Ranks the sections and picks those to move. `beliefs` has the chance that each task needs each section."""

    def __init__(self, start: Start, training: Sequence[Task], settings: SearchSettings) -> None:
        self.outline, self.settings = SkillSections(start), settings
        self._by_words = self.overlap([f"{task.prompt} {task.solution or ''}" for task in training]).mean(0)

    def overlap(self, texts: Sequence[str]) -> Matrix:
        """Each text's likely need of each section: half by shared words, and half spread with more on the first."""
        sections = self.outline.sections
        shared = word_overlap(texts, [section.text for section in sections]) ** 2 + 1e-9
        spread = np.linspace(2, 1, len(sections))
        return np.asarray(shared / shared.sum(1, keepdims=True) / 2 + spread / spread.sum() / 2)

    def best_cut(self, beliefs: Matrix) -> frozenset[int]:
        ranking, needed = self._rank(beliefs)
        return self.outline.fit(ranking, needed=needed, fill=self.settings.cut_fill)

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
        needed = set(np.flatnonzero(beliefs.max(0, initial=0) >= self.settings.needed_chance).tolist())
        # Short sections are favoured, but less than in proportion, or the skill would be left with scraps.
        return sorted(range(len(tokens)), key=lambda s: (s not in needed, -worth[s] / (tokens[s] + 50))), needed


class _CutBudget:
    """Pays for the cut's rollouts, and leaves the search its share."""

    def __init__(self, executor: Executor, settings: SearchSettings, tasks: int) -> None:
        self._executor, self._settings = executor, settings
        self._for_measuring = settings.tasks_to_measure(tasks, 0)
        self.spent = 0

    def left(self, share: float = 1) -> int:
        """The size of the next batch. It is asked anew, since a rollout's cost shows only as they are made."""
        left = self._executor.remaining().rollouts
        own = share * self._settings.cut_share * (left + self.spent) - self.spent
        return int(max(0, min(own, left - self._for_measuring, self._settings.cut_batch)))

    def roll_out(self, jobs: Sequence[Job]) -> list[Rollout]:
        self.spent += len(jobs)
        return self._executor.evaluate(jobs, "weigh")


class _SectionNeeds:
    """Beliefs about which sections each task cannot do without.

    This is noisy group testing: a task that passed with the whole skill is likely to pass again unless a section that
    it needs is left out. The beliefs come from belief propagation. A rollout counts for like tasks too.
    """

    def __init__(self, overlap: Matrix, between_tasks: Matrix, pass_rate: float, settings: SearchSettings) -> None:
        """`overlap` has a row a task and a column a section, each row summing to one."""
        self._prior = logit(np.minimum(settings.sections_needed * overlap, 0.5))
        # The fewer tasks the whole skill passes, the more of those that did were lucky.
        self._with_them = 0.55 + 0.4 * pass_rate
        self._without_one = settings.pass_without_section
        self._relevance = np.maximum(settings.same_needs * between_tasks**2, np.eye(len(overlap)))
        self._tasks: list[int] = []
        self._absent: list[NDArray[np.bool_]] = []
        self._passed: list[bool] = []

    def observe(self, task: int, moved: Collection[int], passed: bool) -> None:
        self._tasks.append(task)
        self._absent.append(np.isin(np.arange(self._prior.shape[1]), list(moved)))
        self._passed.append(passed)

    def beliefs(self) -> Matrix:
        """For each task and section, the chance that the task needs it."""
        return np.array([expit(self._log_odds(task)) for task in range(len(self._prior))])

    def _log_odds(self, task: int) -> Matrix:
        relevance = self._relevance[task, self._tasks]
        if not (heard := relevance > 0.05).any():
            return np.asarray(self._prior[task])
        absent, passed, relevance = np.array(self._absent)[heard], np.array(self._passed)[heard], relevance[heard]
        if_met, if_not = (
            (relevance * np.where(passed, chance, 1 - chance) + (1 - relevance) / 2)[:, None]
            for chance in (self._with_them, self._without_one)
        )
        votes = np.zeros(absent.shape)  # of each rollout on each section
        for _ in range(_PROPAGATION_ROUNDS):
            idle = -np.logaddexp(0, self._prior[task] + votes.sum(0) - votes) * absent
            others_idle = np.exp(idle.sum(1, keepdims=True) - idle)
            votes = (votes + absent * np.log(if_not / (others_idle * if_met + (1 - others_idle) * if_not))) / 2
        return np.asarray(self._prior[task] + votes.sum(0))


def _measure_needs(
    ranker: _SectionRanker,
    passing: Sequence[tuple[Task, Rollout]],
    budget: _CutBudget,
    pass_rate: float,
    left_out: Counter[int],
) -> Matrix:
    """Runs cuts on the passing tasks until their needs are settled, and counts how often each section is left out."""
    outline, settings, tasks = ranker.outline, ranker.settings, [task for task, _ in passing]
    clusters = TaskClusters(tasks, {task.id: rollout for task, rollout in passing}, outline.start.sdk)
    working = [" ".join([task.prompt, task.solution or "", *rollout.code]) for task, rollout in passing]
    needs = _SectionNeeds(ranker.overlap(working), clusters.between_tasks, pass_rate, settings)
    tries = Counter[int]()
    while True:
        beliefs = needs.beliefs()
        moved = ranker.best_cut(beliefs)
        # A section that is known to be needed, and still finds no room, is not worth another rollout.
        beliefs_in_doubt = np.where(beliefs < settings.certain_chance, beliefs, 0)
        risk = [_chance_of_loss(belief, moved) for belief in beliefs_in_doubt]
        riskiest = np.argsort(risk)[::-1].tolist()
        unsettled = [t for t in riskiest if risk[t] >= settings.settled_risk and tries[t] < settings.cut_tries]
        # One task of a group at a time, so that the others can learn from it.
        groups = max(2, len({clusters.group_of[task] for task in unsettled}))
        chosen = clusters.across_groups(unsettled)[: min(groups, budget.left())]
        if not chosen:
            return beliefs
        cuts = [_most_informative_cut(outline, moved, beliefs[task]) for task in chosen]
        built = {cut: outline.build(cut) for cut in set(cuts)}
        rollouts = budget.roll_out([Job(built[cut], tasks[t]) for t, cut in zip(chosen, cuts, strict=True)])
        for task, cut, rollout in zip(chosen, cuts, rollouts, strict=True):
            tries[task] += 1
            if rollout.score is not None or rollout.was_declined:  # the whole skill was not refused on this task
                left_out.update(cut)
                needs.observe(task, cut, passed=(rollout.score or 0) >= 0.8 * (passing[task][1].score or 0))


def _most_informative_cut(outline: SkillSections, moved: frozenset[int], belief: Matrix) -> frozenset[int]:
    """Puts back the likeliest sections for as long as that brings the chance of a failure nearer to a half."""
    for section in sorted(moved, key=lambda section: -belief[section]):
        fewer = moved - set(outline.with_what_it_needs(section))
        if abs(_chance_of_loss(belief, fewer) - 0.5) > abs(_chance_of_loss(belief, moved) - 0.5) or not fewer:
            break
        moved = fewer
    return moved


def _chance_of_loss(belief: Matrix, moved: frozenset[int]) -> float:
    return float(1 - np.prod(1 - belief[list(moved)]))
