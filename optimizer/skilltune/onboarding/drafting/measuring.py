"""Tries a sample of tasks on the agent with no skill, to find which are hard, which are broken, and the headroom.

Choosing tasks by these rollouts must not bias a gate. A task that failed by bad luck will do better next time, with any
skill or none. So the rollouts are never stored where a run could use them, no skill takes part in them, the choice is
blind to splits, and the score is of first tries at the whole sample, before any task is dropped for being easy.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import geometric_mean

from skilltune.errors import BudgetSpentError, SkilltuneError
from skilltune.execution.meter import Meter
from skilltune.execution.rollout_pool import RolloutPool
from skilltune.models import count_tokens
from skilltune.onboarding.drafting.audit import audit
from skilltune.onboarding.drafting.drafts import DraftingContext, Flaw
from skilltune.onboarding.drafting.results import Difficulty, Measurement, TriedTask
from skilltune.onboarding.drafting.soundness import naming_the_library
from skilltune.onboarding.drafting.suite_builder import SuiteBuilder
from skilltune.proposers.waste import last_run
from skilltune.rollout import Job, RolloutRunner
from skilltune.run.commands.doctor import passed_at_once, summarise_sample
from skilltune.skill import Candidate
from skilltune.store import Effort, Rollout
from skilltune.tasks import Task
from skilltune.verdict.rule import SMALLEST_SAVING
from skilltune.verdict.sealed import without_skill

TRIES = 2  # a task that fails this many times is audited


def choose_sample(new: Sequence[Task], older: Sequence[Task], count: int) -> list[Task]:
    """Tasks at random: new ones first, and one of each group before a second of any."""
    sample: list[Task] = []
    for tasks in (new, older):
        seen, turns = Counter[str](), []
        for task in random.Random(0).sample(tasks, len(tasks)):
            turns.append((seen[task.unit], task))
            seen[task.unit] += 1
        sample += [task for _, task in sorted(turns, key=lambda turn: turn[0]) if not task.is_request]
    return sample[:count]


def measure(context: DraftingContext, runner: RolloutRunner, meter: Meter, sample: Sequence[Task]) -> Measurement:
    """Has the agent's first model attempt each task, again if it fails, and audits those that it never passes."""
    start, progress, model = context.environment.start, context.progress, runner.models[0]
    tries, faults, stopped = defaultdict[str, list[Rollout]](list), list[Rollout](), None

    def note(_: Candidate, rollout: Rollout) -> None:
        (faults if rollout.score is None else tries[rollout.task]).append(rollout)
        progress.advance()

    def always_failed(times: int) -> list[Task]:
        return [task for task in sample if sum(rollout.status != "passed" for rollout in tries[task.id]) == times]

    pool = RolloutPool(runner, meter, note, context.workspace.config.agent.concurrency)
    with pool.open():
        try:
            for done in range(TRIES):
                if tasks := [task for task in always_failed(done) if not runner.refusal(task)]:
                    progress.begin("Trying the failures again" if done else "Trying tasks with no skill", len(tasks))
                    jobs = [Job(without_skill(start.candidate), naming_the_library(task, start.sdk)) for task in tasks]
                    pool.submit([(job, model) for job in jobs], "eval")()
        except BudgetSpentError as error:
            stopped = error.limit
        if suspects := always_failed(TRIES):
            progress.begin("Auditing the tasks that always failed")
        audits = {t.id: pool.call(partial(audit, t, tries[t.id], start.sdk, context.model)) for t in suspects}
        flaws = {task: flaw for task, result in audits.items() if (flaw := result())}
    if faults and not any(tries.values()):
        raise SkilltuneError(f"every rollout met a fault: {faults[0].problem}")
    sound = [rollouts[0] for task, rollouts in tries.items() if rollouts and task not in flaws]
    left = {task.id: _least_left(task, tries[task.id][0], start.candidate.tokens) for task in sample if tries[task.id]}
    return Measurement(
        model=model,
        tasks=tuple(_tried(tries[task], flaws.get(task), left[task]) for task in left),
        no_skill=summarise_sample(sound) if sound else None,
        skill_tokens=start.candidate.tokens,
        most_saved=1 - geometric_mean([left[rollout.task] for rollout in sound] or [1]),
        rollouts=meter.rollouts,
        stopped=stopped,
    )


def keep_the_hard(suite: SuiteBuilder, measurement: Measurement, size: float) -> Measurement:
    """Drops the new drafts that are broken, and then the easiest while the suite has more than `size` tasks."""
    ours = {task.id for task in suite.droppable()}
    tried = [task for task in measurement.tasks if task.id in ours]
    flaws = {task.id: Flaw(task.cause, task.problem) for task in tried if task.cause}
    easy = [task for task in tried if task.difficulty == "easy"]
    easy.sort(key=lambda task: task.effort.size if task.effort else 0)
    spare = easy[: int(max(0, len(suite.tasks) - len(flaws) - size))]
    flaws |= {task.id: Flaw("too_easy") for task in spare}
    suite.revise(flaws, selected={task.id for task in tried if spare and task.difficulty in ("failed", "struggled")})
    tasks = tuple(task.model_copy(update={"dropped": task.id in flaws}) for task in measurement.tasks)
    return measurement.model_copy(update={"tasks": tasks})


def _least_left(task: Task, rollout: Rollout, skill_tokens: int) -> float:
    """The share of its effort that an attempt would still take, had the skill led it straight to its last step."""
    tokens = skill_tokens + count_tokens(task.prompt) + count_tokens(last_run(rollout))
    return Effort(turns=1, tokens=tokens).size / rollout.effort.size if rollout.effort else 1


def _tried(rollouts: Sequence[Rollout], flaw: Flaw | None, least_left: float) -> TriedTask:
    first = rollouts[0]
    is_easy = passed_at_once(first) or least_left > 1 - SMALLEST_SAVING
    difficulty: Difficulty = "failed" if first.status != "passed" else "easy" if is_easy else "struggled"
    return TriedTask(
        id=first.task,
        difficulty="broken" if flaw else difficulty,
        scores=tuple(rollout.score or 0 for rollout in rollouts),
        effort=first.effort,
        cause=flaw.cause if flaw else None,
        problem=flaw.detail if flaw else first.problem,
    )
