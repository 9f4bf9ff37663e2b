"""A simulated run that is killed at random and resumed, through the real executor, store and step log."""

import random
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.simulated.run import Outcome, confirm, search_of
from benchmarks.simulated.world import World
from skilltune.execution.executor import RunExecutor
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Silent
from skilltune.execution.recorder import Recorder
from skilltune.rollout import Job
from skilltune.store import Phase, Rollout, RunStore, create_run
from skilltune.workspace import Budget

ROLLOUTS_BETWEEN_KILLS = 80  # on average


class _KilledError(Exception):
    pass


class _MortalRunner:
    """Makes rollouts in a simulated world until it is killed. The rollout in flight is paid for and lost."""

    models = ("",)

    def __init__(self, world: World, fate: random.Random) -> None:
        self._world, self._fate = world, fate
        self._is_dead = False

    def roll_out(self, job: Job, model: str, phase: Phase) -> Rollout:
        if not self._is_dead:
            (rollout,) = self._world.evaluate([job], phase)
            self._is_dead = self._fate.random() < 1 / ROLLOUTS_BETWEEN_KILLS
        if self._is_dead:
            raise _KilledError
        return rollout

    def replay(self, job: Job, recorded: Rollout) -> Rollout:
        return recorded


def simulate_with_kills(world: World) -> Outcome:
    fate = random.Random(f"{world.seed} kills")
    with TemporaryDirectory() as runs, closing(create_run(Path(runs), "run")) as store:
        while True:
            with suppress(_KilledError):
                return _run_until_killed(world, store, fate)


def _run_until_killed(world: World, store: RunStore, fate: random.Random) -> Outcome:
    recorder = Recorder(store, Meter(Budget()), Silent())
    executor = RunExecutor(_MortalRunner(world, fate), world.vet, recorder, concurrency=1)
    with executor.logging_steps(world.remaining, on_caught_up=lambda: None):
        found = search_of(world, executor)
    return confirm(world, found, executor)
