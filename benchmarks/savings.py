"""When a saving of effort wins, in simulation: `python -m benchmarks.savings [RUNS]`.

Each run puts a challenger whose true effect is known through the real gate and the real sealed test, on twelve tasks
each. The agent is simulated. With the start it takes about five turns and 12,000 tokens, as a frontier model did on an
SDK that it had not seen, where jobs ranged from 3 to 7 runs of code and from 30,000 to 71,000 characters.
"""

import math
import random
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from benchmarks.simulated.table import for_seeds, print_head, print_row
from skilltune.rollout import Job
from skilltune.skill import Candidate
from skilltune.store import Effort, Phase, Rollout
from skilltune.tasks import Task
from skilltune.verdict import claim_of, passes_gate
from skilltune.verdict.gate import run_gate
from skilltune.verdict.pairs import Kinds, Matchup
from skilltune.verdict.sealed import run_sealed_test
from skilltune.verdict.statistics import confirmable_saving
from skilltune.workspace import Objective

TASKS = 12
KINDS = 3
NO_SKILLS_EFFORT = 1.3  # times the start's
START, CHALLENGER = (
    Candidate(
        id=name,
        skill=name,
        edits=(),
        tokens=0,
        source=name,
        blocks=(),
        docstrings={},
        skill_files={},
        sdk_files={},
        resources=(),
    )
    for name in ("start", "challenger")
)

Luck = Callable[[random.Random], float]  # the log of a rollout's effort, about its task's usual


def log_normal(rng: random.Random) -> float:
    return rng.gauss(0, 0.35)


def student(rng: random.Random) -> float:
    """Student's t with three degrees of freedom: one rollout in twenty is off by a factor of three or more."""
    return 0.35 * rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2) / 3)


def runaways(rng: random.Random) -> float:
    """One rollout in ten loses its way, and takes five times as much."""
    return log_normal(rng) + math.log(5) * (rng.random() < 0.1)


@dataclass(frozen=True)
class Truth:
    """What the agent is like, and what the challenger really does to it."""

    saving: float = 0.5  # of the effort, as a geometric mean over the tasks
    luck: Luck = log_normal
    unevenness: float = 0.5  # the deviation of the tasks' savings, as a share of their mean, in logs
    passes: float = 1.0  # with the start, and with no skill
    gain: float = 0.0  # in the chance of passing
    jitter: float = 0.0  # the mean shortfall of a right answer's score, which half of them have none of
    gives_up: float = 0.0  # the share of the tasks on which the challenger stops at once, with no answer
    hopeless: float = 0.0  # the share of the tasks that no side ever passes; those are given up on first
    failing: float = 1.5  # what a failure takes, as a multiple of a pass
    is_measured: bool = True  # without effort, the score has the whole chance of a false win
    tasks: int = TASKS


class SimulatedAgent:
    """An evaluator whose tasks differ in their effort and in what they save."""

    def __init__(self, truth: Truth, tasks: Sequence[Task], rng: random.Random) -> None:
        self._truth, self._rng = truth, rng
        shape = truth.unevenness**-2
        self._traits = {
            task.id: (rng.gauss(0, 0.3), rng.gammavariate(shape, 1 / shape), rng.random()) for task in tasks
        }

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        return [self._attempt(job, phase) for job in jobs]

    def _attempt(self, job: Job, phase: Phase) -> Rollout:
        truth, rng, is_challenger = self._truth, self._rng, job.candidate is CHALLENGER
        level, part, ease = self._traits[job.task.id]
        passed = ease >= truth.hopeless and rng.random() < truth.passes + is_challenger * truth.gain
        scale = math.exp(level + truth.luck(rng)) * (1 if passed else truth.failing)
        scale *= (1 - truth.saving) ** part if is_challenger else 1 if job.candidate.skill else NO_SKILLS_EFFORT
        turns, tokens = (usual * scale * rng.lognormvariate(0, 0.2) for usual in (5, 12_000))
        if is_challenger and ease < truth.gives_up:
            passed, turns, tokens = False, 1, 2000
        score = passed * max(0, 1 - (rng.random() < 0.5) * 2 * truth.jitter * rng.expovariate(1))
        return Rollout(
            task=job.task.id,
            candidate=job.candidate.id,
            phase=phase,
            status="passed" if score == 1 else "partial" if score else "failed",
            score=score,
            effort=Effort(turns=max(1, round(turns)), tokens=round(tokens)) if truth.is_measured else None,
        )


