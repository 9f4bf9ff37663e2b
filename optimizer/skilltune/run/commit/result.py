"""Ends a run, early or in full: makes its branches, and stores its result."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from skilltune.errors import BudgetSpentError, SkilltuneError
from skilltune.run.commit.branches import Branches
from skilltune.run.commit.messages import plan_commits
from skilltune.run.context import RunContext
from skilltune.run.state import Run
from skilltune.run.total_failure import TotalFailureError
from skilltune.skill import Candidate
from skilltune.store import Comparison, WorkspaceStore
from skilltune.store.run_records import (
    FinalCandidate,
    RunOutcome,
    RunResult,
    SkillTokens,
    scripts_in,
    totals_by_model,
)
from skilltune.verdict import claim_of, objection, passes_gate
from skilltune.verdict.headline import describe_verdict, is_cut
from skilltune.verdict.triggering_wording import describe_masking, describe_triggering
from skilltune.verdict.wording import (
    describe_cut,
    describe_gate,
    describe_models,
    describe_resuming,
    describe_scripts,
    describe_sealed_effort,
    describe_test,
)

_UNCONFIRMED = " (unconfirmed)"


def commit(run: Run) -> RunResult:
    """Ends a run that has gone as far as its budget allows. If that ran out in the gate or the test, it can go on."""
    try:
        return _end(run, resumable=run.awaits_gate or bool(run.awaits_test))
    except BaseException:
        _say_how_to_resume(run)
        raise


@contextmanager
def keeping_work(run: Run) -> Iterator[None]:
    """Whatever stops the block, the best so far is committed as unconfirmed, and the run can be resumed.

    The end of the budget is no error, so the pipeline goes on after the block.
    """
    try:
        with run.recorder.counting():
            yield
    except BudgetSpentError as spent:
        run.update(stopped=spent.limit)
    except TotalFailureError:
        with closing(WorkspaceStore(run.context.workspace.runs)) as shared:
            shared.forget_uses(run.store.id)  # a gate in which neither side could score is no use of its tasks
        run.update(stopped="error")
        _end(run, resumable=False)
        raise
    except BaseException as error:
        is_interrupt = isinstance(error, KeyboardInterrupt)
        if run.is_writable:
            with suppress(SkilltuneError, OSError):  # such as the full disk that ended it
                _end_early(run, is_interrupt=is_interrupt)
        if run.is_writable or is_interrupt:
            _say_how_to_resume(run)
        raise


def _end_early(run: Run, *, is_interrupt: bool) -> None:
    if run.checkpoint.is_chosen:
        run.save()
    run.update(stopped="interrupted" if is_interrupt else "error")
    # If an interruption had faults tried again, whoever interrupts could choose between two gates.
    if not is_interrupt:
        run.executor.retry_faults_on_resuming()
    result = _end(run, resumable=True)
    if branch := result.branch or result.unconfirmed_branch:
        run.context.progress.say(f"The run ended early. Its best candidate so far is on the branch {branch}.")


def _say_how_to_resume(run: Run) -> None:
    with suppress(OSError):  # the terminal may be gone
        run.context.progress.say(describe_resuming(run.inputs.how_to_resume(run.store.id)))


def _end(run: Run, *, resumable: bool) -> RunResult:
    context, store, found = run.context, run.store, run.checkpoint
    final = (found.test and run.winner) or found.best
    result = _result(run, final, resumable=resumable)
    commits = _make_branches(run, final, result)
    result = result.model_copy(update={"commits": commits if result.branch else ()})
    shutil.rmtree(store.skill_folder, ignore_errors=True)
    context.environment.files.write_skill(final, store.skill_folder)
    with store.together():
        run.recorder.add_candidate(final)
        run.store_files(final)
        store.estimates.put(found.estimates)
        store.final_candidate.put(FinalCandidate(candidate=final.id, commit=(found.base, *commits)[-1]))
        store.result.put(result)
    if not resumable:
        store.start_archive.unlink(missing_ok=True)
        if note := context.runner.agent.note_after(store.rollout_rows()):
            context.progress.say(note)
    return result


def _outcome(run: Run) -> RunOutcome:
    found = run.checkpoint
    if not objection(found.gate, found.test):
        return "win"
    if found.test and not passes_gate(found.gate) and not found.test.losses:
        return "cut"
    return "unconfirmed" if found.best.edits or run.inputs.no_skill else "unchanged"


def _result(run: Run, final: Candidate, *, resumable: bool) -> RunResult:
    """The run's result, before its commits are made."""
    context, store, found = run.context, run.store, run.checkpoint
    with closing(WorkspaceStore(context.workspace.runs)) as shared:
        uses = {"val": shared.uses("val"), "test": shared.uses("test")}
    outcome = _outcome(run)
    has_edits = not run.inputs.no_skill  # against no skill, there is a verdict and nothing to commit
    has_unconfirmed = has_edits and (outcome == "unconfirmed" or final.id != found.best.id)
    return RunResult(
        run=store.id,
        outcome=outcome,
        claim=claim_of(found.gate, found.test),
        baseline=run.inputs.baseline,
        handoff_note=context.config.handoff_note,
        pointer_note=context.suite.pointer_note([] if outcome == "win" else store.rollout_rows()),
        sent=tuple(store.sent.all()),
        selected_tasks=sum(task.selected for task in context.suite.tasks if task.split != "train"),
        branch=f"skilltune/{store.id}" if has_edits and outcome in ("win", "cut") else None,
        unconfirmed_branch=f"skilltune-unconfirmed/{store.id}" if has_unconfirmed else None,
        commits=(),
        stopped=found.stopped,
        resumable=resumable,
        rollouts=context.meter.rollouts,
        proposals=run.inputs.proposals_before + found.proposals,
        seconds=run.recorder.seconds,
        usage=context.meter.usage,
        models=totals_by_model(context.models, store.rollout_rows()) if context.models[1:] else {},
        skill_tokens=SkillTokens(
            before=context.start.candidate.tokens, after=final.tokens, cap=context.start.max_tokens
        ),
        edits=run.kept_edits(final),
        scripts=scripts_in(run.changed_files(final)),
        cut=found.cut,
        gate=found.gate,
        test=found.test,
        uses=uses,
    )


