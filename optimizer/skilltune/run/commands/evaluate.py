"""Scores one version of the skill and the SDK, alone or against another."""

import random
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from statistics import fmean

from skilltune.errors import InputError, SkilltuneError
from skilltune.execution.progress import Progress
from skilltune.frozen import Frozen
from skilltune.models import Usage
from skilltune.printable import listed
from skilltune.rollout import Job
from skilltune.rollout.mean import parts_of
from skilltune.run.context import NO_OVERRIDES, Overrides, RunContext
from skilltune.run.preflight.checks import check_sandbox
from skilltune.run.scratch import own_temporary_folder
from skilltune.run.suite import Suite
from skilltune.run.total_failure import require_a_chance
from skilltune.store import ALPHA, Rollout, WorkspaceStore, mean_effort, measure_triggering
from skilltune.store.eval_records import Against, Evaluation, ModelScore, TaskResult
from skilltune.tasks import Split, Task
from skilltune.verdict.comparison import compare, p_of_loss
from skilltune.verdict.losses import Rerun, find_losses, plain_losses, rerun_of, stay_broken
from skilltune.verdict.pairs import Kinds, Matchup, PairedRollouts, by_task, with_faults_as
from skilltune.verdict.sealed import without_skill
from skilltune.verdict.wording import describe_difference, describe_loss
from skilltune.workspace import Budget, Objective, Workspace

DEFAULT_MAX_DROP = 0.1
_ROUNDING = 1e-9


class Thresholds(Frozen):
    """What makes an evaluation a check that can fail."""

    against: str | None
    max_drop: float | None  # if given, losses that stay pass too, up to this share of the tasks
    fail_under: float | None


@own_temporary_folder()
def score_version(
    workspace: Workspace,
    progress: Progress,
    *,
    split: Split | None,
    ref: str | None,
    with_skill: bool,
    thresholds: Thresholds,
    overrides: Overrides = NO_OVERRIDES,
) -> Evaluation:
    suite = Suite(workspace)
    tasks = suite.split(split) if split else suite.tasks
    if not tasks:
        raise InputError(f"no task is in the split {split!r}", file=workspace.tasks_file)
    with RunContext(
        workspace, suite, progress, budget=Budget(), ref=thresholds.against or ref, overrides=overrides
    ) as context:
        baseline = context.start.candidate
        candidate = context.environment.candidate_at(ref, "The version to score") if thresholds.against else baseline
        check_sandbox(workspace, context.environment, progress, candidate, agent=context.runner.agent)
        candidate = candidate if with_skill else without_skill(candidate)
        is_paired = bool(thresholds.against) and candidate.id != baseline.id
        count = len(tasks) * len(context.models) * (2 if is_paired else 1)
        recorder = context.record("eval")
        recorder.expected_rollouts, executor = count, context.executor(recorder)
        with closing(WorkspaceStore(workspace.runs)) as shared:
            for seen in {task.split for task in tasks if task.split} - {"train"}:
                shared.record_use(recorder.store.id, seen)
        progress.begin("Evaluating", count)
        kinds = context.kinds if is_paired else Kinds({})
        matchup = Matchup(executor, baseline, candidate, kinds, Objective(), random.Random(0))
        if is_paired:
            played = matchup.play(tasks, "eval")
        else:
            played = PairedRollouts(tasks, (), executor.evaluate([Job(candidate, task) for task in tasks], "eval"))
        rollouts = played.later
        if thresholds.against:  # two zeros would pass for no change
            require_a_chance(tasks, [*rollouts, *played.earlier])
        scored = [rollout for rollout in rollouts if rollout.score is not None]
        if not scored:
            raise SkilltuneError(f"every rollout met a fault: {rollouts[-1].problem}")
        score = fmean(rollout.score or 0.0 for rollout in scored)
        attempts = [part for rollout in scored for part in parts_of(rollout).values()]
        against = _against(thresholds, matchup, played if is_paired else None, rerun_of(matchup, tasks))
        failed_checks = _failed_checks(thresholds, tasks, scored, against)
        if not failed_checks:
            _require_no_doubt(thresholds, matchup, played, is_paired=is_paired)
        evaluation = Evaluation(
            run=recorder.store.id,
            version=(ref or "working tree") + ("" if with_skill else ", no skill"),
            score=score,
            results=_results(tasks, rollouts),
            models={model: _score_of(model, tasks, rollouts) for model in context.models} if context.models[1:] else {},
            triggering=measure_triggering(tasks, attempts),
            against=against,
            failed_checks=tuple(failed_checks),
            skill_tokens=candidate.tokens,
            ran_first_try=_ran_first_try(attempts),
            errors=dict(sum((Counter(r.quality.errors) for r in attempts), Counter[str]()).most_common()),
            missing_names=dict(Counter(name for r in attempts for name in r.quality.missing_names).most_common()),
            usage=context.meter.usage,
            seconds=recorder.seconds,
            effort=mean_effort(r.effort for task, r in zip(tasks, rollouts, strict=True) if not task.is_request),
            handoff_note=workspace.config.handoff_note,
            sent=tuple(recorder.store.sent.all()),
        )
        recorder.store.eval_result.put(evaluation)
        return evaluation


