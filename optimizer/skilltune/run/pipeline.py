"""One run: check, cut to fit, search, gate, test, commit."""

from contextlib import ExitStack
from statistics import fmean

from skilltune.errors import InputError, SkilltuneError
from skilltune.execution.allowance import BudgetAllowance
from skilltune.execution.errands import BackgroundErrands
from skilltune.execution.progress import Progress
from skilltune.execution.recorded import RecordedAllowance, RecordedEvaluator, RecordedProposer, first_concurrency
from skilltune.models.local import is_local
from skilltune.run.commits import SNAPSHOT_MESSAGE
from skilltune.run.conclusion import Conclusion
from skilltune.run.context import RunContext
from skilltune.run.earlier import edits_to_recheck
from skilltune.run.parts import NO_PARTS, Parts
from skilltune.run.private import check_snapshot
from skilltune.run.proceedings import Proceedings, inputs_of, require_free_branch_names
from skilltune.run.request import Request, checking
from skilltune.run.scratch import own_temporary_folder
from skilltune.run.suite import Suite
from skilltune.run.total_failure import require_a_chance
from skilltune.search import ROLLOUTS_PER_PROPOSAL, Found, Search, State, cut_by_words, tasks_to_measure, weigh
from skilltune.search.removals import offer_room
from skilltune.skill import Edit
from skilltune.store.run_records import Appraisal, ProposalResult, RunResult
from skilltune.store.study import study_file
from skilltune.verdict.wording import describe_cut
from skilltune.workspace import Workspace


@own_temporary_folder()
def start_run(workspace: Workspace, progress: Progress, request: Request, parts: Parts = NO_PARTS) -> RunResult:
    with ExitStack() as opened:
        with checking(workspace.runs, request):
            suite = Suite(workspace)
            suite.require_enough(explore=request.explore)
            context = opened.enter_context(
                RunContext(workspace, suite, progress, budget=workspace.config.budget, parts=parts)
            )
            proceedings = _check_and_begin(context, request)
        return Run(context, proceedings).execute()


def first_conclusion(context: RunContext, base: str) -> Conclusion:
    trimmed_start = cut_by_words(context.start, context.suite.split("train"))
    return Conclusion(base=base, trimmed_start=trimmed_start, best=trimmed_start)


def _check_and_begin(context: RunContext, request: Request) -> Proceedings:
    _require_committable(context)
    _require_something_to_tune(context)
    earlier = edits_to_recheck(context, request.earlier_run) if request.earlier_run is not None else []
    head = context.repository.head()
    base = context.repository.commit_tree(context.environment.copier.snapshot(), head, SNAPSHOT_MESSAGE)
    check_snapshot(context, head, base)
    conclusion = first_conclusion(context, base)
    context.check_everything(begins="explore" if request.explore else "run")
    options = dict(request) | {"seed": request.seed or 0, "earlier_edits": earlier}
    return Proceedings(context, inputs_of(context, command="run", head=head, base=base, **options), conclusion)


def _require_committable(context: RunContext) -> None:
    require_free_branch_names(context)
    if context.repository.ignored([context.start.skill_file]):
        # Checking out the run's branch would overwrite it without a word, and leaving the branch would delete it.
        raise InputError("is ignored by git; `git add -f` the skill's folder", file=context.start.skill_file)
    scope = context.config.scope
    defining = {symbol.file for symbol in context.start.sdk.symbols.values() if scope.docstrings or scope.signatures}
    for file in [context.start.skill_file, *sorted(defining)]:
        if (context.workspace.root / file).resolve() != context.workspace.root / file:
            raise InputError("is reached by a symbolic link, so an edit to it could not be committed", file=file)


def _require_something_to_tune(context: RunContext) -> None:
    scope, start = context.config.scope, context.start
    if not (scope.skill or scope.docstrings or scope.signatures):
        raise context.workspace.problem("skill.tune", "is false, and no part of an SDK is tuned either")
    if not scope.skill and start.candidate.tokens > start.max_tokens:
        raise context.workspace.problem("skill.tune", "is false, so a skill that is over its cap cannot be cut to fit")


