"""Scores one version of the skill and the SDK."""

from collections import Counter
from contextlib import closing
from statistics import fmean

from skilltune.errors import InputError, SkilltuneError
from skilltune.evaluation import Job
from skilltune.frozen import Frozen
from skilltune.models import Usage
from skilltune.runner.checks import check_sandbox
from skilltune.runner.progress import Progress
from skilltune.runner.rig import Rig
from skilltune.runner.suite import Suite
from skilltune.store import Ledger, Status
from skilltune.tasks import Split
from skilltune.workspace import Budget, Workspace


class TaskResult(Frozen):
    id: str
    split: Split | None
    score: float | None
    status: Status
    problem: str


class Evaluation(Frozen):
    run: str
    score: float
    results: tuple[TaskResult, ...]
    skill_tokens: int
    ran_first_try: float
    errors: dict[str, int]
    missing_names: dict[str, int]
    usage: Usage
    seconds: float


def evaluate(
    workspace: Workspace, progress: Progress, *, split: Split | None, ref: str | None, with_skill: bool
) -> Evaluation:
    suite = Suite(workspace)
    tasks = suite.split(split) if split else suite.tasks
    if not tasks:
        raise InputError(f"no task is in the split {split!r}", file=workspace.tasks_file)
    with Rig(workspace, suite, progress, budget=Budget(), ref=ref) as rig:
        check_sandbox(workspace, rig.stage, progress)
        candidate = rig.start.candidate
        if not with_skill:
            candidate = candidate.model_copy(update={"id": "no-skill", "skill": "", "tokens": 0, "companions": ()})
        journal, evaluator = rig.begin("eval", lambda: len(tasks))
        store = journal.store
        with closing(Ledger(workspace.runs)) as ledger:
            for seen in {task.split for task in tasks if task.split} - {"train"}:
                ledger.record_use(store.id, seen)
        progress.begin("Evaluating", len(tasks))
        rollouts = evaluator.evaluate([Job(candidate, task) for task in tasks], "eval")
        scored = [rollout for rollout in rollouts if rollout.score is not None]
        if not scored:
            raise SkilltuneError(f"every rollout met a fault: {rollouts[-1].problem}")
        evaluation = Evaluation(
            run=store.id,
            score=fmean(rollout.score or 0.0 for rollout in scored),
            results=tuple(
                TaskResult(id=task.id, split=task.split, score=r.score, status=r.status, problem=r.problem)
                for task, r in zip(tasks, rollouts, strict=True)
            ),
            skill_tokens=candidate.tokens,
            ran_first_try=fmean(rollout.quality.ran_first_try for rollout in scored),
            errors=dict(sum((Counter(r.quality.errors) for r in scored), Counter[str]()).most_common()),
            missing_names=dict(Counter(name for r in scored for name in r.quality.missing_names).most_common()),
            usage=rig.meter.usage,
            seconds=round(rig.meter.spent()["hours"] * 3600, 1),
        )
        store.put("result", "", evaluation)
        return evaluation
