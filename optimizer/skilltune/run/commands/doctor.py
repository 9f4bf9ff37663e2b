"""A run's checks alone, and what a few rollouts with and without the skill say of its cost and its chances."""

import random
from collections.abc import Sequence
from statistics import fmean

from skilltune.errors import SkilltuneError
from skilltune.execution.costs import Cost
from skilltune.execution.meter import amounts
from skilltune.execution.progress import Progress
from skilltune.models import Usage, is_handed_off, is_local
from skilltune.proposers.waste import lessons_in
from skilltune.rollout import Job
from skilltune.rollout.mean import parts_of
from skilltune.run.context import RunContext
from skilltune.run.preflight.order import check_everything
from skilltune.run.scratch import own_temporary_folder
from skilltune.run.sizing import RunSizer
from skilltune.run.suite import Suite
from skilltune.run.total_failure import require_a_chance
from skilltune.search import DEFAULT_SEARCH, cut_by_words
from skilltune.store import Rollout, mean_effort
from skilltune.store.eval_records import Diagnosis, Finding, Sample
from skilltune.store.run_store import run_names
from skilltune.tasks import SPLITS
from skilltune.verdict.rule import SLIVER, SMALLEST_SAVING
from skilltune.verdict.sealed import without_skill
from skilltune.workspace import Budget, Workspace

SAMPLE = 5  # tasks, each with the skill and without it


@own_temporary_folder()
def diagnose(workspace: Workspace, progress: Progress, *, explore: bool) -> Diagnosis:
    suite = Suite(workspace)
    suite.require_enough(explore=explore)
    training = suite.split("train")
    with RunContext(workspace, suite, progress, budget=Budget()) as context:
        trimmed_start = cut_by_words(context.start, training)
        check_everything(context)
        if not explore and (note := suite.wear_note):
            progress.say(note)
        minimum = context.minimum_budget(explore=explore)
        # A request is scored on loading alone, so it says nothing of a side with no skill to load.
        attempted = [task for task in training if not task.is_request]
        # Other tasks each time: the provider may still have the last ones' whole conversations in its cache.
        seed = len(run_names(workspace.runs, with_evals=True))
        tasks = random.Random(seed).sample(attempted or training, min(len(attempted or training), SAMPLE))
        sides = [trimmed_start, *([without_skill(trimmed_start)] if attempted else [])]
        models = len(context.models)
        recorder = context.record("eval")
        recorder.expected_rollouts, executor = models * len(sides) * len(tasks), context.executor(recorder)
        progress.begin("Trying a few tasks, with the skill and without it", recorder.expected_rollouts)
        # The first rollout pays for reading the skill, which later ones find cached.
        warm_up, rest = (tasks[:1], tasks[1:]) if len(tasks) > 1 else ([], tasks)
        made = _parts(executor.evaluate([Job(side, task) for side in sides[::-1] for task in warm_up], "eval"))
        before, used = context.meter.spent_on_rollouts()["hours"], recorder.usage_of[trimmed_start.id]
        timed = _parts(executor.evaluate([Job(side, task) for side in sides for task in rest], "eval"))
        hours, made = context.meter.spent_on_rollouts()["hours"] - before, made + timed
        if faults := [rollout for rollout in made if rollout.score is None]:
            raise SkilltuneError(f"{len(faults)} of {len(made)} rollouts met a fault: {faults[0].problem}")
        own, *bare = ([rollout for rollout in made if rollout.candidate == side.id] for side in sides)
        require_a_chance(training, own)
        with_skill, no_skill = summarise_sample(own), summarise_sample(bare[0]) if bare else None
        # Both sides are timed together, so that as many rollouts overlap as will in a run.
        timing = {"rollouts": 1.0, "hours": hours / len(timed)}
        cost = Cost(timing | _mean_spend(own), context.meter.dearest_call)
        hit_rate = _hit_rate(used, recorder.usage_of[trimmed_start.id]) if _is_hosted(context) else None
        searching = {"dollars": _dollars_under_an_edit(own[:models], own)} if hit_rate else {}
        minimum = minimum._replace(each_no_skill=_mean_spend(bare[0]) if bare else {})
        is_priced = context.meter.usage.dollars is not None
        sizer = RunSizer(suite, minimum, cost, {**cost.each, **searching}, is_priced=is_priced)
        plan, short_of = sizer.plan(), minimum.short_of(cost)
        for limit, need in short_of.items():
            progress.say(f"budget.{limit}: {minimum.describe(limit, need, 'at what these rollouts cost')}.")
        return Diagnosis(
            sandbox=context.environment.sandbox.name,
            skill_tokens=context.start.candidate.tokens,
            tasks={name: len(suite.split(name)) for name in SPLITS},
            confirmable_gain=suite.confirmable_gain,
            confirmable_saving=None if explore else suite.confirmable_saving,
            with_skill=with_skill,
            no_skill=no_skill,
            finding=_finding(with_skill, no_skill) if no_skill else None,
            skill_helps=bool(no_skill and _helps(with_skill, no_skill)),
            pointer_note=suite.pointer_note(own),
            sampled=len(own),
            rollout=sizer.estimate(cost.each),
            cache_hit_rate=hit_rate,
            plan=plan,
            estimate=plan.total,
            short_of=tuple(short_of),
        )


