"""The tasks, the agent, the proposer and the budget of one simulated run."""

import hashlib
import math
import random
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from statistics import fmean
from typing import NamedTuple

from benchmarks.simulated.landscapes import Idea, Landscape
from skilltune.execution.base import Remaining
from skilltune.proposers.base import Brief, Proposer
from skilltune.rollout import Job
from skilltune.sdk import Sdk
from skilltune.skill import AddBlock, Candidate, Change, DropBlock, Edit, Start
from skilltune.store import Phase, Rollout
from skilltune.tasks import Split, Task
from skilltune.verdict.kinds import find_kinds
from skilltune.verdict.pairs import Kinds

KINDS = (
    "parse dates",
    "merge tables",
    "upload files",
    "count words",
    "draw charts",
    "send mail",
    "sort rows",
    "zip logs",
)
FAILURES_READ = 3
# In every prompt, whatever its kind, so that likeness has to be told from noise.
_CHATTER = (  # noqa: SIM905
    "please quickly kindly now today again carefully first then also only simply our your these those small large old "
    "new weekly monthly customer sales team project office archive backup draft final report"
).split()
_DRIFT_PERIOD = 400  # rollouts
_TENTHS: dict[Split, int] = {"train": 4, "val": 3, "test": 3}


class _Advice(NamedTuple):
    idea: Idea
    kind: str
    victims: Sequence[str]
    read: Sequence[str]  # the ids of tasks


class _Skill(NamedTuple):
    """What a skill's text does, by kind."""

    failures_left: dict[str, float]
    passes_kept: dict[str, float]
    memorised: set[str]


