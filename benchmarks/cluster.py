"""How many rollouts an hour a real agent program makes on one Dask worker, and on two.

    python -m benchmarks.cluster [claude-code|codex]

The program must be on the PATH. Its model is a script on loopback, which each rollout calls twice. Each worker is a
process on this machine that is held to one core, and the first row has one worker's concurrency without Dask.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click
import psutil
from distributed import LocalCluster

from benchmarks.every_agent import Solver
from benchmarks.scripted_workspace import FUNCTIONS, write_workspace
from skilltune.execution.progress import Silent
from skilltune.execution.rollout_pool import RolloutPool
from skilltune.rollout import Job
from skilltune.run.context import RunContext
from skilltune.run.suite import Suite
from skilltune.store import Rollout
from skilltune.workspace import Budget, Workspace
from skilltune.workspace.config import AgentSection, ClusterSection


class SlowSolver(Solver):
    """A model that knows the solutions, and takes `seconds` over each reply."""

    def message(self, request: dict[str, Any]) -> dict[str, Any]:
        time.sleep(self.seconds)
        return super().message(request)


@contextmanager
def workers_on_cores(count: int, threads: int) -> Iterator[ClusterSection]:
    """A cluster whose workers, with all that they start, have a core each."""
    cores = sorted(os.sched_getaffinity(0))
    with LocalCluster(n_workers=count, threads_per_worker=threads, dashboard_address=None) as cluster:  # type: ignore[no-untyped-call]
        for number, nanny in enumerate(cluster.workers.values()):
            for thread in psutil.Process(nanny.pid).threads():
                os.sched_setaffinity(thread.id, {cores[number % len(cores)]})
        yield ClusterSection(scheduler=cluster.scheduler_address)


def rollouts_an_hour(root: Path, preset: str, workers: int, threads: int, rounds: int, seconds: float) -> float:
    """Times that many rounds of rollouts on every thread, after one rollout for each worker has warmed it up."""
    workspace, rollouts, concurrency = Workspace(root), list[Rollout](), max(workers, 1) * threads
    suite = Suite(workspace)
    with SlowSolver(suite.tasks) as solver, workers_on_cores(workers, threads) if workers else nullcontext() as cluster:
        agent = AgentSection.model_validate({"model": "hosted_vllm/scripted", "api_base": solver.url, "preset": preset})
        workspace.config = workspace.config.model_copy(update={"agent": agent, "cluster": cluster})
        with RunContext(workspace, suite, Silent(), budget=Budget()) as context:
            context.join_cluster()
            pool = RolloutPool(context.runner, context.meter, lambda _, rollout: rollouts.append(rollout), concurrency)
            jobs = [(Job(context.start.candidate, task), pool.models[0]) for task in solver.tasks]
            with pool.open():
                pool.submit(jobs[: max(workers, 1)], "eval")()
                solver.seconds, began = seconds, time.monotonic()
                pool.submit(jobs[: rounds * concurrency], "eval")()
                took = time.monotonic() - began
        solver.shutdown()
    if problems := [rollout.problem for rollout in rollouts if rollout.status != "passed"]:
        raise click.ClickException(f"{len(problems)} rollouts did not pass: {problems[0]}")
    return rounds * concurrency * 3600 / took


@click.command(help=__doc__)
@click.argument("preset", type=click.Choice(["claude-code", "codex"]), default="claude-code")
@click.option("--seconds", type=click.FloatRange(0), default=2.0, show_default=True, help="Of a call to the model.")
@click.option("--threads", type=click.IntRange(1), default=2, show_default=True, help="Of a worker.")
@click.option("--rounds", type=click.IntRange(1), default=5, show_default=True, help="Rollouts that a thread makes.")
def main(preset: str, seconds: float, threads: int, rounds: int) -> None:
    click.echo(f"{preset}, two calls of {seconds:g} s a rollout, {threads} at once on each worker")
    with tempfile.TemporaryDirectory() as folder:
        write_workspace(Path(folder), {"train": 2 * threads * rounds // len(FUNCTIONS) + 1}, {})
        for workers, name in enumerate(("no cluster", "one worker", "two workers")):
            rate = rollouts_an_hour(Path(folder), preset, workers, threads, rounds, seconds)
            click.echo(f"{name}: {rate:,.0f} rollouts an hour, at a load of {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
