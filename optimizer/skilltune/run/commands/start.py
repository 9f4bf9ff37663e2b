"""Plans a new run from the working tree: `skilltune run`."""

from datetime import datetime
from importlib.metadata import version
from typing import Any

from skilltune.errors import InputError
from skilltune.execution.progress import Progress
from skilltune.models.local import is_local
from skilltune.run.commands.earlier import edits_to_recheck
from skilltune.run.commit.branches import require_free_branch_names
from skilltune.run.commit.messages import SNAPSHOT_MESSAGE
from skilltune.run.context import NO_OVERRIDES, Overrides, RunContext
from skilltune.run.pipeline import run_pipeline
from skilltune.run.preflight.private import check_snapshot
from skilltune.run.scratch import own_temporary_folder
from skilltune.run.state import RunPlan
from skilltune.run.suite import Suite
from skilltune.search import cut_by_words
from skilltune.store.checking import RunOptions, checking
from skilltune.store.resume_records import Checkpoint
from skilltune.store.run_records import RunInputs, RunResult
from skilltune.workspace import Workspace


@own_temporary_folder()
def start_run(
    workspace: Workspace, progress: Progress, options: RunOptions, overrides: Overrides = NO_OVERRIDES
) -> RunResult:
    """Tunes the skill and the SDK as they stand, uncommitted changes included."""
    with checking(workspace.runs, options) as end_checks:
        suite = Suite(workspace, has_own_agent="agent" in overrides.functions)
        suite.require_enough(explore=options.explore)
        with RunContext(workspace, suite, progress, budget=workspace.config.budget, overrides=overrides) as context:
            require_committable(context)
            _require_something_to_tune(context)
            earlier = edits_to_recheck(context, options.earlier_run) if options.earlier_run is not None else []
            head, base = commit_start(context)
            given = dict(options) | {"seed": options.seed or 0, "earlier_edits": earlier}
            inputs = new_inputs(context, command="run", head=head, base=base, **given)
            return run_pipeline(RunPlan(context, inputs, first_checkpoint(context, base), on_stored=end_checks))


def commit_start(context: RunContext) -> tuple[str | None, str]:
    """The commit that is checked out, and one that holds the start: the same, or a new one on no branch."""
    head = context.repository.head()
    base = context.repository.commit_tree(context.environment.copier.snapshot(), head, SNAPSHOT_MESSAGE)
    check_snapshot(context, head, base)
    return head, base


def new_inputs(context: RunContext, **given: Any) -> RunInputs:
    """The inputs of a run that begins now."""
    # A local model would have to read each trial's skill again whenever it came back to it.
    concurrency = 1 if any(map(is_local, context.models)) else context.config.agent.concurrency
    return RunInputs(
        began=datetime.now().astimezone(),
        version=version("skilltune"),
        models=context.models,
        config=context.config,
        tasks=tuple(context.suite.tasks),
        search_concurrency=concurrency,
        **given,
    )


def first_checkpoint(context: RunContext, base: str) -> Checkpoint:
    """Where a search begins. Until an oversized skill has been measured, it is cut by the words of the tasks."""
    trimmed = cut_by_words(context.start, context.suite.split("train"))
    return Checkpoint(base=base, trimmed_start=trimmed, best=trimmed)


def require_committable(context: RunContext) -> None:
    require_free_branch_names(context.repository)
    if context.repository.ignored([context.start.skill_file]):
        # Checking out the run's branch would overwrite it without a word, and leaving the branch would delete it.
        raise InputError("is ignored by git; `git add -f` the skill's folder", file=context.start.skill_file)
    scope = context.config.scope
    defining = {symbol.file for symbol in context.start.sdk.symbols.values() if scope.docstrings or scope.signatures}
    for file in [context.start.skill_file, *sorted(defining)]:
        if (context.workspace.root / file).resolve() != context.workspace.root / file:
            raise InputError("is reached by a symbolic link, so an edit to it could not be committed", file=file)


def _require_something_to_tune(context: RunContext) -> None:
    scope, start = context.config.scope, context.start
    if not (scope.skill or scope.docstrings or scope.signatures):
        raise context.workspace.problem("skill.tune", "is false, and no part of an SDK is tuned either")
    if not scope.skill and start.candidate.tokens > start.max_tokens:
        raise context.workspace.problem("skill.tune", "is false, so a skill that is over its cap cannot be cut to fit")
