"""One run: check, search, gate, test, commit."""

import random
from contextlib import closing
from statistics import fmean

import optuna
from sqlalchemy import URL

from skilltune.errors import InputError, SkilltuneError
from skilltune.evaluation import BudgetSpentError, Verdict
from skilltune.proposers import cut_to_fit
from skilltune.runner.allowance import BudgetAllowance
from skilltune.runner.conclusion import Conclusion, record
from skilltune.runner.progress import Progress
from skilltune.runner.result import RunInputs, RunResult
from skilltune.runner.rig import Rig
from skilltune.runner.suite import Suite
from skilltune.search import ROLLOUTS_PER_PROPOSAL, Comparison, Search, State, compare, tasks_to_measure
from skilltune.skill import Candidate
from skilltune.store import Ledger
from skilltune.tasks import Split
from skilltune.workspace import Workspace


def run(workspace: Workspace, progress: Progress, *, seed: int, explore: bool) -> RunResult:
    suite = Suite(workspace)
    suite.require_enough(explore=explore)
    with Rig(workspace, suite, progress, budget=workspace.config.budget) as rig:
        _require_committable(rig)
        return _Run(rig, seed=seed, explore=explore).execute()


def _require_committable(rig: Rig) -> None:
    """What would otherwise fail only at the end of the night."""
    if blocker := rig.repository.existing_branch("skilltune", "skilltune-unconfirmed"):
        raise InputError(f"git cannot make the branch {blocker}/<run> while one named {blocker} exists; rename it")
    for file in [rig.start.skill_file, *(rig.start.sdk.sources if rig.config.tunes_docstrings else ())]:
        if (rig.workspace.root / file).resolve() != rig.workspace.root / file:
            raise InputError("is reached by a symbolic link, so an edit to it could not be committed", file=file)


class _Run:
    def __init__(self, rig: Rig, *, seed: int, explore: bool) -> None:
        self._rig = rig
        self._seed = seed
        self._explore = explore
        head = rig.repository.head()
        floor = cut_to_fit(rig.start, rig.suite.split("train"))
        self._conclusion = Conclusion(head=head, tree=rig.repository.snapshot(rig.stage.tuned_paths), floor=floor)
        rig.check_everything()
        self._reserved = 0 if explore else rig.suite.final_rollouts
        self._allowance = BudgetAllowance(rig.meter, reserved=self._reserved)
        self._proposals = 0
        self._ends_at = 0.0
        self._store, self._evaluator = rig.begin("run", lambda: self._ends_at)
        inputs = RunInputs(config=rig.config, tasks=tuple(rig.suite.tasks), seed=seed, explore=explore, head=head)
        self._store.put("inputs", "", inputs)

    def execute(self) -> RunResult:
        rig, conclusion = self._rig, self._conclusion
        try:
            best = self._search()
            if best.id != conclusion.floor.id and not self._explore:
                conclusion.gate = self._compare(best, "val")
            if not self._explore and (winner := conclusion.winner):
                conclusion.test = self._compare(winner, "test")
        except BudgetSpentError as spent:
            conclusion.cut_short = spent.limit
        except BaseException as error:  # whatever it is, the night's work is kept
            conclusion.cut_short = "interrupted" if isinstance(error, KeyboardInterrupt) else "error"
            result = record(rig, self._store, conclusion)
            if kept := result.branch or result.unconfirmed_branch:
                rig.progress.say(f"The run ended early. Its best candidate so far is on the branch {kept}.")
            raise
        return record(rig, self._store, conclusion)

    def _search(self) -> Candidate:
        state = self._measure()
        self._plan()
        self._rig.progress.begin("Searching")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study_file = URL.create("sqlite", database=str(self._store.folder / "study.db"))
        storage = optuna.storages.RDBStorage(study_file.render_as_string())
        search = Search(
            state, self._rig.proposers(self._allowance.seconds_left), storage=storage, on_verdict=self._on_verdict
        )
        try:
            search.run()
        finally:
            self._conclusion.found = search.found()
            storage.engine.dispose()
        return self._conclusion.found.best

    def _measure(self) -> State:
        rig, training = self._rig, self._rig.suite.split("train")
        count = tasks_to_measure(len(training), self._allowance.rollouts_left()[0])
        self._plan(still_to_measure=count)
        rig.progress.begin("Measuring the start", count)
        state = State(
            rig.start,
            self._conclusion.floor,
            training,
            evaluator=self._evaluator,
            allowance=self._allowance,
            objective=rig.config.objective,
            seed=self._seed,
        )
        if not state.start_scores:
            raise SkilltuneError("every rollout of the start met a fault")
        rig.progress.say(
            f"The start scores {fmean(state.start_scores):.1%} on {len(state.start_scores)} training tasks. "
            f"Groups of like tasks: {state.groups}."
        )
        return state

    def _compare(self, challenger: Candidate, split: Split) -> Comparison:
        rig, tasks = self._rig, self._rig.suite.split(split)
        # Recorded first: a look that was cut short was still a look.
        with closing(Ledger(rig.workspace.runs)) as ledger:
            ledger.record_use(self._store.id, split)
        self._ends_at = rig.meter.rollouts + (self._reserved if split == "val" else 2 * len(tasks))
        rig.progress.begin("Gate" if split == "val" else "Sealed test", 2 * len(tasks))
        return compare(
            self._evaluator,
            rig.start.candidate,
            challenger,
            tasks,
            phase="gate" if split == "val" else "test",
            objective=rig.config.objective,
            rng=random.Random(f"{self._seed} {split}"),
        )

    def _on_verdict(self, verdict: Verdict) -> None:
        self._proposals += 1
        self._store.put("verdict", str(verdict.trial), verdict)
        self._plan()
        self._rig.progress.verdict(verdict)

    def _plan(self, still_to_measure: int = 0) -> None:
        """Estimates the rollout at which the run will end, for the time left."""
        by_proposals = still_to_measure + ROLLOUTS_PER_PROPOSAL * self._allowance.proposals_left(self._proposals)
        searching = max(0.0, min(self._allowance.rollouts_left()[0], by_proposals))
        self._ends_at = self._rig.meter.rollouts + searching + self._reserved
