"""What suites of a few sizes can confirm, beside what `doctor` says: `python -m benchmarks.small_suites [RUNS]`.

Each run puts a skill of known true gain through the gate, with the rounds that 600 rollouts give it.
"""

import math
import random
import sys
from functools import partial

from benchmarks.simulated import LANDSCAPES, Landscape, World
from benchmarks.simulated.landscapes import Idea
from benchmarks.simulated.run import matchup_of
from benchmarks.simulated.table import for_seeds, print_head, print_row
from skilltune.proposers.base import Brief, Case
from skilltune.rollout import Job
from skilltune.search import DEFAULT_SEARCH
from skilltune.verdict import objection, passes_gate
from skilltune.verdict.gate import run_gate
from skilltune.verdict.sealed import run_sealed_test
from skilltune.verdict.statistics import confirmable_gain

SIZES = (20, 60, 200)
TOLERANCE = 0.02


def is_confirmed(tasks: int, rounds: int, gain: float, seed: int) -> tuple[bool, bool]:
    """Whether a skill with that gain passes the gate, and whether it is a win.

    Edits that each help one kind of task are added until the skill has the gain. Worlds that miss it are left.
    """
    rng = random.Random(seed)
    while True:
        landscape = Landscape(
            (Idea(1, cure=0.6),), tasks=tasks, levels=LANDSCAPES["local gains"].levels, max_tokens=10**5
        )
        world = World(landscape, rng.getrandbits(32))
        skill = world.start.candidate
        while world.true_gain(skill) < gain - TOLERANCE and len(skill.edits) < 30:
            task = rng.choice(world.split("train"))
            case = Case(task=task, rollout=world.evaluate([Job(skill, task)], "measure")[0])
            brief = Brief(candidate=skill, failures=(case,), successes=(), untried=(), earlier=())
            skill = world.start.build([*skill.edits, world.propose(brief)])
        if abs(world.true_gain(skill) - gain) <= TOLERANCE:
            matchup, validation = matchup_of(world, skill), world.split("val")
            gate = run_gate(matchup, validation, rounds)
            if not passes_gate(gate.comparison):
                return False, False
            return True, not objection(gate.comparison, run_sealed_test(matchup, world.split("test"), validation, gate))


def main(runs: int) -> None:
    print_head(
        "tasks",
        "for validation",
        "rounds",
        "`doctor`: four times in five",
        "passes the gate",
        "is a win",
        "a win at half that gain",
    )
    for tasks in SIZES:
        units = len(World(Landscape(tasks=tasks), 0).split("val"))
        rounds = DEFAULT_SEARCH.gate_rounds(0, 600 - 2 * units, math.inf, a_round=2 * units)
        gain = confirmable_gain(units, rounds) or 1
        whole, half = (for_seeds(partial(is_confirmed, tasks, rounds, g), range(runs)) for g in (gain, gain / 2))
        counts = (sum(passed for passed, _ in whole), *(sum(won for _, won in own) for own in (whole, half)))
        print_row(tasks, units, rounds, f"{100 * gain:.0f} points", *(f"{count / runs:.0%}" for count in counts))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
