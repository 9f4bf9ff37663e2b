"""How much of the possible saving whole runs commit, in simulation: `python -m benchmarks.effort_search [RUNS]`."""

import sys
from functools import partial
from statistics import fmean

from benchmarks.simulated import simulate
from benchmarks.simulated.effort import NOTHING_CHANGES, EffortWorld, Habits
from benchmarks.simulated.table import for_seeds, points, print_head, print_row

CONCURRENCY = 8
MORE_RUNS = 5  # times as many where a run is short, and again where the rate of wins is what is measured

DEAR = {"tasks": 36, "rollouts": 130, "proposals": 4}
CHEAP = {"tasks": 72, "rollouts": 600, "proposals": 40}
WORLDS = {
    "a researcher": Habits(),
    "a researcher, and 5% of attempts fail by chance": Habits(passes=0.95),
    "small edits only": Habits(has_researcher=False),
    "no edit changes anything": NOTHING_CHANGES,
}


def trial(habits: Habits, budget: dict[str, int], seed: int) -> tuple[bool, bool, float, float]:
    """Whether it wins, whether it commits a loss of score, and the shares of the saving that it finds and commits."""
    world = EffortWorld(habits, seed, **budget)
    outcome = simulate(world, CONCURRENCY)
    share = world.true_saving(outcome.found.best) / world.achievable_saving
    return outcome.is_win, outcome.committed_gain < 0, share, share * outcome.is_win


def main(runs: int) -> None:
    print_head("world", "rollouts", "runs", "wins", "wins that lose score", "% of the saving found", "and committed")
    for name, habits in WORLDS.items():
        for budget in (DEAR, CHEAP):
            count = runs * MORE_RUNS ** ((budget == DEAR) + (habits == NOTHING_CHANGES))
            wins, losses, found, committed = zip(*for_seeds(partial(trial, habits, budget), range(count)), strict=True)
            print_row(
                name, budget["rollouts"], count, f"{fmean(wins):.1%}", sum(losses), points(found), points(committed)
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
