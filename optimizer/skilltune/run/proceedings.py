"""What `run` and `try` share: a stored start, then the gate, the sealed test and the commits."""

import math
import random
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import datetime
from functools import cached_property
from importlib.metadata import version
from itertools import accumulate
from typing import Any

from skilltune.errors import InputError, SkilltuneError
from skilltune.execution.meter import BudgetSpentError
from skilltune.execution.reuse import ReusingEvaluator
from skilltune.execution.step_log import Recording
from skilltune.rollout.rollout import Job
from skilltune.run.branches import Branches
from skilltune.run.conclusion import Conclusion, record
from skilltune.run.context import RunContext
from skilltune.run.request import drop_request
from skilltune.run.result_files import store_files
from skilltune.run.start_copy import ARCHIVE, keep_start
from skilltune.run.total_failure import TotalFailureError, require_a_chance
from skilltune.skill import Candidate
from skilltune.store import Comparison, Ledger, RunStore
from skilltune.store.run_records import RunInputs, RunResult
from skilltune.tasks import Split, Task
from skilltune.verdict.gate import Gate, run_gate
from skilltune.verdict.kinds import find_kinds
from skilltune.verdict.pairs import Kinds, Matchup
from skilltune.verdict.sealed import run_sealed_test, without_skill


def require_free_branch_names(context: RunContext) -> None:
    """It would otherwise fail only at the end of the night."""
    if blocker := context.repository.existing_branch("skilltune", "skilltune-unconfirmed"):
        raise InputError(f"git cannot make the branch {blocker}/<run> while one named {blocker} exists; rename it")


def inputs_of(context: RunContext, **own: Any) -> RunInputs:
    return RunInputs(
        began=datetime.now().astimezone(),
        version=version("skilltune"),
        models=context.models,
        config=context.config,
        tasks=tuple(context.suite.tasks),
        **own,
    )