def trial(truth: Truth, rounds: int, seed: int) -> list[str]:
    """What happened: "gate" if it passed that, and the claim if it won."""
    rng = random.Random(f"{seed} {truth.passes} {truth.luck.__name__} {rounds}")
    validation, sealed = (
        [Task(id=f"{split}-{number}", prompt="p", expected=1) for number in range(truth.tasks)]
        for split in ("val", "test")
    )
    tasks = [*validation, *sealed]
    kinds = Kinds({task.id: str(number % KINDS) for number, task in enumerate(tasks)})
    matchup = Matchup(SimulatedAgent(truth, tasks, rng), START, CHALLENGER, kinds, Objective(), rng)
    gate = run_gate(matchup, validation, rounds)
    if not passes_gate(gate.comparison):
        return []
    return ["gate", claim_of(gate.comparison, run_sealed_test(matchup, sealed, validation, gate)) or "refused"]


HALVING, NOTHING = Truth(), Truth(saving=0)
RISE = replace(NOTHING, luck=student, passes=0.5, gain=0.3, failing=1)
TABLES = {
    "a true halving": {
        "log-normal": HALVING,
        "Student's t": replace(HALVING, luck=student),
        "runaways": replace(HALVING, luck=runaways),
        "very uneven savings": replace(HALVING, unevenness=1),
        "scores that jitter by half a point": replace(HALVING, jitter=0.005),
        "by a point": replace(HALVING, jitter=0.01),
        "Student's t, and half a point": replace(HALVING, luck=student, jitter=0.005),
        "Student's t, and a point": replace(HALVING, luck=student, jitter=0.01),
        "passes 90%": replace(HALVING, passes=0.9),
    },
    "no saving": {
        "passes 100%": replace(NOTHING, luck=student),
        "passes 100%, with jitter": replace(NOTHING, luck=student, jitter=0.01),
        "passes 90%": replace(NOTHING, luck=student, passes=0.9),
        "passes 50%": replace(NOTHING, luck=student, passes=0.5),
    },
    "a higher score, and no saving": {
        "from 50% to 80%": RISE,
        "the same, with no effort measured": replace(RISE, is_measured=False),
    },
    "a saving with a loss": {
        **{f"halves, and loses {points} points": replace(HALVING, gain=-points / 100) for points in (5, 10, 20)},
        "halves, and loses 10 points from 90%": replace(HALVING, passes=0.9, gain=-0.1),
        "gives up on a third of the tasks": replace(NOTHING, gives_up=1 / 3),
        "gives up on the half that always fail": replace(NOTHING, gives_up=0.5, hopeless=0.5),
    },
}


def shares(truth: Truth, rounds: int, runs: int) -> list[str]:
    counts = Counter(event for events in for_seeds(partial(trial, truth, rounds), range(runs)) for event in events)
    return [f"{counts[event] / runs:.1%}" for event in ("gate", "effort", "score")]


def main(runs: int) -> None:
    columns = ("rounds", "passes the gate", "wins by effort", "wins by score")
    for title, truths in TABLES.items():
        print_head(f"simulated: {title}", *columns)
        for name, truth in truths.items():
            for rounds in (1, 3):
                print_row(name, rounds, *shares(truth, rounds, runs))
    print_head("simulated: the saving that `doctor` names", *columns)
    for tasks, rounds in ((5, 1), (12, 1), (12, 3), (30, 1)):
        saving = confirmable_saving(tasks, rounds) or 1
        truth = Truth(saving, luck=student, tasks=tasks)
        print_row(f"{saving:.0%} on {tasks} tasks", rounds, *shares(truth, rounds, runs))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
