"""What `run` and `try` share: a stored start, then the gate, the sealed test and the commits."""

import random
import shutil
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from importlib.metadata import version
from typing import Any

from skilltune.errors import InputError, SkilltuneError
from skilltune.evaluation import Assignment, BudgetSpentError, Job
from skilltune.history import RunInputs, RunResult
from skilltune.runner.branches import Branches
from skilltune.runner.by_model import judge_each
from skilltune.runner.conclusion import Conclusion, record
from skilltune.runner.recording import Recording
from skilltune.runner.request import drop_request
from skilltune.runner.result_files import store_files
from skilltune.runner.reuse import ReusingEvaluator
from skilltune.runner.rig import Rig
from skilltune.runner.start_copy import ARCHIVE, keep_start
from skilltune.search import compare, roll_out_in_pairs
from skilltune.skill import Candidate
from skilltune.store import Comparison, Ledger, Phase, RunStore
from skilltune.tasks import Split, Task

_PHASES: dict[Split, Phase] = {"val": "gate", "test": "test"}


def require_free_branch_names(rig: Rig) -> None:
    """It would otherwise fail only at the end of the night."""
    if blocker := rig.repository.existing_branch("skilltune", "skilltune-unconfirmed"):
        raise InputError(f"git cannot make the branch {blocker}/<run> while one named {blocker} exists; rename it")


def inputs_of(rig: Rig, **own: Any) -> RunInputs:
    return RunInputs(
        began=datetime.now().astimezone(),
        version=version("skilltune"),
        models=rig.models,
        config=rig.config,
        tasks=tuple(rig.suite.tasks),
        **own,
    )