def _make_branches(run: Run, final: Candidate, result: RunResult) -> tuple[str, ...]:
    """Returns the commits of the final candidate. After a cut, edits that the gate refused get a second branch."""
    context, store = run.context, run.store

    def commit_to(branch: str, candidate: Candidate, label: str, evidence: list[str]) -> tuple[str, ...]:
        scripts = describe_scripts(scripts_in(run.changed_files(candidate)))
        kept, evidence = run.kept_edits(candidate), [*evidence, *scripts, *_footer(context, result)]
        commits = plan_commits(context.start, candidate, kept, label=label, evidence=evidence, run=store.id)
        is_provisional = result.resumable and branch == result.unconfirmed_branch
        branches = Branches(context.repository, store)
        return branches.make(branch, run.checkpoint.base, commits, is_provisional=is_provisional)

    label = {"win": "", "cut": " to fit the cap"}.get(result.outcome, _UNCONFIRMED)
    branch = result.branch or result.unconfirmed_branch
    commits = commit_to(branch, final, label, _evidence(result)) if branch else ()
    if result.branch and result.unconfirmed_branch:
        evidence = [*_gate_evidence(result.gate), *filter(None, [result.handoff_note, result.pointer_note])]
        commit_to(result.unconfirmed_branch, run.checkpoint.best, _UNCONFIRMED, evidence)
    return commits


def _evidence(result: RunResult) -> list[str]:
    """What the messages of the result's commits say of the gate and the sealed test."""
    said = [describe_verdict(result), *([] if is_cut(result) else _gate_evidence(result.gate))]
    if test := result.test:
        said += [describe_test(test), *describe_sealed_effort(test), *describe_models(test), *describe_triggering(test)]
    return said


def _gate_evidence(gate: Comparison | None) -> list[str]:
    return [describe_gate(gate), *describe_models(gate), *describe_masking(gate)] if gate else ["The gate was not run."]


def _footer(context: RunContext, result: RunResult) -> list[str]:
    return [
        *([describe_cut(result.cut)] if result.cut else []),
        f"Agent: {context.runner.agent.describe(context.models)}. "
        f"Runs that have used these validation tasks: {result.uses['val']}; these sealed tasks: {result.uses['test']}.",
    ]
