"""What `run` and `try` share: a stored start, then the gate, the sealed test and the commits."""

import random
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from importlib.metadata import version
from typing import Literal

from skilltune.errors import InputError
from skilltune.evaluation import BudgetSpentError
from skilltune.history import RunInputs, RunResult
from skilltune.models import full_name
from skilltune.runner.conclusion import Conclusion, record
from skilltune.runner.rig import Rig
from skilltune.search import compare
from skilltune.skill import Candidate
from skilltune.store import Comparison, Ledger
from skilltune.tasks import Split


def require_free_branch_names(rig: Rig) -> None:
    """It would otherwise fail only at the end of the night."""
    if blocker := rig.repository.existing_branch("skilltune", "skilltune-unconfirmed"):
        raise InputError(f"git cannot make the branch {blocker}/<run> while one named {blocker} exists; rename it")


class Proceedings:
    def __init__(
        self,
        rig: Rig,
        conclusion: Conclusion,
        *,
        command: Literal["run", "try"],
        head: str | None,
        seed: int,
        explore: bool,
    ) -> None:
        self._rig = rig
        self._conclusion = conclusion
        self._seed = seed
        self._explore = explore
        self.reserved = 0 if explore else rig.suite.final_rollouts
        self.ends_at: float = self.reserved  # the rollout at which it will probably end
        self.journal, self.evaluator = rig.begin("run", lambda: self.ends_at)
        inputs = RunInputs(
            command=command,
            began=datetime.now().astimezone(),
            version=version("skilltune"),
            model=full_name(rig.config.agent.model),
            config=rig.config,
            tasks=tuple(rig.suite.tasks),
            seed=seed,
            explore=explore,
            head=head,
            base=conclusion.base,
        )
        with self.journal.store.together():
            self.journal.store.put("inputs", "", inputs)
            self.journal.store.put("start", "", rig.start.as_stored())
            self.journal.remember(rig.start.candidate)
            self.note_standing()

    def note_standing(self) -> None:
        conclusion = self._conclusion
        self.journal.add_standing(
            conclusion.best, conclusion.kept(self._rig.start, conclusion.best, self.journal), conclusion.appraisal
        )

    def conclude(self, search: Callable[[], None] = lambda: None) -> RunResult:
        """`search` leaves its best in the conclusion."""
        rig, conclusion = self._rig, self._conclusion
        try:
            search()
            if conclusion.best.id != conclusion.floor.id and not self._explore:
                conclusion.gate = self._compare(conclusion.best, "val")
            if not self._explore and (winner := conclusion.winner):
                conclusion.test = self._compare(winner, "test")
        except BudgetSpentError as spent:
            conclusion.stopped = spent.limit
        except BaseException as error:  # whatever it is, the night's work is kept
            conclusion.stopped = "interrupted" if isinstance(error, KeyboardInterrupt) else "error"
            result = record(rig, self.journal, conclusion)
            if kept := result.branch or result.unconfirmed_branch:
                rig.progress.say(f"The run ended early. Its best candidate so far is on the branch {kept}.")
            raise
        return record(rig, self.journal, conclusion)

    def _compare(self, challenger: Candidate, split: Split) -> Comparison:
        rig, tasks = self._rig, self._rig.suite.split(split)
        # Recorded first: a look that was cut short was still a look.
        with closing(Ledger(rig.workspace.runs)) as ledger:
            ledger.record_use(self.journal.store.id, split)
        self.ends_at = rig.meter.rollouts + (self.reserved if split == "val" else 2 * len(tasks))
        rig.progress.begin("Gate" if split == "val" else "Sealed test", 2 * len(tasks))
        return compare(
            self.evaluator,
            rig.start.candidate,
            challenger,
            tasks,
            phase="gate" if split == "val" else "test",
            objective=rig.config.objective,
            rng=random.Random(f"{self._seed} {split}"),
        )
