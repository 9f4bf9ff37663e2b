"""A run's stages on training tasks: pricing the sealed test, cutting the skill to its cap, and the search."""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean

from skilltune.errors import SkilltuneError
from skilltune.execution.costs import NO_SKILL_SAMPLE
from skilltune.rollout import Job
from skilltune.run.state import Run
from skilltune.run.total_failure import require_a_chance
from skilltune.search import SearchObserver, SearchProblem, SearchResult, cut_to_cap, search
from skilltune.skill import Edit
from skilltune.store import Rollout, mean_effort
from skilltune.store.run_records import ProposalResult
from skilltune.store.study import study_storage
from skilltune.verdict.sealed import without_skill
from skilltune.verdict.wording import describe_cut


def price_no_skill(run: Run) -> None:
    """Tries a few training tasks with no skill, so that the search leaves what that side of the sealed test costs.

    It is often the dearest side, and it comes last.
    """
    context, minimum, budget = run.context, run.budget.minimum, run.context.config.budget
    attempted = [task for task in context.suite.split("train") if not task.is_request]
    tasks = random.Random(run.inputs.seed).sample(attempted, min(len(attempted), NO_SKILL_SAMPLE))
    count = len(tasks) * minimum.models
    has_room = (budget.rollouts or math.inf) - context.meter.rollouts >= count + minimum.search + minimum.final
    if run.is_writable and minimum.no_skill and (budget.dollars or budget.tokens) and has_room:
        context.progress.begin("Finding what a task costs with no skill", count)
        bare = without_skill(run.checkpoint.trimmed_start)
        with run.budget.reserving():
            run.executor.evaluate([Job(bare, task) for task in tasks], "eval")
        run.recount_budget()


@contextmanager
def searching(run: Run) -> Iterator[None]:
    """Within it, every step is logged for resuming, and what the gate and the sealed test need cannot be spent."""
    with run.budget.reserving(), run.executor.logging_steps(run.budget.remaining, on_caught_up=run.reopen):
        yield


def trim_to_cap(run: Run) -> tuple[Edit, ...]:
    """Cuts a skill that is over its cap, and gives the moves of further sections, should an edit need their room."""
    if not run.checkpoint.trimmed_start.edits:
        return ()
    context, training = run.context, run.context.suite.split("train")
    _estimate_end(run, still_to_measure=2 * len(training))
    context.progress.begin("Weighing the skill's sections")
    trimmed, cut, spare_moves = cut_to_cap(
        context.start, training, run.executor, seed=run.inputs.seed, settings=context.overrides.search
    )
    cut = cut.model_copy(update={"rollouts": cut.rollouts * len(context.models)})
    run.update(trimmed_start=trimmed, best=trimmed, cut=cut)
    run.store.cut.put(cut)
    run.note_best()
    context.progress.say(describe_cut(cut))
    return spare_moves


def search_for_edits(run: Run, spare_moves: Sequence[Edit]) -> None:
    """Measures the start and searches from it. The checkpoint holds the best set of edits after every step."""
    context, inputs, settings = run.context, run.inputs, run.context.overrides.search
    problem = SearchProblem(
        context.start,
        run.checkpoint.trimmed_start,
        context.suite.split("train"),
        objective=context.config.objective,
        seed=inputs.seed,
        spare_moves=spare_moves,
        earlier_edits=inputs.earlier_edits,
        tunes_skill=context.config.scope.skill,
        is_noisy=context.suite.is_noisy,
        concurrency=inputs.search_concurrency,
        gate_round=0 if inputs.explore else context.suite.gate_round,
        is_gated=not inputs.explore,
    )
    proposers = context.proposers(run.budget.seconds_left)
    storage = study_storage(run.store.study_file, lambda: run.executor.is_catching_up)
    count = settings.tasks_to_measure(len(problem.training), run.budget.remaining().rollouts)
    _estimate_end(run, still_to_measure=count)
    context.progress.begin("Measuring the start", count * len(context.models))
    search(problem, proposers, run.executor, observer=_RunObserver(run), storage=storage, settings=settings)


class _RunObserver(SearchObserver):
    """Stores what a search finds as it goes, and tells the user."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def on_measured(self, rollouts: Sequence[Rollout], groups: int) -> None:
        run, context = self._run, self._run.context
        if not (scores := [rollout.score for rollout in rollouts if rollout.score is not None]):
            raise SkilltuneError("every rollout of the start met a fault")
        require_a_chance(context.suite.split("train"), rollouts)
        context.progress.say(
            f"The start{', cut to fit,' if run.checkpoint.trimmed_start.edits else ''} scores {fmean(scores):.1%} "
            f"on {len(scores)} training tasks{' and requests' if context.config.triggering else ''}. "
            f"Groups of like tasks: {groups}."
        )
        if effort := mean_effort(rollout.effort for rollout in rollouts):
            context.progress.say(f"It takes {effort.turns:.1f} turns and {effort.tokens:,.0f} tokens a task.")
        if len(rollouts) > 1 and len(problems := {rollout.problem for rollout in rollouts}) == 1:
            for problem in filter(None, problems):
                context.progress.say(f"They all failed alike: {problem:.300}")
        run.budget.require_enough()
        _estimate_end(run)
        context.progress.begin("Searching")

    def on_proposal(self, result: ProposalResult) -> None:
        run = self._run
        run.update(proposals=run.checkpoint.proposals + 1)
        _estimate_end(run)
        if not run.executor.is_catching_up:
            run.store.proposals.put(result, str(result.trial))
            run.context.progress.proposal_judged(result)

    def on_best(self, so_far: SearchResult) -> None:
        best, estimates, _, stopped, gate_rounds = so_far
        self._run.update(best=best, estimates=estimates, stopped=stopped, gate_rounds=gate_rounds)
        self._run.note_best()


def _estimate_end(run: Run, still_to_measure: int = 0) -> None:
    """Estimates the rollout at which the run will end, for the time left."""
    context, left = run.context, run.budget.remaining(run.checkpoint.proposals)
    jobs = max(
        0.0, min(left.rollouts, still_to_measure + context.overrides.search.rollouts_per_proposal * left.proposals)
    )
    run.recorder.expected_rollouts = context.meter.rollouts + jobs * len(context.models) + run.budget.final_rollouts
