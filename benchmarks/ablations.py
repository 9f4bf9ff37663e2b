"""What each part of the search earns, in simulated worlds: `python -m benchmarks.ablations [RUNS]`."""

import sys
from functools import cache, partial
from statistics import fmean
from typing import NamedTuple

from benchmarks.simulated import LANDSCAPES, Landscape, World, simulate
from benchmarks.simulated.table import for_seeds, points, print_head, print_row
from skilltune.search import DEFAULT_SEARCH, SearchSettings
from skilltune.verdict.gate import DEFAULT_GATE, GateSettings

NEAR_THE_TOP = LANDSCAPES["rare gains"]._replace(levels=(0.6, 0.92))
WORLDS = LANDSCAPES | {
    "a start near the top": NEAR_THE_TOP,
    "400 tasks": LANDSCAPES["local gains"]._replace(tasks=400),
    "400 tasks, near the top": NEAR_THE_TOP._replace(tasks=400),
}
MORE_RUNS = 5  # times as many, for a part that is meant for one landscape


class Without(NamedTuple):
    """The settings that turn a part off, and the one landscape that it is meant for, if any."""

    search: SearchSettings = DEFAULT_SEARCH
    landscape: str | None = None
    gate: GateSettings = DEFAULT_GATE


PARTS = {
    "undecided edits riding along": Without(SearchSettings(clear_loss=-0.1)),
    "revisits": Without(SearchSettings(whole_set_share=0, revisits_per_edit=0)),
    "room in the skill that a proposer is shown": Without(SearchSettings(room_to_propose=0)),
    "memory of the groups that did not pay": Without(SearchSettings(group_patience=1)),
    "a choice of proposer by what has paid": Without(SearchSettings(prior_trials=1e9)),
    "measuring only a sample of the start": Without(SearchSettings(measure_share=1)),
    "more rounds of the gate": Without(SearchSettings(most_gate_rounds=1)),
    "a gate that stops early": Without(gate=GateSettings(first_look=0, hopeless_after=1e9)),
    "measuring further where no task failed": Without(SearchSettings(passing_groups_share=0), "a start near the top"),
    "measuring further where no task failed, in a large suite": Without(
        SearchSettings(passing_groups_share=0), "400 tasks, near the top"
    ),
    "measuring only a sample of a large suite": Without(SearchSettings(measure_share=1), "400 tasks"),
    "memory of the groups that did not pay, where some cannot": Without(SearchSettings(group_patience=1), "rare gains"),
    "looking for harm before the gate": Without(SearchSettings(breakable_score=2), "gains that harm others"),
    "second tries": Without(SearchSettings(noisy_tries=1, convincing_passes=0), "20 tasks"),
}


def run(without: Without, landscape: Landscape, seed: int) -> tuple[float, int]:
    outcome = simulate(World(landscape._replace(idle_proposers=1), seed), settings=without.search, gate=without.gate)
    return outcome.committed_gain, outcome.rollouts


@cache
def results(without: Without, landscape: str, runs: int) -> list[tuple[float, int]]:
    first = 1000 * list(WORLDS).index(landscape)
    return for_seeds(partial(run, without, WORLDS[landscape]), range(first, first + runs))


def main(runs: int) -> None:
    print_head("part", "landscapes", "gain with it", "it adds", "and changes the rollouts by")
    for name, part in PARTS.items():
        names, count = ([part.landscape], MORE_RUNS * runs) if part.landscape else (list(LANDSCAPES), runs)
        whole, without = ([results(off, each, count) for each in names] for off in (Without(), part))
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
