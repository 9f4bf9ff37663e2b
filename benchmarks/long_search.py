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
from benchmarks.simulated.run import state_of
from skilltune.execution.base import Remaining
from skilltune.proposers.base import Brief
from skilltune.rollout.rollout import Job
from skilltune.search import Search, loop
from skilltune.skill import AddBlock, Edit
from skilltune.store import Phase, Rollout
from skilltune.store.study import study_file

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


def main(rollouts: int) -> None:
    loop.MOST_FRUITLESS_PROPOSALS = rollouts
    world = LongWorld(rollouts)
    state = state_of(world)
    ends = deque(rollouts * row // ROWS - 200 * (row == ROWS) for row in range(1, ROWS + 1))
    steps = [time.process_time()]

    def on_step() -> None:
        search.found()  # as a run does
        steps.append(time.process_time())
        if ends and world.made >= ends[0]:
            each, held = (steps[-1] - steps[0]) / (len(steps) - 1), psutil.Process().memory_info().rss
            print(f"| {ends.popleft()} | {1000 * each:.1f} | {held / 2**20:.0f} |", flush=True)
            del steps[:-1]

    print("| rollouts | CPU a step, ms | MB |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, study_file(Path(folder)) as write_trial:
        search = Search(state, [world], on_trial=write_trial, on_step=on_step)
        search.run()
    print(f"It stopped after {world.made} rollouts: {search.found().stopped}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50_000)
