"""One run: check, cut to fit, search, gate, test, commit."""

from collections.abc import Sequence
from statistics import fmean

import optuna
from sqlalchemy import URL

from skilltune.errors import InputError, SkilltuneError
from skilltune.evaluation import Verdict
from skilltune.history import Appraisal, RunResult, describe_cut
from skilltune.runner.allowance import BudgetAllowance
from skilltune.runner.commits import SNAPSHOT_MESSAGE
from skilltune.runner.conclusion import Conclusion
from skilltune.runner.earlier import edits_to_recheck
from skilltune.runner.proceedings import Proceedings, require_free_branch_names
from skilltune.runner.progress import Progress
from skilltune.runner.rig import Rig
from skilltune.runner.suite import Suite
from skilltune.search import ROLLOUTS_PER_PROPOSAL, Found, Search, State, cut_by_words, tasks_to_measure, weigh
from skilltune.skill import Edit
from skilltune.store import CHECKING_LOCK, holding
from skilltune.workspace import Workspace


def run(workspace: Workspace, progress: Progress, *, seed: int, explore: bool, earlier_run: str | None) -> RunResult:
    suite = Suite(workspace)
    suite.require_enough(explore=explore)
    with Rig(workspace, suite, progress, budget=workspace.config.budget) as rig:
        with holding(workspace.runs / CHECKING_LOCK):
            _require_committable(rig)
            _require_something_to_tune(rig)
            earlier = edits_to_recheck(rig, earlier_run) if earlier_run is not None else []
            checked = _Run(rig, seed=seed, explore=explore, earlier=earlier)
        return checked.execute()


def _require_committable(rig: Rig) -> None:
    require_free_branch_names(rig)
    if rig.repository.ignored([rig.start.skill_file]):
        # Checking out the run's branch would overwrite it without a word, and leaving the branch would delete it.
        raise InputError("is ignored by git; `git add -f` the skill's folder", file=rig.start.skill_file)
    scope = rig.config.scope
    defining = {symbol.file for symbol in rig.start.sdk.symbols.values() if scope.docstrings or scope.signatures}
    for file in [rig.start.skill_file, *sorted(defining)]:
        if (rig.workspace.root / file).resolve() != rig.workspace.root / file:
            raise InputError("is reached by a symbolic link, so an edit to it could not be committed", file=file)


def _require_something_to_tune(rig: Rig) -> None:
    scope, start = rig.config.scope, rig.start
    if not (scope.skill or scope.docstrings or scope.signatures):
        raise rig.workspace.problem("skill.tune", "is false, and no part of an SDK is tuned either")
    if not scope.skill and start.candidate.tokens > start.max_tokens:
        raise rig.workspace.problem("skill.tune", "is false, so a skill that is over its cap cannot be cut to fit")


class _Run:
    def __init__(self, rig: Rig, *, seed: int, explore: bool, earlier: Sequence[Edit]) -> None:
        self._earlier = earlier
        self._rig = rig
        self._seed = seed
        self._training = rig.suite.split("train")
        head = rig.repository.head()
        base = rig.repository.commit_tree(rig.repository.snapshot(rig.stage.tuned_paths), head, SNAPSHOT_MESSAGE)
        floor = cut_by_words(rig.start, self._training)
        self._conclusion = Conclusion(base=base, floor=floor, best=floor)
        rig.check_everything()
        self._proceedings = Proceedings(rig, self._conclusion, command="run", head=head, seed=seed, explore=explore)
        self._store, self._evaluator = self._proceedings.journal.store, self._proceedings.evaluator
        self._allowance = BudgetAllowance(rig.meter, reserved=self._proceedings.reserved)

    def execute(self) -> RunResult:
        return self._proceedings.conclude(self._search)

    def _search(self) -> None:
        if self._conclusion.floor.edits:
            self._cut_to_fit()
        state = self._measure()
        self._plan()
        self._rig.progress.begin("Searching")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study_file = URL.create("sqlite", database=str(self._store.folder / "study.db"))
        storage = optuna.storages.RDBStorage(study_file.render_as_string())
        search: Search = Search(
            state,
            self._rig.proposers(self._allowance.seconds_left),
            storage=storage,
            on_verdict=self._on_verdict,
            on_step=lambda: self._take(search.found()),
        )
        try:
            self._take(search.found())
            search.run(self._earlier)
        finally:
            self._take(search.found())
            storage.engine.dispose()

    def _cut_to_fit(self) -> None:
        rig, conclusion = self._rig, self._conclusion
        self._plan(still_to_measure=2 * len(self._training))
        rig.progress.begin("Weighing the skill's sections")
        conclusion.floor, conclusion.cut = weigh(
            rig.start, self._training, evaluator=self._evaluator, allowance=self._allowance, seed=self._seed
        )
        conclusion.best = conclusion.floor
        self._store.put("cut", "", conclusion.cut)
        self._proceedings.note_standing()
        rig.progress.say(describe_cut(conclusion.cut))

    def _measure(self) -> State:
        rig, floor = self._rig, self._conclusion.floor
        count = tasks_to_measure(len(self._training), self._allowance.rollouts_left()[0])
        self._plan(still_to_measure=count)
        rig.progress.begin("Measuring the start", count)
        state = State(
            rig.start,
            floor,
            self._training,
            evaluator=self._evaluator,
            allowance=self._allowance,
            objective=rig.config.objective,
            seed=self._seed,
            tunes_skill=rig.config.scope.skill,
        )
        if not state.start_scores:
            raise SkilltuneError("every rollout of the start met a fault")
        rig.progress.say(
            f"The start{', cut to fit,' if floor.edits else ''} scores {fmean(state.start_scores):.1%} "
            f"on {len(state.start_scores)} training tasks. Groups of like tasks: {state.groups}."
        )
        return state

    def _take(self, found: Found) -> None:
        conclusion = self._conclusion
        conclusion.best, conclusion.stopped = found.best, found.stopped
        conclusion.appraisal = Appraisal(
            effects=found.effects, added_tokens=found.added_tokens, estimates=found.estimates
        )
        self._proceedings.note_standing()

    def _on_verdict(self, verdict: Verdict) -> None:
        self._conclusion.proposals += 1
        self._store.put("verdict", str(verdict.trial), verdict)
        self._plan()
        self._rig.progress.verdict(verdict)

    def _plan(self, still_to_measure: int = 0) -> None:
        """Estimates the rollout at which the run will end, for the time left."""
        proposals = self._allowance.proposals_left(self._conclusion.proposals)
        searching = max(
            0.0, min(self._allowance.rollouts_left()[0], still_to_measure + ROLLOUTS_PER_PROPOSAL * proposals)
        )
        self._proceedings.ends_at = self._rig.meter.rollouts + searching + self._proceedings.reserved
