"""True gain for 600 rollouts and 60 proposals, in simulated worlds: `python -m benchmarks.against_gepa`."""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product
from statistics import fmean
from typing import NamedTuple

from optuna.samplers import RandomSampler, TPESampler

from benchmarks.opponents.contest import Contest
from benchmarks.opponents.fixed_pool import fixed_pool
from benchmarks.opponents.gepa_search import Setting, gepa_search
from benchmarks.opponents.greedy import greedy
from benchmarks.simulated import LANDSCAPES, Landscape, World, simulate
from benchmarks.simulated.table import for_seeds, points, print_head, print_row
from skilltune.skill import Candidate

Opponent = Callable[[Contest], Candidate]

GEPAS_BEST = Setting(validation=16, minibatch=1, parents="pareto", components=1)
OPPONENTS: dict[str, Opponent] = {
    "gepa": partial(gepa_search, setting=GEPAS_BEST),
    "greedy": greedy,
    "TPE": partial(fixed_pool, sampler=TPESampler),
    "random sets": partial(fixed_pool, sampler=RandomSampler),
}
TUNING_SEEDS = 100_000  # and up; no reported figure uses them


class Score(NamedTuple):
    """What one method truly gained in one run, and what it spent."""

    gain: float
    is_changed: bool
    proposals: int
    rollouts: int


def play(opponent: Opponent, landscape: Landscape, seed: int) -> Score:
    world = World(landscape, seed)
    training, validation = world.split("train"), world.split("val")
    chosen = opponent(
        Contest(world.start, training, validation, world, world.proposers, world.rollouts, world.proposals, seed)
    )
    return Score(world.true_gain(chosen), bool(chosen.edits), len(world.briefs), len(world.jobs))


def everyone(landscape: Landscape, seed: int) -> dict[str, Score]:
    ours = simulate(World(landscape, seed))
    return {
        "skilltune": Score(ours.committed_gain, ours.is_win, ours.found.proposals, ours.rollouts),
        "before its gate": Score(
            ours.true_gain, bool(ours.found.best.edits), ours.found.proposals, ours.search_rollouts
        ),
    } | {name: play(opponent, landscape, seed) for name, opponent in OPPONENTS.items()}


def seeds_of(landscape: str, runs: int, first: int = 0) -> range:
    """Each landscape has its own, so that their errors are independent."""
    first += 1000 * list(LANDSCAPES).index(landscape)
    return range(first, first + runs)


def compare(runs: int) -> None:
    scores: dict[str, dict[str, list[Score]]] = defaultdict(dict)
    print_head("landscape", "skilltune", "before its gate", *OPPONENTS)
    for name, landscape in LANDSCAPES.items():
        results = for_seeds(partial(everyone, landscape), seeds_of(name, runs))
        for method in results[0]:
            scores[method][name] = [result[method] for result in results]
        print_row(name, *(points([score.gain for score in own[name]]) for own in scores.values()))
    by_run = [list(zip(*own.values(), strict=True)) for own in scores.values()]
    print_row("mean", *(points([fmean(score.gain for score in run) for run in own]) for own in by_run))
    for field in ("proposals", "rollouts"):
        print_row(field, *(round(fmean(getattr(score, field) for run in own for score in run)) for own in by_run))
    hopeless = ([*own["no gain"], *own["only harm"]] for own in scores.values())
    print_row("changed the skill for nothing", *(f"{sum(s.is_changed for s in own)} of {len(own)}" for own in hopeless))


def tune_gepa(runs: int) -> None:
    print_head(*Setting._fields, "mean true gain")
    for values in product((16, 24, 32), (1, 2, 3), ("pareto", "current_best"), (1, 4), (False, True)):
        opponent = partial(gepa_search, setting=Setting._make(values))
        gains = [
            score.gain
            for name, landscape in LANDSCAPES.items()
            for score in for_seeds(partial(play, opponent, landscape), seeds_of(name, runs, TUNING_SEEDS))
        ]
        print_row(*values, points(gains))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="of each landscape")
    parser.add_argument("--tune-gepa", action="store_true", help="try gepa's settings instead")
    options = parser.parse_args()
    (tune_gepa if options.tune_gepa else compare)(options.runs)
