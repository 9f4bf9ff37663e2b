"""A run's checks alone, with an estimate of its cost from a few rollouts."""

import math
import random

from skilltune.errors import SkilltuneError
from skilltune.evaluation import Job, parts_of
from skilltune.history import Diagnosis, Estimate
from skilltune.runner.needs import Cost
from skilltune.runner.progress import Progress
from skilltune.runner.rig import Rig
from skilltune.runner.scratch import own_temporary_folder
from skilltune.runner.suite import Suite
from skilltune.runner.total_failure import require_a_chance
from skilltune.search import ROLLOUTS_PER_PROPOSAL, cut_by_words, tasks_to_measure
from skilltune.tasks import SPLITS
from skilltune.workspace import Budget, Workspace

SAMPLE = 8


@own_temporary_folder()
def diagnose(workspace: Workspace, progress: Progress, *, explore: bool) -> Diagnosis:
    suite = Suite(workspace)
    suite.require_enough(explore=explore)
    training = suite.split("train")
    with Rig(workspace, suite, progress, budget=Budget()) as rig:
        floor = cut_by_words(rig.start, training)
        rig.check_everything()
        if not explore and (note := suite.wear_note):
            progress.say(note)
        needs = rig.needs(explore=explore)
        jobs = [Job(floor, task) for task in random.Random(0).sample(training, min(len(training), SAMPLE + 1))]
        models = len(rig.models)
        _, evaluator = rig.begin("eval", lambda: models * len(jobs))
        progress.begin("Timing a few rollouts", models * len(jobs))
        # The first rollout pays for reading the skill, which later ones find cached.
        warm_up, timed = (jobs[:1], jobs[1:]) if len(jobs) > 1 else ([], jobs)
        evaluator.evaluate(warm_up, "eval")
        before = rig.meter.spent_on_rollouts()
        made = [part for rollout in evaluator.evaluate(timed, "eval") for part in parts_of(rollout).values()]
        if faults := [rollout for rollout in made if rollout.score is None]:
            raise SkilltuneError(f"{len(faults)} of {len(made)} rollouts met a fault: {faults[0].problem}")
        require_a_chance(training, made)
        after = rig.meter.spent_on_rollouts()
        each = {limit: (after[limit] - before[limit]) / len(made) for limit in after}
        short_of = needs.short_of(Cost(each, rig.meter.dearest_call))
        for limit, need in short_of.items():
            progress.say(f"budget.{limit}: {needs.describe(limit, need, 'at what these rollouts cost')}.")
        budget = workspace.config.budget
        affordable = {
            limit: allowed / each[limit] for limit in each if each[limit] and (allowed := getattr(budget, limit))
        }
        measured = tasks_to_measure(len(training), affordable.get("rollouts", math.inf) / models)
        searching = models * (measured + ROLLOUTS_PER_PROPOSAL * (budget.proposals or 1000))
        later_rounds = 0 if explore else models * suite.gate_round * (suite.likely_gate_rounds - 1)
        rollouts = int(min([searching + needs.final + later_rounds, *affordable.values()]))
        return Diagnosis(
            sandbox=rig.stage.sandbox.name,
            skill_tokens=rig.start.candidate.tokens,
            tasks={name: len(suite.split(name)) for name in SPLITS},
            confirmable_gain=suite.confirmable_gain,
            sampled=len(made),
            estimate=Estimate(
                rollouts=rollouts,
                hours=rollouts * each["hours"],
                tokens=round(rollouts * each["tokens"]),
                dollars=None if rig.meter.usage.dollars is None else rollouts * each["dollars"],
            ),
            short_of=tuple(short_of),
        )
