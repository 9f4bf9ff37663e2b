"""A simulated run that is killed at random and resumed, through the real store and recording."""

import random
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast
from unittest.mock import Mock

from benchmarks.simulated.run import Outcome, conclude, state_of
from benchmarks.simulated.world import World
from skilltune.execution.journal import Journal
from skilltune.execution.meter import Meter
from skilltune.execution.panel import Assignment, Panel
from skilltune.execution.recorded import RecordedAllowance, RecordedEvaluator, RecordedProposer
from skilltune.execution.reuse import ReusingEvaluator
from skilltune.execution.step_log import Recording
from skilltune.search import Search
from skilltune.store import Phase, RunStore, create_run
from skilltune.workspace import Budget

ROLLOUTS_BETWEEN_KILLS = 80  # on average


class _KilledError(Exception):
    pass


class _MortalPanel:
    models = ("",)

    def __init__(self, world: World, journal: Journal, fate: random.Random) -> None:
        self._world, self._journal, self._fate = world, journal, fate
        self.vet, self.replay = world.vet, world.replay

    def carry_out(self, assignments: Sequence[Assignment], phase: Phase) -> None:
        """The rollout in flight is paid for and lost."""
        for job, _ in assignments:
            (rollout,) = self._world.evaluate([job], phase)
            if self._fate.random() < 1 / ROLLOUTS_BETWEEN_KILLS:
                raise _KilledError
            self._journal.add_rollout(job.candidate, rollout)


def simulate_with_kills(world: World) -> Outcome:
    fate = random.Random(f"{world.seed} kills")
    with TemporaryDirectory() as runs, closing(create_run(Path(runs), "run")) as store:
        while True:
            with suppress(_KilledError):
                return _sit(world, store, fate)


def _sit(world: World, store: RunStore, fate: random.Random) -> Outcome:
    quiet = Mock(advance=lambda: None, rollout_done=lambda expected: None)
    journal = Journal(store, Meter(Budget()), quiet, lambda: world.rollouts)
    recording = Recording(journal, on_caught_up=lambda: None)
    evaluator = ReusingEvaluator(cast(Panel, _MortalPanel(world, journal, fate)), store, quiet)
    state = state_of(
        world, evaluator=RecordedEvaluator(evaluator, recording), allowance=RecordedAllowance(world, recording)
    )
    search = Search(state, [RecordedProposer(each, recording, store) for each in world.proposers])
    return conclude(world, search, evaluator)
