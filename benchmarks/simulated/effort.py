"""A simulated world whose agent nearly always passes, and wastes effort in ways that edits can cure."""

import math
import random
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from benchmarks.simulated.landscapes import Landscape
from benchmarks.simulated.world import World, kind_of
from skilltune.models import Message
from skilltune.proposers.base import Brief
from skilltune.rollout import Job
from skilltune.skill import AddBlock, Candidate, Edit, ReplaceBody
from skilltune.store import Effort, Phase, Rollout
from skilltune.tasks import Split, Task

WASTES = 6  # the first two are met in every kind of task, and each of the others in half of the kinds
LEAST_TURNS, LEAST_TOKENS = 2, 3000  # of a usual task, with no waste and no skill
_SPLITS: tuple[Split, ...] = ("train", "val", "test")
_STUMBLE = tuple(
    Message(role=role, content=text)
    for role, text in (("assistant", "guess()"), ("user", "NameError: guess"), ("assistant", "work()"), ("user", "1"))
)


class Habits(NamedTuple):
    """How the agent and the proposers of a world with effort behave."""

    passes: float = 1.0  # the share of attempts, at the start
    waste: float = 0.35  # that each source adds to the logarithm of effort, on average
    noise: float = 0.25  # the scale of that logarithm's noise, which is Student's t with 3 degrees of freedom
    small_cures: float = 0.3  # the share of small edits that cure one source
    finds: float = 0.5  # the chance that a rewrite cures a source that the best skill does not
    keeps: float = 0.9  # and that it keeps a cure that the best skill has
    shortcuts: float = 0.15  # the share of all edits that halve the effort and fail 30% of the tasks
    counts_the_skill: bool = True
    has_researcher: bool = True


NOTHING_CHANGES = Habits(small_cures=0, finds=0, shortcuts=0, counts_the_skill=False)


class _Text(NamedTuple):
    cures: frozenset[int] = frozenset()
    is_shortcut: bool = False


class EffortWorld(World):
    """Its tasks are dealt evenly to the three splits. A failed attempt gives up early, so it is cheap."""

    def __init__(self, habits: Habits, seed: int, *, tasks: int = 36, rollouts: int = 130, proposals: int = 4) -> None:
        """`rollouts` are those of the whole run, with the sealed test's three for each of its tasks."""
        super().__init__(Landscape(tasks=tasks), seed, rollouts=rollouts - tasks, proposals=proposals)
        self.habits, rng = habits, random.Random(f"{seed} effort")
        self.tasks = [task.model_copy(update={"split": _SPLITS[3 * n // tasks]}) for n, task in enumerate(self.tasks)]
        kinds = self._kinds
        self._met_in = [rng.sample(kinds, len(kinds) // (1 if n < 2 else 2)) for n in range(WASTES)]
        self._costs = [habits.waste * rng.uniform(0.5, 1.5) for _ in range(WASTES)]
        self._length = {task.id: rng.lognormvariate(0, 0.5) for task in self.tasks}
        self._texts: dict[str, _Text] = {}
        self.proposers = [self, *([_Researcher(self)] if habits.has_researcher else [])]

    def true_score(self, candidate: Candidate, task: Task) -> float:
        return self.habits.passes * (0.7 if self.reading_of(candidate).is_shortcut else 1)

    def true_gain(self, candidate: Candidate) -> float:
        return self.true_score(candidate, self.tasks[0]) - self.habits.passes

    def true_saving(self, candidate: Candidate) -> float:
        """The share of the start's effort. A skill that loses score has saved nothing."""
        text = self.reading_of(candidate)
        return 0.0 if text.is_shortcut else self._saving(text, candidate.tokens)

    @property
    def achievable_saving(self) -> float:
        """With every source cured, at no cost in tokens."""
        return self._saving(_Text(frozenset(range(WASTES))), self.start.candidate.tokens)

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        rollouts, luck = [], self._luck
        for (candidate, task), rollout in zip(jobs, super().evaluate(jobs, phase), strict=True):
            text = self.reading_of(candidate)
            noise = self.habits.noise * luck.gauss(0, 1) / math.sqrt(luck.gammavariate(1.5, 2) / 3)
            factor = math.exp(max(-3, min(3, noise))) * (1 if rollout.score else 0.3)
            effort = self._effort(text, candidate.tokens, task, factor)
            transcript = _STUMBLE if self.wastes_in(task) - text.cures else _STUMBLE[2:]
            rollouts.append(rollout.model_copy(update={"effort": effort, "transcript": transcript}))
        return rollouts

    def propose(self, brief: Brief) -> Edit:
        """A small edit, for one of the attempts that it is shown."""
        rng, cases = self._muse, brief.failures or brief.wasteful
        uncured = sorted(self.wastes_in(rng.choice(cases).task) - self.reading_of(brief.candidate).cures)
        cures = [rng.choice(uncured)] if uncured and rng.random() < self.habits.small_cures else []
        text = self.write(brief, cures, rng.randint(30, 120))
        tasks = tuple(case.task.id for case in cases)
        return Edit(changes=(AddBlock(text=text),), proposer=self.name, reason="a note", failures=tasks)

    def rewrite(self, brief: Brief, proposer: str) -> Edit:
        rng, known = self._muse, self.reading_of(brief.candidate).cures
        cures = [n for n in range(WASTES) if rng.random() < (self.habits.keeps if n in known else self.habits.finds)]
        text = f"# Skill\n\n{self.write(brief, cures, rng.randint(400, 900))}\n"
        return Edit(changes=(ReplaceBody(text=text),), proposer=proposer, reason="a rewrite")

    def write(self, brief: Brief, cures: Sequence[int], words: int) -> str:
        self.briefs.append(brief)
        text = f"Advice {len(self.briefs)}:" + " word" * words
        self._texts[text] = _Text(frozenset(cures), self._muse.random() < self.habits.shortcuts)
        return text

    def reading_of(self, candidate: Candidate) -> _Text:
        texts = [self._texts.get(block.text, _Text()) for block in (candidate.blocks if candidate.skill else ())]
        return _Text(frozenset(n for text in texts for n in text.cures), any(text.is_shortcut for text in texts))

    def wastes_in(self, task: Task) -> set[int]:
        return {number for number, kinds in enumerate(self._met_in) if kind_of(task) in kinds}

    def _effort(self, text: _Text, skill_tokens: int, task: Task, factor: float = 1) -> Effort:
        waste = sum(self._costs[number] for number in sorted(self.wastes_in(task) - text.cures))
        factor *= self._length[task.id] * math.exp(waste) * (0.5 if text.is_shortcut else 1)
        tokens = LEAST_TOKENS * factor + skill_tokens * self.habits.counts_the_skill
        return Effort(turns=max(1, LEAST_TURNS * factor), tokens=tokens)

    def _saving(self, text: _Text, skill_tokens: int) -> float:
        before = (self._effort(_Text(), self.start.candidate.tokens, task).size for task in self.tasks)
        after = (self._effort(text, skill_tokens, task).size for task in self.tasks)
        return 1 - math.exp(fmean(math.log(new / old) for old, new in zip(before, after, strict=True)))


class _Researcher:
    """Rewrites the whole skill, building on the best so far."""

    name, prior_success_rate, is_thorough = "researcher", 0.5, True
    needs_failures = is_free = is_concurrent = False

    def __init__(self, world: EffortWorld) -> None:
        self._world = world

    def propose(self, brief: Brief) -> Edit:
        return self._world.rewrite(brief, self.name)