class Proceedings:
    def __init__(self, rig: Rig, inputs: RunInputs, conclusion: Conclusion, resumed: RunStore | None = None) -> None:
        self.inputs = inputs
        self.conclusion = conclusion
        self.reserved = 0 if inputs.explore else rig.suite.final_rollouts
        self.ends_at: float = self.reserved  # the rollout at which it will probably end
        self.journal, self.sandboxed = rig.begin(resumed or "run", lambda: self.ends_at)
        self.evaluator = ReusingEvaluator(self.sandboxed, self.journal.store, rig.progress)
        self.recording = Recording(self.journal, on_caught_up=self._reopen)
        self._rig = rig
        self._store = self.journal.store
        self._is_open = not resumed  # until then, a resumed run's store is left as it was
        if not resumed:
            try:
                self._store_start()
            except (SkilltuneError, OSError):  # an empty run would pass for the latest
                shutil.rmtree(self._store.folder, ignore_errors=True)
                raise

    def note_standing(self) -> None:
        if self._is_open:
            best = self.conclusion.best
            kept = self.conclusion.kept(self._rig.start, best, self.journal)
            self.journal.add_standing(best, kept, self.conclusion.appraisal)

    def conclude(self, search: Callable[[], None] = lambda: None) -> RunResult:
        """`search` leaves its best in the conclusion."""
        try:
            with self.journal.keeping_count():
                if not self._is_open:
                    self._check_again()
                self._settle(search)
        except BaseException as error:  # whatever it is, the night's work is kept
            if self._is_open:
                self._end_early(error)
            elif isinstance(error, KeyboardInterrupt):
                self._say_how_to_resume()
            raise
        try:
            result = record(self._rig, self.journal, self.conclusion, resumable=self._awaited is not None)
        except BaseException:
            self._say_how_to_resume()
            raise
        if not result.resumable:
            (self._store.folder / ARCHIVE).unlink(missing_ok=True)
        return result

    @property
    def _awaited(self) -> Split | None:
        return None if self.inputs.explore else self.conclusion.awaited

    def _store_start(self) -> None:
        rig, store = self._rig, self._store
        keep_start(rig, store.folder)
        with store.together():
            store.put("inputs", "", self.inputs)
            store.put("start", "", rig.start.as_stored())
            self.journal.remember(rig.start.candidate)
            self.journal.note_spending()
            self.note_standing()
            if self.conclusion.is_chosen:
                store.put("conclusion", "", self.conclusion)
                store_files(rig, store, self.conclusion.best)
        drop_request(rig.workspace.runs)

    def _check_again(self) -> None:
        """The machine may have changed since. Once the challenger is chosen, no proposer is needed."""
        rig, conclusion = self._rig, self.conclusion
        with suppress(BudgetSpentError):  # by asking the model, which comes last; the run can still be ended
            if not conclusion.is_chosen:
                rig.check_everything()
            elif self._awaited:
                rig.check_everything(conclusion.best if self.inputs.command == "try" else rig.start.candidate)
        if conclusion.is_chosen or not self.recording.is_behind:
            self._reopen()

    def _reopen(self) -> None:
        with self._store.together():
            Branches(self._rig.repository, self._store).withdraw_provisional()
            self._store.forget("result")
            self._store.forget("ending")
            self._store.put("inputs", "", self.inputs)
        self._is_open = True

    def _settle(self, search: Callable[[], None]) -> None:
        """Each finding is stored before the next is sought, and is never sought again."""
        conclusion = self.conclusion
        try:
            if not conclusion.is_chosen:
                search()
                self.recording.require_caught_up()
                conclusion.is_chosen = True
            while True:
                self._store.put("conclusion", "", conclusion)
                if self._awaited == "val":
                    conclusion.gate = self._compare(conclusion.best, "val")
                elif self._awaited and conclusion.winner:
                    conclusion.test = self._compare(conclusion.winner, "test")
                else:
                    return
        except BudgetSpentError as spent:
            if not self._is_open:
                self.recording.require_caught_up()
            conclusion.stopped = spent.limit

    def _end_early(self, error: BaseException) -> None:
        is_interrupt = isinstance(error, KeyboardInterrupt)
        with suppress(SkilltuneError, OSError):  # such as the full disk that ended it
            if self.conclusion.is_chosen:
                self._store.put("conclusion", "", self.conclusion)
            self.conclusion.stopped = "interrupted" if is_interrupt else "error"
            # If an interruption had faults tried again, whoever interrupts could choose between two gates.
            if not is_interrupt:
                self.evaluator.retry_faults_on_resuming()
            result = record(self._rig, self.journal, self.conclusion, resumable=True)
            if kept := result.branch or result.unconfirmed_branch:
                self._rig.progress.say(f"The run ended early. Its best candidate so far is on the branch {kept}.")
        self._say_how_to_resume()

    def _say_how_to_resume(self) -> None:
        with suppress(OSError):  # the terminal may be gone
            self._rig.progress.say(f"`{self.inputs.how_to_resume(self._store.id)}` goes on from here.")

    def _compare(self, challenger: Candidate, split: Split) -> Comparison:
        rig, tasks = self._rig, self._rig.suite.split(split)
        sides, phase = (rig.start.candidate, challenger), _PHASES[split]
        rounds = self.conclusion.gate_rounds if split == "val" else 1
        # Recorded first: a look that was cut short was still a look.
        with closing(Ledger(rig.workspace.runs)) as ledger:
            ledger.record_use(self._store.id, split)

        def missing() -> list[Assignment]:
            return self.evaluator.missing([Job(side, task) for task in tasks for side in sides] * rounds, phase)

        at_once = self._safe_concurrency(needed=len(missing()) if split == "val" else 0)
        evaluator = ReusingEvaluator(rig.evaluator(self.journal, at_once), self._store, rig.progress)

        def on(some: Sequence[Task]) -> Comparison:
            rng = random.Random(f"{self.inputs.seed} {split}")
            play = partial(roll_out_in_pairs, evaluator, *sides, some, phase, rng)
            return compare(play, some, rig.config.objective, rounds=rounds, by=judge_each)

        count = 2 * len(tasks) * len(rig.models)
        self.ends_at = rig.meter.rollouts + len(missing()) + (self.reserved - count if split == "val" else 0)
        rig.progress.begin("Gate" if split == "val" else "Sealed test", count * rounds)
        try:
            return on(tasks)
        except BudgetSpentError as spent:
            # Rollouts that were lost in flight come out of the end of the sealed test, which decides nothing.
            unpaid = {job.task.id for job, _ in missing()}
            if split == "val" or spent.limit != "rollouts" or len(unpaid) == len(tasks):
                raise
            rig.progress.say(f"The budget of rollouts leaves out {len(unpaid)} of the {len(tasks)} sealed tasks.")
            return on([task for task in tasks if task.id not in unpaid])

    def _safe_concurrency(self, needed: int) -> int:
        """So that a kill loses at most half of the rollouts that the budget has beyond those `needed` for the gate."""
        meter, concurrency = self._rig.meter, self._rig.config.agent.concurrency
        if not meter.budget.rollouts:
            return concurrency
        spare = meter.budget.rollouts - meter.rollouts - needed
        return max(1, min(concurrency, spare // (2 * len(self._rig.models))))
