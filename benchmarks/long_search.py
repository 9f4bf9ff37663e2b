"""What a step of a long search costs, with a simulated agent and a stored study: `python -m benchmarks.long_search`.

It leaves out the sandbox, the model's client and the run's store, which `benchmarks.soak` has too.
"""

import math
import sys
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path

import psutil

from benchmarks.simulated import Landscape, World
from benchmarks.simulated.executor import SimulatedExecutor
from benchmarks.simulated.run import problem_of
from skilltune.execution.base import Remaining
from skilltune.proposers.base import Brief
from skilltune.rollout import Job
from skilltune.search import SearchObserver, SearchResult, SearchSettings, search
from skilltune.skill import AddBlock, Edit
from skilltune.store import Phase, Rollout
from skilltune.store.study import study_storage

ROWS = 10


class LongWorld(World):
    """No edit helps, so many survive by chance and the best set keeps changing. It keeps no history of its own."""

    def __init__(self, rollouts: int) -> None:
        super().__init__(Landscape(), seed=0, rollouts=rollouts)
        self.made = 0

    def propose(self, brief: Brief) -> Edit:
        return Edit(changes=(AddBlock(text=f"Advice {self.made}. " * 12),), proposer=self.name, reason="")

    def evaluate(self, jobs: Sequence[Job], phase: Phase) -> list[Rollout]:
        self.made += len(jobs)
        self.jobs.clear()
        return super().evaluate(jobs, phase)

    def remaining(self, proposals_made: int = 0) -> Remaining:
        return Remaining(self.rollouts - self.made, "rollouts", math.inf)


class Rows(SearchObserver):
    """Prints the mean cost of the steps since the row before."""

    def __init__(self, world: LongWorld) -> None:
        self._world = world
        self._ends = deque(world.rollouts * row // ROWS - 200 * (row == ROWS) for row in range(1, ROWS + 1))
        self._steps: list[float] = []

    def on_best(self, so_far: SearchResult) -> None:
        steps = self._steps
        steps.append(time.process_time())
        if self._ends and self._world.made >= self._ends[0] and len(steps) > 1:
            each, held = (steps[-1] - steps[0]) / (len(steps) - 1), psutil.Process().memory_info().rss
            print(f"| {self._ends.popleft()} | {1000 * each:.1f} | {held / 2**20:.0f} |", flush=True)
            del steps[:-1]


def main(rollouts: int) -> None:
    world, settings = LongWorld(rollouts), SearchSettings(most_fruitless=rollouts)
    print("| rollouts | CPU a step, ms | MB |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        storage, executor = study_storage(Path(folder, "study.log"), lambda: False), SimulatedExecutor(world)
        found = search(problem_of(world), [world], executor, observer=Rows(world), storage=storage, settings=settings)
    print(f"It stopped after {world.made} rollouts: {found.stopped}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50_000)
