"""A run's two stages on training tasks: cutting the skill to its cap, and the search."""

from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean

from skilltune.errors import SkilltuneError
from skilltune.run.state import Run
from skilltune.run.total_failure import require_a_chance
from skilltune.search import ROLLOUTS_PER_PROPOSAL, Found, Search, State, tasks_to_measure, weigh
from skilltune.search.removals import offer_room
from skilltune.store.run_records import ProposalResult, SearchEstimates
from skilltune.store.study import study_file
from skilltune.verdict.wording import describe_cut


@contextmanager
def searching(run: Run) -> Iterator[None]:
    """Within it, every step is logged for resuming, and what the gate and the sealed test need cannot be spent."""
    with run.budget.searching(), run.executor.searching(run.budget.remaining, on_caught_up=run.reopen):
        yield


def trim_to_cap(run: Run) -> None:
    """Cuts a skill that is over its cap, by measuring which of its sections the agent needs."""
    if not run.checkpoint.trimmed_start.edits:
        return
    context, training = run.context, run.context.suite.split("train")
    _estimate_end(run, still_to_measure=2 * len(training))
    context.progress.begin("Weighing the skill's sections")
    # A request that is scored on loading alone passes whatever is cut.
    attempted = [task for task in training if not task.is_request] or training
    trimmed, cut, run.spare_moves = weigh(context.start, attempted, executor=run.executor, seed=run.inputs.seed)
    cut = cut.model_copy(update={"rollouts": cut.rollouts * len(context.models)})
    run.update(trimmed_start=trimmed, best=trimmed, cut=cut)
    run.store.cut.put(cut)
    run.note_best()
    context.progress.say(describe_cut(cut))


def search_for_edits(run: Run) -> None:
    """Measures the start and searches from it. The checkpoint holds the best set of edits after every step."""
    context, inputs = run.context, run.inputs
    state = _measure_start(run)
    run.budget.require_enough()
    _estimate_end(run)
    context.progress.begin("Searching")
    proposers = context.proposers(run.budget.seconds_left)

    def on_step() -> None:
        _keep_best(run, search.found())

    with study_file(run.store.folder) as write_trial:
        search = Search(
            state, proposers, on_verdict=lambda result: _report(run, result), on_trial=write_trial, on_step=on_step
        )
        try:
            on_step()
            gate_round = 0 if inputs.explore else context.suite.gate_round
            search.run(inputs.earlier_edits, gate_round=gate_round, is_gated=not inputs.explore)
        finally:
            on_step()


def _measure_start(run: Run) -> State:
    context, trimmed, training = run.context, run.checkpoint.trimmed_start, run.context.suite.split("train")
    count = tasks_to_measure(len(training), run.budget.remaining().rollouts)
    _estimate_end(run, still_to_measure=count)
    context.progress.begin("Measuring the start", count * len(context.models))
    state = State(
        context.start,
        trimmed,
        training,
        executor=run.executor,
        objective=context.config.objective,
        seed=run.inputs.seed,
        tunes_skill=context.config.scope.skill,
        is_noisy=context.suite.is_noisy,
        concurrency=run.inputs.search_concurrency,
    )
    offer_room(state, run.spare_moves)
    if not state.start_scores:
        raise SkilltuneError("every rollout of the start met a fault")
    require_a_chance(training, state.measured)
    context.progress.say(
        f"The start{', cut to fit,' if trimmed.edits else ''} scores {fmean(state.start_scores):.1%} "
        f"on {len(state.start_scores)} training tasks{' and requests' if context.config.triggering else ''}. "
        f"Groups of like tasks: {state.groups}."
    )
    if len(state.measured) > 1 and len(problems := {rollout.problem for rollout in state.measured}) == 1:
        for problem in filter(None, problems):
            context.progress.say(f"They all failed alike: {problem:.300}")
    return state


def _keep_best(run: Run, found: Found) -> None:
    estimates = SearchEstimates(
        effects=found.effects, added_tokens=found.added_tokens, estimates=found.estimates, harmful=found.harmful
    )
    run.update(best=found.best, stopped=found.stopped, gate_rounds=found.gate_rounds, estimates=estimates)
    run.note_best()


def _report(run: Run, result: ProposalResult) -> None:
    run.update(proposals=run.checkpoint.proposals + 1)
    _estimate_end(run)
    if not run.executor.is_catching_up:
        run.store.proposals.put(result, str(result.trial))
        run.context.progress.verdict(result)


def _estimate_end(run: Run, still_to_measure: int = 0) -> None:
    """Estimates the rollout at which the run will end, for the time left."""
    context, left = run.context, run.budget.remaining(run.checkpoint.proposals)
    jobs = max(0.0, min(left.rollouts, still_to_measure + ROLLOUTS_PER_PROPOSAL * left.proposals))
    run.recorder.expected_rollouts = context.meter.rollouts + jobs * len(context.models) + run.final_rollouts