class World:
    """A simulated agent, proposer and budget in one, whose true scores are known."""

    name = "simulated"
    prior_success_rate = 0.5
    needs_failures = True
    is_free = False
    is_concurrent = False
    is_thorough = False

    def __init__(self, landscape: Landscape, seed: int, *, rollouts: int = 600, proposals: int = 60) -> None:
        self.landscape, self.seed, self.rollouts, self.proposals = landscape, seed, rollouts, proposals
        self.jobs: list[Job] = []
        self.phases: Counter[Phase] = Counter()
        self.briefs: list[Brief] = []
        rng = random.Random(f"{seed} tasks")
        self._luck, self._muse = random.Random(f"{seed} agent"), random.Random(f"{seed} proposer")
        self._kinds = KINDS[: min(len(KINDS), max(2, landscape.tasks // 5))]
        self._curable = rng.sample(self._kinds, round(landscape.curable * len(self._kinds)))
        self._kind_level = {kind: rng.uniform(*landscape.levels) for kind in self._kinds}
        self._phase = rng.uniform(0, math.tau)
        self._level: dict[str, float] = {}
        self._advice: dict[str, _Advice] = {}
        self._skill = lru_cache(64)(self._read)
        self.tasks = _dealt([self._task(number, rng) for number in range(landscape.tasks)])
        source = "\n\n".join(["# Skill", *(self._start_block(number, rng) for number in range(landscape.start_blocks))])
        self.start = Start(skill_file="SKILL.md", source=f"{source}\n", sdk=Sdk(), max_tokens=landscape.max_tokens)
        self.proposers: list[Proposer] = [self, *(_Idle(self, n) for n in range(landscape.idle_proposers))]
        rng.shuffle(self.proposers)

    @cached_property
    def found_kinds(self) -> Kinds:
        return find_kinds(self.tasks, self.start.sdk)

    def split(self, name: Split) -> list[Task]:
        return [task for task in self.tasks if task.split == name]

    def true_gain(self, candidate: Candidate) -> float:
        """Over all the tasks that the suite could have held."""
        after, before = (self._skill(_texts(each)) for each in (candidate, self.start.candidate))
        return (1 - self.landscape.drift / 2) * fmean(
            _chance(after, kind, level) - _chance(before, kind, level) for kind, level in self._kind_level.items()
        )

    def true_score(self, candidate: Candidate, task: Task) -> float:
        skill, landscape = self._skill(_texts(candidate)), self.landscape
        chance = 1.0 if task.id in skill.memorised else _chance(skill, kind_of(task), self._level[task.unit])
        if landscape.scatter and candidate.edits:
            swing = min(landscape.scatter, chance, 9 * (1 - chance))
            chance += -swing if self._fixed("scatter", candidate.id, task.unit) < 0.1 else swing / 9
        return chance * (
            1 - landscape.drift * (1 + math.sin(self._phase + math.tau * len(self.jobs) / _DRIFT_PERIOD)) / 2
        )

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        rollouts = []
        self.phases[phase] += len(jobs)
        for candidate, task in jobs:
            self.jobs.append(Job(candidate, task))
            is_stuck = self._luck.random() < self.landscape.stickiness
            luck = self._fixed("luck", candidate.id, task.unit) if is_stuck else self._luck.random()
            passed = luck < self.true_score(candidate, task)
            rollouts.append(
                Rollout(
                    task=task.id,
                    candidate=candidate.id,
                    phase=phase,
                    status="passed" if passed else "failed",
                    score=passed,
                )
            )
        return rollouts

    def propose(self, brief: Brief) -> Edit:
        return self.advise(brief, self.name, self.landscape.ideas)

    def advise(self, brief: Brief, proposer: str, ideas: Sequence[Idea]) -> Edit:
        """For one of the failures that it reads. It remembers nothing, and drops blocks at random to keep the cap."""
        self.briefs.append(brief)
        rng, skill = self._muse, brief.candidate
        read = [case.task for case in rng.sample(brief.failures, min(FAILURES_READ, len(brief.failures)))]
        kind, words = kind_of(read[0]), rng.randint(60, 200)
        text = f"Advice {len(self.briefs)} on how to {kind}:" + " word" * words
        idea = rng.choices([*ideas, Idea(0)], [*(i.share for i in ideas), 1 - sum(i.share for i in ideas)])[0]
        others = [other for other in self._kinds if other != kind]
        self._advice[text] = _Advice(
            idea if kind in self._curable else idea._replace(cure=0.0),
            kind,
            rng.sample(others, min(idea.victims or len(others), len(others))),
            [task.id for task in read],
        )
        changes: list[Change] = [AddBlock(text=text)]
        excess = skill.tokens + words + 12 - self.start.max_tokens
        for block in sorted(rng.sample(skill.blocks[1:], len(skill.blocks) - 1), key=lambda b: b.text[0] == "A"):
            if excess > 0:
                changes.append(DropBlock(block=block.id))
                excess -= block.text.count(" ")
        return Edit(changes=tuple(changes), proposer=proposer, reason=kind, failures=tuple(task.id for task in read))

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        """A simulated edit has no answer to leak and no SDK to break."""

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        """A simulated skill has no SDK, so the same code gets the same score."""
        return [recorded for _, recorded in jobs]

    def remaining(self, proposals_made: int = 0) -> Remaining:
        rollouts = self.rollouts - 2 * len(self.split("val")) - len(self.jobs)
        return Remaining(rollouts, "rollouts", self.proposals - proposals_made)

    def _task(self, number: int, rng: random.Random) -> Task:
        unit = number // self.landscape.unit_size
        kind = self._kinds[unit % len(self._kinds)]
        words = [*rng.sample(_CHATTER, 5), *(kind.split() if self.landscape.shares_words else ())]
        group = f"unit {unit}" if self.landscape.unit_size > 1 else None
        task = Task(id=f"{kind}/{number}", prompt=f"{' '.join(words)}, case {number}.", expected=1, group=group)
        level = self._kind_level[kind]
        self._level.setdefault(task.unit, rng.betavariate(2 * level, 2 * (1 - level)))
        return task

    def _start_block(self, number: int, rng: random.Random) -> str:
        """One in four is of some use."""
        text = f"Section {number}:" + " word" * 100
        if number % 4 == 0:
            self._advice[text] = _Advice(Idea(0, cure=0.3), rng.choice(self._kinds), (), ())
        return text

    def _fixed(self, *key: str) -> float:
        return random.Random(f"{self.seed} {key}").random()

    def _read(self, texts: tuple[str, ...]) -> _Skill:
        words = sum(text.count(" ") for text in texts)
        kept = (1 - self.landscape.harm_of_100_tokens) ** (words / 100)
        skill = _Skill(dict.fromkeys(self._kinds, 1.0), dict.fromkeys(self._kinds, kept), set())
        advice = [self._advice[text] for text in texts if text in self._advice]
        halves = {(each.kind, each.idea.half): each.idea.cure for each in advice}
        for kind in self._kinds:
            skill.failures_left[kind] *= 1 - min(halves.get((kind, half), 0) for half in (1, 2))
        for idea, kind, victims, read in advice:
            skill.failures_left[kind] *= 1 if idea.half else 1 - idea.cure
            skill.passes_kept[kind] *= 1 - idea.harm
            skill.memorised.update(read if idea.memorises else ())
            for other in victims:
                skill.failures_left[other] *= 1 - idea.cure_elsewhere
                skill.passes_kept[other] *= 1 - idea.harm_elsewhere
        return skill


class _Idle:
    """Promises as much as the proposer with the ideas."""

    prior_success_rate, needs_failures = World.prior_success_rate, True
    is_free = is_concurrent = is_thorough = False

    def __init__(self, world: World, number: int) -> None:
        self.name, self._world = f"idle {number}", world

    def propose(self, brief: Brief) -> Edit:
        return self._world.advise(brief, self.name, ())


def kind_of(task: Task) -> str:
    return task.id.partition("/")[0]


def _dealt(tasks: Sequence[Task]) -> list[Task]:
    """In exact shares, as a user may write them, so that a landscape's size says how many tasks its gate has."""
    sizes, counts, split_of = Counter(task.unit for task in tasks), Counter[Split](), {}
    for unit in sorted(sizes, key=lambda unit: (-sizes[unit], hashlib.sha256(unit.encode()).digest())):
        total = counts.total() + sizes[unit]
        split_of[unit] = max(_TENTHS, key=lambda split: _TENTHS[split] * total - 10 * counts[split])
        counts[split_of[unit]] += sizes[unit]
    return [task.model_copy(update={"split": split_of[task.unit]}) for task in tasks]


def _texts(candidate: Candidate) -> tuple[str, ...]:
    return tuple(block.text for block in candidate.blocks) if candidate.skill else ()


def _chance(skill: _Skill, kind: str, level: float) -> float:
    return skill.passes_kept[kind] * (1 - (1 - level) * skill.failures_left[kind])