class Proceedings:
    def __init__(
        self, context: RunContext, inputs: RunInputs, conclusion: Conclusion, resumed: RunStore | None = None
    ) -> None:
        self.inputs = inputs
        self.conclusion = conclusion
        self.reserved = 0 if inputs.explore else context.suite.final_rollouts
        self.ends_at: float = self.reserved  # the rollout at which it will probably end
        self.journal, self.sandboxed = context.begin(resumed or "run", lambda: self.ends_at)
        self.evaluator = ReusingEvaluator(self.sandboxed, self.journal.store, context.progress)
        self.recording = Recording(self.journal, on_caught_up=self._reopen)
        self._rig = context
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
        except TotalFailureError:
            self._end_for_good()
            raise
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
        context, store = self._rig, self._store
        keep_start(context, store.folder)
        with store.together():
            store.put("inputs", "", self.inputs)
            store.put("start", "", context.start.as_stored())
            self.journal.remember(context.start.candidate)
            self.journal.note_spending()
            self.note_standing()
            if self.conclusion.is_chosen:
                store.put("conclusion", "", self.conclusion)
                store_files(context, store, self.conclusion.best)
        drop_request(context.workspace.runs)

    def _check_again(self) -> None:
        """The machine may have changed since. Once the challenger is chosen, no proposer is needed."""
        context, conclusion = self._rig, self.conclusion
        with suppress(BudgetSpentError):  # by asking the model, which comes last; the run can still be ended
            if not conclusion.is_chosen:
                context.check_everything()
            elif self._awaited:
                context.check_everything(conclusion.best if self.inputs.command == "try" else context.start.candidate)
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
                    gate = self._gate(conclusion.best)
                    conclusion.gate, conclusion.gate_looks = gate.comparison, gate.looks
                    conclusion.gate_pairs = tuple(gate.pairs)
                elif self._awaited and conclusion.winner:
                    conclusion.test = self._sealed_test(conclusion.winner)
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

    def _end_for_good(self) -> None:
        """Ends the run so that it cannot be resumed. A gate in which neither side could score counts as no use."""
        with closing(Ledger(self._rig.workspace.runs)) as ledger:
            ledger.forget_uses(self._store.id)
        self.conclusion.stopped = "error"
        record(self._rig, self.journal, self.conclusion, resumable=False)
        (self._store.folder / ARCHIVE).unlink(missing_ok=True)

    def _say_how_to_resume(self) -> None:
        with suppress(OSError):  # the terminal may be gone
            self._rig.progress.say(f"`{self.inputs.how_to_resume(self._store.id)}` goes on from here.")

    def _gate(self, challenger: Candidate) -> Gate:
        context, tasks, rounds = self._rig, self._rig.suite.split("val"), self.conclusion.gate_rounds
        jobs = [Job(side, task) for task in tasks for side in (context.start.candidate, challenger)]
        unpaid, a_round = len(self.evaluator.missing(jobs * rounds, "gate")), len(jobs) * len(context.models)
        matchup = self._begin_matchup(challenger, "val", needed=unpaid)
        self.ends_at = context.meter.rollouts + unpaid + self.reserved - a_round
        context.progress.begin("Gate", a_round * rounds)
        gate = run_gate(matchup, tasks, rounds)
        require_a_chance(tasks, gate.rollouts)
        return gate

    def _sealed_test(self, challenger: Candidate) -> Comparison:
        context, validation = self._rig, self._rig.suite.split("val")
        matchup = self._begin_matchup(challenger, "test", needed=0)
        unpaid = self._unpaid_in_sealed_test(challenger)
        tasks = self._affordable(context.suite.split("test"), unpaid)
        self.ends_at = context.meter.rollouts + sum(unpaid[task.id] for task in tasks)
        context.progress.begin("Sealed test", context.suite.sealed_rollouts(tasks))
        earlier_gates = context.suite.earlier_gates(self._store.id)
        return run_sealed_test(matchup, tasks, validation, self.conclusion.passed_gate, earlier_gates)

    def _begin_matchup(self, challenger: Candidate, split: Split, *, needed: int) -> Matchup:
        context = self._rig
        # Recorded first: a look that was cut short was still a look.
        with closing(Ledger(context.workspace.runs)) as ledger:
            ledger.record_use(self._store.id, split)
        sandboxed = context.evaluator(self.journal, self._safe_concurrency(needed))
        evaluator = ReusingEvaluator(sandboxed, self._store, context.progress)
        rng = random.Random(f"{self.inputs.seed} {split}")
        return Matchup(evaluator, context.start.candidate, challenger, self._kinds, context.config.objective, rng)

    @cached_property
    def _kinds(self) -> Kinds:
        return find_kinds(self._rig.suite.tasks, self._rig.start.sdk)

    def _unpaid_in_sealed_test(self, challenger: Candidate) -> Counter[str]:
        """How many rollouts each sealed task still needs."""
        tasks, bare = self._rig.suite.split("test"), without_skill(challenger)
        paired = [Job(side, task) for task in tasks for side in (self._rig.start.candidate, challenger)]
        alone = [Job(bare, task) for task in tasks if not task.is_request]
        missing = [*self.evaluator.missing(paired, "test"), *self.evaluator.missing(alone, "no-skill")]
        return Counter(job.task.id for job, _ in missing)

    def _affordable(self, tasks: Sequence[Task], unpaid: Counter[str]) -> Sequence[Task]:
        """The sealed tasks that the budget can still pay for, which are fewer if a kill lost rollouts in flight."""
        meter = self._rig.meter
        left = (meter.budget.rollouts or math.inf) - meter.rollouts
        cheapest_first = sorted(tasks, key=lambda task: unpaid[task.id])
        totals = accumulate(unpaid[task.id] for task in cheapest_first)
        kept = {task.id for task, total in zip(cheapest_first, totals, strict=True) if total <= left}
        if 0 < len(kept) < len(tasks):
            left_out = len(tasks) - len(kept)
            self._rig.progress.say(f"The budget of rollouts leaves out {left_out} of the {len(tasks)} sealed tasks.")
        return [task for task in tasks if task.id in kept] or tasks

    def _safe_concurrency(self, needed: int) -> int:
        """So that a kill loses at most half of the rollouts that the budget has beyond those `needed` for the gate."""
        meter, concurrency = self._rig.meter, self._rig.config.agent.concurrency
        if not meter.budget.rollouts:
            return concurrency
        spare = meter.budget.rollouts - meter.rollouts - needed
        return max(1, min(concurrency, spare // (2 * len(self._rig.models))))
