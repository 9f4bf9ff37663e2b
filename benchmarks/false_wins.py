"""How often a run commits a win when nothing helps: `python -m benchmarks.false_wins [RUNS]`."""

import sys
from collections.abc import Callable
from functools import partial
from statistics import fmean

from benchmarks.simulated import LANDSCAPES, Landscape, Outcome, World, simulate
from benchmarks.simulated.resumed import simulate_with_kills
from benchmarks.simulated.run import matchup_of
from benchmarks.simulated.table import for_seeds, print_head, print_row
from skilltune.verdict.comparison import compare

# The gate sees only the search's choice, so a short search tests it as well as a long one.
PROPOSALS = 12

Run = Callable[[World], Outcome]

WORLDS: dict[str, tuple[Landscape, Run]] = {
    "plain noise": (Landscape(), simulate),
    "sticky noise": (Landscape(stickiness=0.8), simulate),
    "skewed effects that sum to nothing": (Landscape(scatter=0.9), simulate),
    "groups of five tasks that move together": (Landscape(unit_size=5, stickiness=0.8), simulate),
    "a drifting provider": (Landscape(drift=0.4), simulate),
    "sticky, skewed, grouped, killed and resumed": (
        Landscape(stickiness=0.5, scatter=0.9, unit_size=3),
        simulate_with_kills,
    ),
    "skewed effects, 20 tasks": (Landscape(scatter=0.9, tasks=20), simulate),
    "real gains, for comparison": (LANDSCAPES["local gains"], simulate),
}


def trial(landscape: Landscape, run: Run, seed: int) -> tuple[bool, bool | None]:
    """Whether it commits, and whether a sealed interval holds the truth. Here a loser gets one too."""
    world = World(landscape, seed, proposals=PROPOSALS)
    outcome = run(world)
    if not outcome.found.best.edits:
        return False, None
    matchup = matchup_of(world, outcome.found.best)
    test = outcome.test or compare(matchup, matchup.play(world.split("test"), "test"))
    return outcome.is_win, test.low <= outcome.true_gain <= test.high


def main(runs: int) -> None:
    print_head("world", "runs", "reached the gate", "wins committed", "sealed interval holds the truth")
    for number, (name, world) in enumerate(WORLDS.items()):
        results = for_seeds(partial(trial, *world), range(number * runs, (number + 1) * runs))
        held = [holds for _, holds in results if holds is not None]
        print_row(name, runs, len(held), sum(won for won, _ in results), f"{fmean(held):.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