def _results(tasks: Sequence[Task], rollouts: Sequence[Rollout]) -> tuple[TaskResult, ...]:
    return tuple(
        TaskResult(
            id=task.id,
            split=task.split,
            score=r.score,
            status=r.status,
            problem=r.problem,
            loaded=r.loaded,
            effort=r.effort,
        )
        for task, r in zip(tasks, rollouts, strict=True)
    )


def _ran_first_try(rollouts: Sequence[Rollout]) -> float | None:
    ran = [rollout.quality.ran_first_try for rollout in rollouts if rollout.code]
    return fmean(ran) if ran else None


def _score_of(model: str, tasks: Sequence[Task], rollouts: Sequence[Rollout]) -> ModelScore:
    own = [parts_of(rollout)[model] for rollout in rollouts]
    scored = [part for part, mean in zip(own, rollouts, strict=True) if mean.score is not None]
    return ModelScore(
        score=fmean(rollout.score or 0 for rollout in scored),
        results=_results(tasks, own),
        ran_first_try=_ran_first_try(scored),
        usage=sum((rollout.usage for rollout in own), Usage()),
    )


def _against(
    thresholds: Thresholds, matchup: Matchup, played: PairedRollouts | None, rerun: Rerun | None = None
) -> Against | None:
    """The comparison for `--against`. Without `rerun`, it has only the losses that the pairs show by themselves."""
    if thresholds.against is None:
        return None
    if played is None:
        return Against(ref=thresholds.against, comparison=None, p_worse=None, fixed=(), broken=())
    # One fault is no regression, so its pair is left out of the figures. One that keeps coming is, and stays broken.
    earlier = [old if new.score is not None else new for _, old, new in zip(*played, strict=True)]
    scored = played._replace(earlier=earlier)
    comparison, pairs = compare(matchup, scored), matchup.pairs(scored)
    changes = {task.task: round(task.change, 9) for task in by_task(pairs)}
    losses, p_worse = find_losses(pairs, rerun) if rerun else plain_losses(pairs), p_of_loss(pairs)
    return Against(
        ref=thresholds.against,
        comparison=comparison.model_copy(update={"losses": losses}),
        p_worse=p_worse,
        fixed=tuple(task for task, change in changes.items() if change > 0),
        broken=tuple(task for task, change in changes.items() if change < 0),
        stay_broken=tuple(stay_broken(matchup.pairs(played), rerun)) if rerun and p_worse > ALPHA else (),
    )


def _failed_checks(
    thresholds: Thresholds, tasks: Sequence[Task], scored: Sequence[Rollout], against: Against | None
) -> list[str]:
    """The thresholds that were missed. Easy requests raise a score, so the attempted tasks must pass alone too."""
    failed, attempted = [], {task.id for task in tasks if not task.is_request}
    for name, some in (("score", scored), ("score on attempted tasks", [r for r in scored if r.task in attempted])):
        score = fmean(rollout.score or 0 for rollout in some) if some else 1
        if thresholds.fail_under is not None and score < thresholds.fail_under - _ROUNDING:
            failed.append(f"The {name}, {score:.1%}, is under {thresholds.fail_under:.1%}.")
            break
    if against and (why := _why_worse(against, thresholds.max_drop)):
        failed.append(why)
    return failed


def _why_worse(against: Against, max_drop: float | None) -> str | None:
    """Why the version fails the comparison. A large drop does, since significance alone misses most real losses."""
    if not (change := against.comparison):
        return None
    if against.p_worse is not None and against.p_worse <= ALPHA:
        return f"It is worse than {against.ref}, beyond chance: {describe_difference(change)}."
    most = DEFAULT_MAX_DROP if max_drop is None else max_drop
    if -change.change > most + _ROUNDING:
        return f"It is more than {100 * most:g} points below {against.ref}: {describe_difference(change)}."
    own = change.triggering
    if own and (drop := (own.before.score.mean or 0) - (own.after.score.mean or 0)) > most + _ROUNDING:
        return f"On attempted tasks it is {100 * drop:.1f} points below {against.ref}."
    allowed = (max_drop or 0) * change.tasks + _ROUNDING
    for loss in (loss for loss in change.losses if loss.tasks * (loss.before - loss.after) > allowed):
        return f"It is worse than {against.ref} in part. {describe_loss(loss)}"
    if (count := len(against.stay_broken)) > allowed:
        return f"It breaks {count} task{'s' * (count > 1)}, also when run again: {listed(against.stay_broken)}."
    return None


def _require_no_doubt(thresholds: Thresholds, matchup: Matchup, played: PairedRollouts, *, is_paired: bool) -> None:
    """Refuses to pass a check if the tasks that met a fault could have failed it."""
    faults = [r for mean in [*played.later, *played.earlier] for r in parts_of(mean).values() if r.score is None]
    worst = PairedRollouts(played.tasks, with_faults_as(1, played.earlier), with_faults_as(0, played.later))
    against = _against(thresholds, matchup, worst if is_paired else None)
    if faults and _failed_checks(thresholds, worst.tasks, worst.later, against):
        raise SkilltuneError(f"the check is undecided, since {len(faults)} rollouts met a fault: {faults[0].problem}")
