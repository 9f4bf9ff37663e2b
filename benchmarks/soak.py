"""What a long `run` holds and costs as it goes, against instant scripted models: `python -m benchmarks.soak`."""

import argparse
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks.cpu_clock import CpuClock
from benchmarks.scripted_server import ScriptedServer
from benchmarks.scripted_workspace import write_workspace
from skilltune.execution.progress import Silent
from skilltune.run.commands.start import start_run
from skilltune.run.context import Overrides
from skilltune.search import SearchSettings
from skilltune.store.checking import RunOptions
from skilltune.workspace import open_workspace

CONCURRENCY = 12
TASKS_OF_A_KIND = {"train": 10, "val": 3, "test": 3}


class Holdings(NamedTuple):
    """What a process holds at one moment."""

    megabytes: float
    files: int
    threads: int
    children: int


def holdings(run: psutil.Process) -> Holdings:
    return Holdings(run.memory_info().rss / 2**20, run.num_fds(), run.num_threads(), len(run.children()))


def search_seconds(run: psutil.Process) -> float:
    """The search has the main thread to itself."""
    return sum(thread.user_time + thread.system_time for thread in run.threads() if thread.id == run.pid)


def watch(run: psutil.Popen, server: ScriptedServer, clock: CpuClock, *, rollouts_a_row: int) -> None:
    """A row has the medians since the row before. This thread's own CPU time is taken off the clock."""
    print("| rollouts | MB | open files | threads | children | CPU a rollout, ms | of which the search's |")
    print("| --- " * 7 + "|", flush=True)
    samples: list[Holdings] = []
    last: tuple[int, float, float] | None = None
    while run.poll() is None:
        now = len(server.calls), clock.seconds() - time.thread_time(), search_seconds(run)
        if now[0]:
            samples.append(holdings(run))
            last = last or now
            if now[0] // rollouts_a_row > last[0] // rollouts_a_row:
                held = [f"{median(column):.0f}" for column in zip(*samples, strict=True)]
                costs = [f"{1000 * (now[kind] - last[kind]) / (now[0] - last[0]):.1f}" for kind in (1, 2)]
                print("|", " | ".join([str(now[0]), *held, *costs]), "|", flush=True)
                last, samples = now, []
        time.sleep(1)


def run_without_stalling(root: Path) -> None:
    """These models soon have nothing more to offer, and a run would rightly stop."""
    overrides = Overrides(search=SearchSettings(most_fruitless=10**9))
    result = start_run(open_workspace(root), Silent(), RunOptions(), overrides)
    print(f"It made {result.rollouts} rollouts and {result.proposals} proposals, and stopped for: {result.stopped}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=50_000)
    parser.add_argument("--rows", type=int, default=20)
    parser.add_argument("--run-in", type=Path, help=argparse.SUPPRESS)  # the process that is watched
    options = parser.parse_args()
    if options.run_in:
        run_without_stalling(options.run_in)
        return
    with tempfile.TemporaryDirectory() as folder, ScriptedServer(0) as server:
        config = server.config(CONCURRENCY) | {"budget": {"rollouts": options.rollouts}}
        write_workspace(Path(folder), TASKS_OF_A_KIND, config)
        command = [sys.executable, "-m", "benchmarks.soak", "--run-in", folder]
        with closing(CpuClock()) as clock, psutil.Popen(command) as run:
            watch(run, server, clock, rollouts_a_row=options.rollouts // options.rows)
        server.shutdown()


if __name__ == "__main__":
    main()
