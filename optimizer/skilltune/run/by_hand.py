"""Puts the working tree's edits through the gate and the sealed test."""

from skilltune.errors import InputError
from skilltune.execution.progress import Progress
from skilltune.run.conclusion import Conclusion
from skilltune.run.context import RunContext
from skilltune.run.private import check_hand_edit
from skilltune.run.proceedings import Proceedings, inputs_of, require_free_branch_names
from skilltune.run.scratch import own_temporary_folder
from skilltune.run.suite import Suite
from skilltune.skill import Candidate, EditFile
from skilltune.store import CHECKING_LOCK, holding
from skilltune.store.run_records import RunResult
from skilltune.workspace import Workspace


@own_temporary_folder()
def try_working_tree(workspace: Workspace, progress: Progress, *, against: str, reason: str, seed: int) -> RunResult:
    suite = Suite(workspace)
    suite.require_enough_to_confirm()
    with RunContext(workspace, suite, progress, budget=workspace.config.budget, ref=against) as context:
        with holding(workspace.runs / CHECKING_LOCK):
            require_free_branch_names(context)
            base = context.repository.resolve(against)
            edited = context.environment.rival(None, " ".join(reason.split()))
            _require_worth_gating(context, edited, against)
            context.check_everything(edited, begins="run")
            conclusion = Conclusion(
                base=base, trimmed_start=context.start.candidate, best=edited, is_chosen=True, stopped="tried"
            )
            inputs = inputs_of(context, command="try", head=base, base=base, seed=seed, explore=False)
            proceedings = Proceedings(context, inputs, conclusion)
        return proceedings.conclude()


def _require_worth_gating(context: RunContext, edited: Candidate, against: str) -> None:
    """What a proposal must pass, since a held-out look is dear."""
    if not edited.edits:
        raise InputError(
            f"the skill and the SDK are the same as at {against}; edit them, or name an earlier commit with --against"
        )
    check_hand_edit(context, edited)
    (edit,), version = edited.edits, context.environment.version_of(edited)
    if edited.tokens > version.max_tokens:
        raise InputError(
            f"{edited.tokens:,} tokens are over the cap of {version.max_tokens:,}", file=version.skill_file
        )
    vetter = context.vetter
    if problem := vetter.lint_problem(context.start.candidate, edited, edit):
        raise InputError(problem, file=version.skill_file)
    for change in (change for change in edit.changes if isinstance(change, EditFile)):
        is_sdk_data = change.in_sdk and not change.path.endswith(".py")
        if task := vetter.held_out_task_in(change.text, may_hold_answers=is_sdk_data):
            raise InputError(
                f"the edit quotes or answers the held-out task {task.id!r}, so the gate would show nothing",
                file=change.path,
            )
    context.progress.say(f"Changed since {against}: {', '.join(edited.files)}.")