def _parts(rollouts: Sequence[Rollout]) -> list[Rollout]:
    return [part for rollout in rollouts for part in parts_of(rollout).values()]


def _mean_spend(rollouts: Sequence[Rollout]) -> dict[str, float]:
    usages = [*(rollout.usage for rollout in rollouts), *(r.judgement.usage for r in rollouts if r.judgement)]
    return {limit: spent / len(rollouts) for limit, spent in amounts(sum(usages, Usage())).items()}


def _is_hosted(context: RunContext) -> bool:
    return not all(is_local(each.model) or is_handed_off(each.model) for each in context.config.agent.model)


def _hit_rate(before: Usage, after: Usage) -> float | None:
    prompts = after.prompt_tokens - before.prompt_tokens
    return (after.cached_tokens - before.cached_tokens) / prompts if prompts else None


def _dollars_under_an_edit(first: Sequence[Rollout], every: Sequence[Rollout]) -> float:
    """An edit's first batch of rollouts is sent at once, so each of them finds the cache as cold as the `first` did."""
    cold, mean = _mean_spend(first)["dollars"], _mean_spend(every)["dollars"]
    return mean + max(0.0, cold - mean) * DEFAULT_SEARCH.batch / DEFAULT_SEARCH.rollouts_per_proposal


def summarise_sample(rollouts: Sequence[Rollout]) -> Sample:
    return Sample(
        tasks=len({rollout.task for rollout in rollouts}),
        score=fmean(rollout.score or 0 for rollout in rollouts),
        effort=mean_effort(rollout.effort for rollout in rollouts),
        at_once=all(map(passed_at_once, rollouts)),
    )


def passed_at_once(rollout: Rollout) -> bool:
    """Besides one run of code, an agent may need a turn to load the skill and one to give its answer."""
    is_short = len(rollout.code) <= 1 and (not rollout.effort or rollout.effort.turns <= 2 + bool(rollout.loaded))
    return rollout.status == "passed" and is_short and not lessons_in(rollout)


def _helps(with_skill: Sample, no_skill: Sample) -> bool:
    lead, own, bare = with_skill.score - no_skill.score, with_skill.effort, no_skill.effort
    saves = bool(own and bare and own.size <= (1 - SMALLEST_SAVING) * bare.size)
    return lead > SLIVER or (lead >= -SLIVER and with_skill.score > 0 and saves)


def _finding(with_skill: Sample, no_skill: Sample) -> Finding:
    if no_skill.at_once and not _helps(with_skill, no_skill):
        return "needs no skill"
    return "too easy" if with_skill.at_once else "room to improve"
