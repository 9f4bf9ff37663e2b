"""A run's checks alone, with an estimate of its cost from a few rollouts."""

import math
import random

from skilltune.errors import SkilltuneError
from skilltune.execution.costs import Cost
from skilltune.execution.progress import Progress
from skilltune.rollout import Job
from skilltune.rollout.mean import parts_of
from skilltune.run.context import RunContext
from skilltune.run.preflight.order import check_everything
from skilltune.run.scratch import own_temporary_folder
from skilltune.run.suite import Suite
from skilltune.run.total_failure import require_a_chance
from skilltune.search import DEFAULT_SEARCH, cut_by_words
from skilltune.store.eval_records import CostEstimate, Diagnosis
from skilltune.tasks import SPLITS
from skilltune.workspace import Budget, Workspace

SAMPLE = 8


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
        jobs = [Job(trimmed_start, task) for task in random.Random(0).sample(training, min(len(training), SAMPLE + 1))]
        models = len(context.models)
        recorder = context.record("eval")
        recorder.expected_rollouts, executor = models * len(jobs), context.executor(recorder)
        progress.begin("Timing a few rollouts", models * len(jobs))
        # The first rollout pays for reading the skill, which later ones find cached.
        warm_up, timed = (jobs[:1], jobs[1:]) if len(jobs) > 1 else ([], jobs)
        executor.evaluate(warm_up, "eval")
        before = context.meter.spent_on_rollouts()
        made = [part for rollout in executor.evaluate(timed, "eval") for part in parts_of(rollout).values()]
        if faults := [rollout for rollout in made if rollout.score is None]:
            raise SkilltuneError(f"{len(faults)} of {len(made)} rollouts met a fault: {faults[0].problem}")
        require_a_chance(training, made)
        after = context.meter.spent_on_rollouts()
        each = {limit: (after[limit] - before[limit]) / len(made) for limit in after}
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
            sampled=len(made),
            estimate=CostEstimate(
                rollouts=rollouts,
                hours=rollouts * each["hours"],
                tokens=round(rollouts * each["tokens"]),
                dollars=None if context.meter.usage.dollars is None else rollouts * each["dollars"],
            ),
            short_of=tuple(short_of),
        )
