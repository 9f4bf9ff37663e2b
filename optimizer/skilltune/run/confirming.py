"""A run's two stages on held-out tasks, the gate and the sealed test, fitted to what is left of its budget."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from itertools import accumulate

from skilltune.rollout import Job
from skilltune.run.state import Run
from skilltune.run.total_failure import require_a_chance
from skilltune.skill import Candidate
from skilltune.store import Comparison, WorkspaceStore
from skilltune.tasks import Split, Task
from skilltune.verdict.gate import Gate, run_gate
from skilltune.verdict.pairs import Matchup
from skilltune.verdict.sealed import run_sealed_test, without_skill


def take_gate(run: Run) -> Gate:
    """Compares the challenger with the baseline on the validation tasks."""
    context, challenger, rounds = run.context, run.checkpoint.best, run.checkpoint.gate_rounds
    tasks = _held_out(run, "val")
    jobs = [Job(side, task) for task in tasks for side in (run.baseline, challenger)]
    unpaid, a_round = run.executor.unpaid(jobs * rounds, "gate").total(), len(jobs) * len(context.models)
    matchup = _begin_matchup(run, challenger, "val", needed=unpaid)
    run.recorder.expected_rollouts = context.meter.rollouts + unpaid + run.budget.final_rollouts - a_round
    context.progress.begin("Gate", a_round * rounds)
    gate = run_gate(matchup, tasks, rounds)
    require_a_chance(tasks, gate.rollouts)
    return gate


def take_sealed_test(run: Run, winner: Candidate) -> Comparison:
    """Measures the winner against the baseline and against no skill, on tasks that have decided nothing."""
    context, suite = run.context, run.context.suite
    matchup, sealed = _begin_matchup(run, winner, "test", needed=0), _held_out(run, "test")
    paired = [Job(side, task) for task in sealed for side in (run.baseline, winner)]
    alone = [Job(without_skill(winner), task) for task in sealed if not (task.is_request or run.inputs.no_skill)]
    unpaid = run.executor.unpaid(paired, "test") + run.executor.unpaid(alone, "no-skill")
    tasks = _affordable(run, sealed, unpaid)  # none is left out to pay for the pointer
    if suite.pointer_file:
        unpaid += run.executor.unpaid([Job(winner, task) for task in tasks], "pointer")
    run.recorder.expected_rollouts = context.meter.rollouts + sum(unpaid[task.id] for task in tasks)
    context.progress.begin("Sealed test", suite.sealed_rollouts(tasks, no_skill=run.inputs.no_skill))
    earlier_gates = suite.earlier_gates(run.store.id)
    test = run_sealed_test(matchup, tasks, suite.split("val"), run.passed_gate, earlier_gates, suite.pointer_file)
    if suite.pointer_file and not test.pointer:
        context.progress.say(f"A pointer in {suite.pointer_file} is not measured, for lack of budget or for faults.")
    return test


def _held_out(run: Run, split: Split) -> list[Task]:
    return run.context.suite.held_out(split, no_skill=run.inputs.no_skill)


def _begin_matchup(run: Run, challenger: Candidate, split: Split, *, needed: int) -> Matchup:
    context = run.context
    # Recorded first: a look that was cut short was still a look.
    with closing(WorkspaceStore(context.workspace.runs)) as shared:
        shared.record_use(run.store.id, split)
    run.executor.pool.concurrency = _safe_concurrency(run, needed)
    rng = random.Random(f"{run.inputs.seed} {split}")
    return Matchup(run.executor, run.baseline, challenger, context.kinds, context.config.objective, rng)


def _safe_concurrency(run: Run, needed: int) -> int:
    """So low that a kill loses at most half of the rollouts that the budget has beyond those `needed` for the gate."""
    meter, concurrency = run.context.meter, run.context.config.agent.concurrency
    if not meter.budget.rollouts:
        return concurrency
    spare = meter.budget.rollouts - meter.rollouts - needed
    return max(1, min(concurrency, spare // (2 * len(run.context.models))))


def _affordable(run: Run, tasks: Sequence[Task], unpaid: Counter[str]) -> Sequence[Task]:
    """The sealed tasks that the budget can still pay for, which are fewer if a kill lost rollouts in flight."""
    meter = run.context.meter
    left = (meter.budget.rollouts or math.inf) - meter.rollouts
    cheapest_first = sorted(tasks, key=lambda task: unpaid[task.id])
    totals = accumulate(unpaid[task.id] for task in cheapest_first)
    kept = {task.id for task, total in zip(cheapest_first, totals, strict=True) if total <= left}
    if 0 < len(kept) < len(tasks):
        left_out = len(tasks) - len(kept)
        run.context.progress.say(f"The budget of rollouts leaves out {left_out} of the {len(tasks)} sealed tasks.")
    return [task for task in tasks if task.id in kept] or tasks