class Run:
    """Resumed, it takes the same steps again, and its recording answers for those that were taken before."""

    def __init__(self, context: RunContext, proceedings: Proceedings) -> None:
        self._rig = context
        self._proceedings = proceedings
        self._conclusion, self._recording = proceedings.conclusion, proceedings.recording
        self._store, self._seed = proceedings.journal.store, proceedings.inputs.seed
        self._training = context.suite.split("train")
        needs = context.needs(explore=proceedings.inputs.explore).recalling(self._store.rollout_rows())
        self._budget = BudgetAllowance(context.meter, needs)
        self._errands = BackgroundErrands(proceedings, self._budget, context.meter)
        self._allowance = RecordedAllowance(self._errands, self._recording)
        self._evaluator = RecordedEvaluator(proceedings.evaluator, self._recording)
        self._moves: tuple[Edit, ...] = ()  # of further sections, should an edit need their room

    def execute(self) -> RunResult:
        return self._proceedings.conclude(self._search)

    def _search(self) -> None:
        with self._budget.searching():
            if self._conclusion.trimmed_start.edits:
                self._cut_to_fit()
            state = self._measure()
            self._budget.require_enough()
            self._improve(state)

    def _improve(self, state: State) -> None:
        self._plan()
        self._rig.progress.begin("Searching")
        proposers = [
            RecordedProposer(each, self._recording, self._store)
            for each in self._rig.proposers(self._budget.seconds_left)
        ]

        def on_step() -> None:
            self._take(search.found())

        inputs = self._proceedings.inputs
        gate_round = 0 if inputs.explore else self._rig.suite.gate_round
        with study_file(self._store.folder) as write_trial, self._errands.working():
            search = Search(state, proposers, on_verdict=self._on_verdict, on_trial=write_trial, on_step=on_step)
            try:
                on_step()
                search.run(inputs.earlier_edits, gate_round=gate_round, is_gated=not inputs.explore)
            finally:
                self._take(search.found())

    def _cut_to_fit(self) -> None:
        context, conclusion = self._rig, self._conclusion
        self._plan(still_to_measure=2 * len(self._training))
        context.progress.begin("Weighing the skill's sections")
        # A request that is scored on loading alone passes whatever is cut.
        attempted = [task for task in self._training if not task.is_request] or self._training
        conclusion.trimmed_start, cut, self._moves = weigh(
            context.start, attempted, evaluator=self._evaluator, allowance=self._allowance, seed=self._seed
        )
        conclusion.cut = cut.model_copy(update={"rollouts": cut.rollouts * len(context.models)})
        conclusion.best = conclusion.trimmed_start
        self._store.put("cut", "", conclusion.cut)
        self._proceedings.note_standing()
        context.progress.say(describe_cut(conclusion.cut))

    def _measure(self) -> State:
        context, trimmed_start, agent = self._rig, self._conclusion.trimmed_start, self._rig.config.agent
        count = tasks_to_measure(len(self._training), self._budget.rollouts_left()[0])
        self._plan(still_to_measure=count)
        context.progress.begin("Measuring the start", count * len(context.models))
        state = State(
            context.start,
            trimmed_start,
            self._training,
            evaluator=self._evaluator,
            allowance=self._allowance,
            objective=context.config.objective,
            seed=self._seed,
            tunes_skill=context.config.scope.skill,
            is_noisy=context.suite.is_noisy,
            # A local model would have to read each trial's skill again whenever it came back to it.
            concurrency=first_concurrency(
                self._recording, 1 if any(map(is_local, context.models)) else agent.concurrency
            ),
            errands=self._errands,
        )
        offer_room(state, self._moves)
        if not state.start_scores:
            raise SkilltuneError("every rollout of the start met a fault")
        require_a_chance(self._training, state.measured)
        context.progress.say(
            f"The start{', cut to fit,' if trimmed_start.edits else ''} scores {fmean(state.start_scores):.1%} "
            f"on {len(state.start_scores)} training tasks{' and requests' if context.config.triggering else ''}. "
            f"Groups of like tasks: {state.groups}."
        )
        if len(state.measured) > 1 and len(problems := {rollout.problem for rollout in state.measured}) == 1:
            for problem in filter(None, problems):
                context.progress.say(f"They all failed alike: {problem:.300}")
        return state

    def _take(self, found: Found) -> None:
        conclusion = self._conclusion
        conclusion.best, conclusion.stopped = found.best, found.stopped
        conclusion.gate_rounds = found.gate_rounds
        conclusion.appraisal = Appraisal(
            effects=found.effects, added_tokens=found.added_tokens, estimates=found.estimates, harmful=found.harmful
        )
        self._proceedings.note_standing()

    def _on_verdict(self, verdict: ProposalResult) -> None:
        self._conclusion.proposals += 1
        self._plan()
        if not self._recording.is_behind:
            self._store.put("verdict", str(verdict.trial), verdict)
            self._rig.progress.verdict(verdict)

    def _plan(self, still_to_measure: int = 0) -> None:
        """Estimates the rollout at which the run will end, for the time left."""
        proposals = self._budget.proposals_left(self._conclusion.proposals)
        searching = max(0.0, min(self._budget.rollouts_left()[0], still_to_measure + ROLLOUTS_PER_PROPOSAL * proposals))
        self._proceedings.ends_at = (
            self._rig.meter.rollouts + searching * len(self._rig.models) + self._proceedings.reserved
        )
