"""Runs rollouts through the real pool, with no store."""

from skilltune.execution.meter import Meter
from skilltune.execution.rollout_pool import RolloutPool
from skilltune.workspace import Budget


def run_jobs(runner, jobs, *, meter=None, concurrency=1, reported=None):
    """The rollouts of every model, in the order in which they ended."""
    reported = [] if reported is None else reported
    pool = RolloutPool(runner, meter or Meter(Budget()), lambda _, rollout: reported.append(rollout), concurrency)
    with pool.open():
        pool.submit([(job, model) for job in jobs for model in runner.models], "eval")()
    return reported
