"""Plans a run without a search: `skilltune try`, for edits that were made by hand or for the skill against none."""

from skilltune.checks.leaks import LeakDetector
from skilltune.errors import InputError
from skilltune.execution.progress import Progress
from skilltune.run.commands.start import commit_start, new_inputs, require_committable
from skilltune.run.commit.branches import require_free_branch_names
from skilltune.run.context import RunContext
from skilltune.run.pipeline import run_pipeline
from skilltune.run.preflight.private import check_hand_edit
from skilltune.run.scratch import own_temporary_folder
from skilltune.run.state import RunPlan
from skilltune.run.suite import Suite
from skilltune.skill import Candidate
from skilltune.store.checking import checking
from skilltune.store.resume_records import Checkpoint
from skilltune.store.run_records import RunResult
from skilltune.tasks import Task
from skilltune.user_files import text_or_none
from skilltune.workspace import Workspace


@own_temporary_folder()
def try_working_tree(workspace: Workspace, progress: Progress, *, against: str, reason: str, seed: int) -> RunResult:
    """Gates and tests the edits since the commit `against`, and commits them if they win."""
    suite = Suite(workspace)
    suite.require_enough_to_confirm()
    with (
        RunContext(workspace, suite, progress, budget=workspace.config.budget, ref=against) as context,
        checking(workspace.runs, None) as end_checks,
    ):
        require_free_branch_names(context.repository)
        base, start = context.repository.resolve(against), context.start.candidate
        edited = context.environment.candidate_at(None, " ".join(reason.split()))
        _require_worth_gating(context, edited, against)
        inputs = new_inputs(context, command="try", head=base, base=base, seed=seed, explore=False)
        checkpoint = Checkpoint(base=base, trimmed_start=start, best=edited, is_chosen=True, stopped="tried")
        return run_pipeline(RunPlan(context, inputs, checkpoint, on_stored=end_checks))


@own_temporary_folder()
def try_against_no_skill(workspace: Workspace, progress: Progress, *, seed: int) -> RunResult:
    """Gates and tests the working tree's skill against none, with the same SDK on both sides."""
    suite = Suite(workspace)
    suite.require_enough_to_confirm(no_skill=True)
    with (
        RunContext(workspace, suite, progress, budget=workspace.config.budget) as context,
        checking(workspace.runs, None) as end_checks,
    ):
        start = context.start.candidate
        require_committable(context)
        _require_within_cap(context, start)
        _require_no_held_out_task(context)
        head, base = commit_start(context)
        inputs = new_inputs(context, command="try", head=head, base=base, seed=seed, explore=False, no_skill=True)
        checkpoint = Checkpoint(base=base, trimmed_start=start, best=start, is_chosen=True, stopped="tried")
        return run_pipeline(RunPlan(context, inputs, checkpoint, on_stored=end_checks))


def _require_no_held_out_task(context: RunContext) -> None:
    """Against no skill, the whole skill is the edit. Only what the SDK says is known to both sides."""
    start = context.start
    leaks = LeakDetector(
        context.suite.tasks, known_text=b"\n".join(start.sdk.sources.values()).decode(errors="replace")
    )
    for path in [start.skill_file, *map(start.workspace_path, start.candidate.resources)]:
        text = text_or_none(context.environment.original(path) or b"", path) or ""
        if task := leaks.held_out_task_in(text, may_hold_answers=False):
            raise _leak("skill", task, path)


def _leak(what: str, task: Task, path: str) -> InputError:
    cause = f"the {what} quotes or answers the held-out task {task.id!r}, so the gate would show nothing"
    return InputError(cause, file=path)


def _require_within_cap(context: RunContext, candidate: Candidate) -> None:
    version = context.environment.version_of(candidate)
    if candidate.tokens > version.max_tokens:
        cause = f"{candidate.tokens:,} tokens are over the cap of {version.max_tokens:,}"
        raise InputError(cause, file=version.skill_file)


def _require_worth_gating(context: RunContext, edited: Candidate, against: str) -> None:
    """Holds the edit to what a proposal must pass, since a look at held-out tasks is dear."""
    if not edited.edits:
        raise InputError(
            f"the skill and the SDK are the same as at {against}; edit them, name an earlier commit with --against, "
            "or measure the skill against none with --no-skill"
        )
    check_hand_edit(context, edited)
    (edit,), version = edited.edits, context.environment.version_of(edited)
    _require_within_cap(context, edited)
    checker = context.checker
    if problem := checker.lint_problem(context.start.candidate, edited):
        raise InputError(problem, file=version.skill_file)
    for change in edit.hand_edits:
        is_sdk_data = change.in_sdk and not change.path.endswith(".py")
        if task := checker.leaks.held_out_task_in(change.text, may_hold_answers=is_sdk_data):
            raise _leak("edit", task, change.path)
    context.progress.say(f"Changed since {against}: {', '.join(edited.files)}.")
