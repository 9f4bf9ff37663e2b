"""A run's checks alone, and what a few rollouts with and without the skill say of its cost and its chances."""

import math
import random
from collections.abc import Sequence
from statistics import fmean

from skilltune.errors import SkilltuneError
from skilltune.execution.costs import Cost
from skilltune.execution.meter import amounts
from skilltune.execution.progress import Progress
from skilltune.models import Usage
from skilltune.proposers.waste import lessons_in
from skilltune.rollout import Job
from skilltune.rollout.mean import parts_of
from skilltune.run.context import RunContext
from skilltune.run.preflight.order import check_everything
from skilltune.run.scratch import own_temporary_folder
from skilltune.run.suite import Suite
from skilltune.run.total_failure import require_a_chance
from skilltune.search import DEFAULT_SEARCH, cut_by_words
from skilltune.store import Rollout, mean_effort
from skilltune.store.eval_records import CostEstimate, Diagnosis, Finding, Sample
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
        tasks = random.Random(0).sample(attempted or training, min(len(attempted or training), SAMPLE))
        sides = [trimmed_start, *([without_skill(trimmed_start)] if attempted else [])]
        models = len(context.models)
        recorder = context.record("eval")
        recorder.expected_rollouts, executor = models * len(sides) * len(tasks), context.executor(recorder)
        progress.begin("Trying a few tasks, with the skill and without it", recorder.expected_rollouts)
        # The first rollout pays for reading the skill, which later ones find cached.
        warm_up, rest = (tasks[:1], tasks[1:]) if len(tasks) > 1 else ([], tasks)
        made = _parts(executor.evaluate([Job(side, task) for side in sides[::-1] for task in warm_up], "eval"))
        before = context.meter.spent_on_rollouts()["hours"]
        timed = _parts(executor.evaluate([Job(side, task) for side in sides for task in rest], "eval"))
        hours, made = context.meter.spent_on_rollouts()["hours"] - before, made + timed
        if faults := [rollout for rollout in made if rollout.score is None]:
            raise SkilltuneError(f"{len(faults)} of {len(made)} rollouts met a fault: {faults[0].problem}")
        own, *bare = ([rollout for rollout in made if rollout.candidate == side.id] for side in sides)
        require_a_chance(training, own)
        with_skill, no_skill = summarise_sample(own), summarise_sample(bare[0]) if bare else None
        # Both sides are timed together, so that as many rollouts overlap as will in a run.
        each = {"rollouts": 1.0, "hours": hours / len(timed), **_mean_spend(own)}
        short_of = minimum.short_of(Cost(each, context.meter.dearest_call))
        for limit, need in short_of.items():
            progress.say(f"budget.{limit}: {minimum.describe(limit, need, 'at what these rollouts cost')}.")
        budget = workspace.config.budget
        affordable = {
            limit: allowed / each[limit] for limit in each if each[limit] and (allowed := getattr(budget, limit))
        }
        measured = DEFAULT_SEARCH.tasks_to_measure(len(training), affordable.get("rollouts", math.inf) / models)
        searching = models * (measured + DEFAULT_SEARCH.rollouts_per_proposal * (budget.proposals or 1000))
        later_rounds = 0 if explore else models * suite.gate_round * (suite.likely_gate_rounds - 1)
        rollouts = int(min([searching + minimum.final + later_rounds, *affordable.values()]))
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
            sampled=len(own),
            estimate=CostEstimate(
                rollouts=rollouts,
                hours=rollouts * each["hours"],
                tokens=round(rollouts * each["tokens"]),
                dollars=None if context.meter.usage.dollars is None else rollouts * each["dollars"],
            ),
            short_of=tuple(short_of),
        )


def _parts(rollouts: Sequence[Rollout]) -> list[Rollout]:
    return [part for rollout in rollouts for part in parts_of(rollout).values()]


def _mean_spend(rollouts: Sequence[Rollout]) -> dict[str, float]:
    usages = [*(rollout.usage for rollout in rollouts), *(r.judgement.usage for r in rollouts if r.judgement)]
    return {limit: spent / len(rollouts) for limit, spent in amounts(sum(usages, Usage())).items()}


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
