"""How often a run with a simulated agent commits a win: `python -m benchmarks.false_wins [RUNS]`."""

import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean

from benchmarks.simulation import Landscape, World, simulate

LANDSCAPES = {
    "nothing helps": Landscape(),
    "a third of edits harm": Landscape(share=1 / 3, own=-0.2, elsewhere=-0.02),
    "a third of edits help": Landscape(share=1 / 3, own=0.5),
}


def main(runs: int) -> None:
    print("| simulated edits | runs | wins committed | mean true gain of a win | sealed interval holds the truth |")
    print("| --- | --- | --- | --- | --- |")
    for name, landscape in LANDSCAPES.items():
        with ProcessPoolExecutor() as pool:
            outcomes = list(pool.map(simulate, [World(landscape, seed) for seed in range(runs)]))
        wins = [(outcome.true_gain, outcome.test) for outcome in outcomes if outcome.test]
        gain = f"{round(100 * fmean(gain for gain, _ in wins))} points" if wins else ""
        covered = sum(test.low <= gain <= test.high for gain, test in wins)
        print(f"| {name} | {runs} | {len(wins) / runs:.1%} | {gain} | {covered} of {len(wins)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
