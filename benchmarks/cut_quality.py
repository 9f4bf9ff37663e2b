"""How much of an oversized skill's score survives the cut, with a simulated agent whose needs are known.

python -m benchmarks.cut_quality [RUNS]
"""

import random
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmarks import simulated
from benchmarks.simulated.executor import SimulatedExecutor
from skilltune.execution.base import Remaining
from skilltune.rollout import Job
from skilltune.sdk import Sdk
from skilltune.search import cut_by_words, cut_to_cap
from skilltune.skill import Candidate, Edit, SkillSections, Start
from skilltune.store import Phase, Rollout
from skilltune.tasks import Task

KINDS = simulated.KINDS[:6]
CAP = 2000
TASKS_OF_A_KIND = 10
SEARCH_ROLLOUTS = 300


@dataclass(frozen=True)
class Manual:
    """A skill of sections of about 150 tokens. Each kind of task needs some of them."""

    sections: int = 40
    needed: int = 1
    words: str = "none"  # which sections share words with the tasks: "needed", "decoys" or "none"
    with_them: float = 0.85
    without: float = 0.1


MANUALS = {
    "the needed sections share words with their tasks": Manual(words="needed"),
    "no section does": Manual(),
    "only useless sections do": Manual(words="decoys"),
    "each kind needs two sections": Manual(needed=2, words="needed"),
    "120 sections": Manual(sections=120),
    "a noisy agent: 60% with the section, 25% without": Manual(with_them=0.6, without=0.25),
}


class Reader:
    """The agent and the budget of one simulated cut."""

    def __init__(self, manual: Manual, seed: int, rollouts: int = SEARCH_ROLLOUTS) -> None:
        self._manual = manual
        self._rng = random.Random(seed)
        self._rollouts = rollouts
        self.spent = 0
        places = iter(self._rng.sample(range(manual.sections), manual.sections))
        self._needs = {kind: [next(places) for _ in range(manual.needed)] for kind in KINDS}
        decoys = {kind: [next(places) for _ in range(2)] for kind in KINDS}
        # Of two needed sections, the second has nothing to give it away.
        telling = {"needed": {k: v[:1] for k, v in self._needs.items()}, "decoys": decoys, "none": {}}[manual.words]
        topics = {place: f"How to {kind}. " for kind, some in telling.items() for place in some}
        filler = "This paragraph goes on at some length. "
        body = (
            f"## Part {n}\n\n{topics.get(n, '')}{filler * self._rng.randint(10, 24)}Fact {n}."
            for n in range(manual.sections)
        )
        self.start = Start(skill_file="SKILL.md", source="# Skill\n\n" + "\n\n".join(body), sdk=Sdk(), max_tokens=CAP)
        self.tasks = [
            Task(id=f"{kind}/{n}", prompt=f"Please {kind}, case {n}.", expected=1, split="train")
            for kind in KINDS
            for n in range(TASKS_OF_A_KIND)
        ]

    def chance(self, candidate: Candidate, task: Task) -> float:
        has_them = all(f"Fact {place}." in candidate.skill for place in self._needs[task.id.partition("/")[0]])
        return self._manual.with_them if has_them else self._manual.without

    def true_score(self, candidate: Candidate) -> float:
        return fmean(self.chance(candidate, task) for task in self.tasks)

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        """A cut proposes nothing."""

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        self.spent += len(jobs)
        return [
            Rollout(task=task.id, candidate=candidate.id, phase=phase, status="passed" if ok else "failed", score=ok)
            for candidate, task in jobs
            for ok in [self._rng.random() < self.chance(candidate, task)]
        ]

    def replay(self, jobs: Sequence[tuple[Job, Rollout]]) -> list[Rollout]:
        """A simulated skill has no SDK, so the same code gets the same score."""
        return [recorded for _, recorded in jobs]

    def remaining(self, proposals_made: int = 0) -> Remaining:
        return Remaining(self._rollouts - self.spent, "rollouts", 0)


def _one_run(manual: Manual, seed: int) -> list[float]:
    reader = Reader(manual, seed)
    start, outline = reader.start, SkillSections(reader.start)
    measured, cut, _ = cut_to_cap(start, reader.tasks, SimulatedExecutor(reader), seed=seed)
    from_the_top = outline.build(outline.fit(range(len(outline.sections))))
    candidates = (start.candidate, measured, cut_by_words(start, reader.tasks), from_the_top)
    return [*(100 * reader.true_score(candidate) for candidate in candidates), cut.rollouts]


def main(runs: int) -> None:
    print(f"True scores, as means of {runs} simulated cuts to {CAP} tokens.")
    print("| skill | whole | measured cut | by words | from the top | rollouts |\n" + "| --- " * 6 + "|")
    for name, manual in MANUALS.items():
        means = map(fmean, zip(*(_one_run(manual, seed) for seed in range(runs)), strict=True))
        print(f"| {name} | {' | '.join(f'{mean:.0f}' for mean in means)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
