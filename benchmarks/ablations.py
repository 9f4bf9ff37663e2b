"""What each part of the search earns, in simulated worlds: `python -m benchmarks.ablations [RUNS]`."""

import sys
from contextlib import ExitStack
from functools import cache, partial
from statistics import fmean
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.simulated import LANDSCAPES, Landscape, World, simulate
from benchmarks.simulated.table import for_seeds, points, print_head, print_row

Constants = tuple[tuple[str, float], ...]

NEAR_THE_TOP = LANDSCAPES["rare gains"]._replace(levels=(0.6, 0.92))
WORLDS = LANDSCAPES | {
    "a start near the top": NEAR_THE_TOP,
    "400 tasks": LANDSCAPES["local gains"]._replace(tasks=400),
    "400 tasks, near the top": NEAR_THE_TOP._replace(tasks=400),
}
MORE_RUNS = 5  # times as many, for a part that is meant for one landscape


class Part(NamedTuple):
    turned_off_by: dict[str, float]
    landscape: str | None = None


PARTS = {
    "undecided edits riding along": Part({"screen.HARMFUL": 0.1}),
    "revisits": Part({"loop.COMBINE_SHARE": 0, "loop.REVISITS_AN_EDIT": 0}),
    "room in the skill that a proposer is shown": Part({"pool.ROOM_TO_PROPOSE": 0}),
    "memory of the groups that did not pay": Part({"sampler._PATIENCE": 1}),
    "a choice of proposer by what has paid": Part({"sampler._PRIOR_TRIALS": 1e9}),
    "measuring only a sample of the start": Part({"state.MEASURE_SHARE": 1}),
    "more rounds of the gate": Part({"loop.MOST_ROUNDS": 1}),
    "a gate that stops early": Part({"verdict.gate.FIRST_LOOK": 0, "verdict.gate.HOPELESS_AFTER": 1e9}),
    "measuring further where no task failed": Part({"loop.SCOUTING_SHARE": 0}, "a start near the top"),
    "measuring further where no task failed, in a large suite": Part(
        {"loop.SCOUTING_SHARE": 0}, "400 tasks, near the top"
    ),
    "measuring only a sample of a large suite": Part({"state.MEASURE_SHARE": 1}, "400 tasks"),
    "memory of the groups that did not pay, where some cannot": Part({"sampler._PATIENCE": 1}, "rare gains"),
    "looking for harm before the gate": Part({"harms.LIKELY_TO_PASS": 2}, "gains that harm others"),
    "second tries": Part({"evidence.TRIES_OF_A_NOISY_AGENT": 1, "scouting.CONVINCING_PASSES": 0}, "20 tasks"),
}


def run(constants: Constants, landscape: Landscape, seed: int) -> tuple[float, int]:
    with ExitStack() as patches:
        for name, value in constants:
            package = "skilltune" if name.startswith("verdict.") else "skilltune.search"
            patches.enter_context(patch(f"{package}.{name}", value))
        outcome = simulate(World(landscape._replace(idle_proposers=1), seed))
    return outcome.committed_gain, outcome.rollouts


@cache
def results(constants: Constants, landscape: str, runs: int) -> list[tuple[float, int]]:
    first = 1000 * list(WORLDS).index(landscape)
    return for_seeds(partial(run, constants, WORLDS[landscape]), range(first, first + runs))


def main(runs: int) -> None:
    print_head("part", "landscapes", "gain with it", "it adds", "and changes the rollouts by")
    for name, part in PARTS.items():
        names, count = ([part.landscape], MORE_RUNS * runs) if part.landscape else (list(LANDSCAPES), runs)
        whole, without = ([results(c, each, count) for each in names] for c in ((), tuple(part.turned_off_by.items())))
        differences = [
            [(ours[0] - other[0], ours[1] - other[1]) for ours, other in zip(*both, strict=True)]
            for both in zip(whole, without, strict=True)
        ]
        print_row(
            name,
            part.landscape or "all",
            f"{100 * fmean(gain for own in whole for gain, _ in own):.1f}",
            points([fmean(gain for gain, _ in of_a_run) for of_a_run in zip(*differences, strict=True)]),
            f"{fmean(spent for own in differences for _, spent in own):+.0f}",
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
