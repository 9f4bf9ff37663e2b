"""How often twenty runs of useless edits on one suite publish a false win: `python -m benchmarks.nightly [SUITES]`."""

import sys
from functools import partial

from benchmarks.simulated import Landscape, World
from benchmarks.simulated.run import matchup_of
from benchmarks.simulated.table import for_seeds, print_head, print_row
from skilltune.skill import AddBlock, Edit
from skilltune.verdict import objection, passes_gate
from skilltune.verdict.gate import run_gate
from skilltune.verdict.sealed import run_sealed_test

NIGHTS = 20

# With the rounds of the gate. No search is made: it sees no held-out task, so one useless choice is like any other.
WORLDS = {
    "plain noise, one round": (Landscape(), 1),
    "plain noise, two rounds": (Landscape(), 2),
    "an agent that repeats itself": (Landscape(stickiness=1), 1),
    "60 tasks, five rounds": (Landscape(tasks=60), 5),
}


def nights(landscape: Landscape, rounds: int, seed: int) -> tuple[bool, bool]:
    """Whether any night is a win; and whether one would be if all that a win needed were the gate and a rise."""
    world = World(landscape, seed)
    validation, sealed = world.split("val"), world.split("test")
    is_won = has_risen = False
    for night in range(NIGHTS):
        edit = Edit(changes=(AddBlock(text=f"Advice of night {night}."),), proposer="useless", reason="none")
        matchup = matchup_of(world, world.start.build([edit]))
        gate = run_gate(matchup, validation, rounds)
        if passes_gate(gate.comparison):
            test = run_sealed_test(matchup, sealed, validation, gate, earlier_gates=night)
            is_won, has_risen = is_won or not objection(gate.comparison, test), has_risen or test.change > 0
    return is_won, has_risen


def main(suites: int) -> None:
    print_head("world", "suites", "with a false win", "by the gate and a sealed rise alone")
    for number, (name, world) in enumerate(WORLDS.items()):
        results = for_seeds(partial(nights, *world), range(number * suites, (number + 1) * suites))
        print_row(name, suites, *(f"{sum(own) / suites:.1%}" for own in zip(*results, strict=True)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
