"""Goes on with a run that ended early."""

import tarfile
from contextlib import closing, suppress
from pathlib import Path

from skilltune.errors import InputError, SkilltuneError
from skilltune.execution.progress import Progress
from skilltune.execution.step_log import DivergedError
from skilltune.printable import listed
from skilltune.run.commands.start import first_checkpoint, start_run
from skilltune.run.commit.branches import Branches, require_free_branch_names
from skilltune.run.context import NO_OVERRIDES, Overrides, RunContext
from skilltune.run.pipeline import run_pipeline
from skilltune.run.preflight.order import preflight
from skilltune.run.resuming.differences import compare_configs, compare_suites
from skilltune.run.resuming.hand_over import plan_successor
from skilltune.run.scratch import own_temporary_folder
from skilltune.run.start_copy import StartCopy
from skilltune.run.state import RunPlan, has_same_start
from skilltune.run.suite import Suite
from skilltune.skill import StartFiles
from skilltune.store import RunStore, open_run, run_names
from skilltune.store.checking import RunOptions, forget_options, is_checking, unfinished_options
from skilltune.store.run_reader import read_run
from skilltune.store.run_records import EARLY_ENDS, RunInputs, RunResult
from skilltune.workspace import Workspace


@own_temporary_folder()
def resume_run(
    workspace: Workspace, progress: Progress, name: str | None, given: RunOptions, overrides: Overrides = NO_OVERRIDES
) -> RunResult:
    """Goes on with the latest run unless one is named. Options that are given again must be the run's own."""
    runs, is_named = workspace.runs, bool(name)
    name = name or _latest_begun(runs)
    if not is_named and not (name and _was_cut_short(runs, name)):
        if is_checking(runs):
            raise InputError("a run is making its checks, in another process")
        if options := unfinished_options(runs):
            _require_same_options("the run", options, given)
            progress.say("The latest run ended during its checks, so it begins again.")
            return start_run(workspace, progress, options, overrides)
    if not name:
        raise InputError("this workspace has no run to resume; `skilltune run` starts one")
    with read_run(runs, name) as record:
        name, inputs, successor = record.id, record.inputs, record.successor
    if successor:
        progress.say(f"The run {name} went on as {successor}.")
        return resume_run(workspace, progress, successor, given, overrides)
    own = RunOptions(seed=inputs.seed, explore=inputs.explore, earlier_run=inputs.earlier_run, own=inputs.own)
    _require_same_options(f"the run {name}", own, given)
    if not is_named and (others := [n for n in run_names(runs)[::-1] if n != name and _was_cut_short(runs, n)]):
        progress.say(f"Also unfinished: {listed(others)}. `skilltune run --resume RUN` takes one by its name.")
    with closing(RunStore(runs / name, running=True)) as store:
        result = store.read_result()
        if result and not result.resumable:
            store.start_archive.unlink(missing_ok=True)
            progress.say(f"The run {name} has finished, so there is nothing to resume. This is its result.")
            return result
        if result and result.stopped not in EARLY_ENDS and workspace.config.budget == inputs.config.budget:
            progress.say(f"The run {name} can go on only once budget.{result.stopped} is raised.")
            return result
        forget_options(runs)
        return _go_on(workspace, progress, store, inputs, overrides)


def _go_on(
    workspace: Workspace, progress: Progress, store: RunStore, inputs: RunInputs, overrides: Overrides
) -> RunResult:
    workspace.config = workspace.config.with_defaults_of(inputs.config)
    harmless = compare_configs(store.id, inputs, workspace)
    suite = Suite(workspace, has_own_agent="agent" in overrides.functions)
    added = compare_suites(store.id, inputs, suite.tasks, workspace)
    suite.tasks = list(inputs.tasks)
    try:
        copy = StartCopy(store)
    except (FileNotFoundError, tarfile.TarError):
        raise InputError("is missing or damaged, so the run cannot be resumed", file=store.start_archive) from None
    with RunContext(
        workspace,
        suite,
        progress,
        budget=workspace.config.budget,
        ref=copy.root,
        stored=_stored_start(store, inputs),
        overrides=overrides,
    ) as context:
        _require_committable(context, store, inputs)
        copy.restore_tests(context)
        checkpoint = store.checkpoint.get() or first_checkpoint(context, inputs.base)
        if checkpoint.gate and not checkpoint.gate_pairs:  # an older release judged it, so its rollouts are read again
            checkpoint = checkpoint.model_copy(update={"gate": None, "test": None})
        if inputs.command == "try" and not inputs.no_skill:
            copy.restore_rival(context, checkpoint.best)
        progress.say(f"Resuming the run {store.id}.")
        for what, names in (
            ("It takes up these changes to the config", harmless),
            ("It leaves out these new tasks", added),
            ("It goes on from its own start, without your changes to", copy.changed_since(context)),
        ):
            if names:
                progress.say(f"{what}: {listed(names)}.")
        inputs = inputs.model_copy(update={"config": workspace.config})
        return _follow_or_hand_over(RunPlan(context, inputs, checkpoint, resumed=context.record(store)), store)


def _follow_or_hand_over(plan: RunPlan, store: RunStore) -> RunResult:
    context = plan.context
    try:
        if has_same_start(context, store) and not _would_add_old_forms(store, plan.inputs):
            return run_pipeline(plan)
        if plan.checkpoint.is_chosen:  # a new run would be a second chance at the gate, on the old run's budget
            by_hand = "`skilltune try --no-skill`" if plan.inputs.no_skill else "`skilltune try`"
            again = by_hand if plan.inputs.command == "try" else f"`skilltune run --from {store.id}`"
            raise InputError(
                f"the start of the run {store.id} now renders differently, so its gate cannot go on. It is left as it "
                f"was; resume it with skilltune {plan.inputs.version}, or check its edits anew with {again}"
            )
        preflight(plan)
        cause = "its start now renders differently"
    except DivergedError as error:
        cause = str(error)
    context.progress.say(
        f"The run {store.id} cannot be followed to where it stopped: {cause}. "
        "A new run takes over its edits, its rollouts and what is left of its budget."
    )
    return run_pipeline(plan_successor(context, store))


def _stored_start(store: RunStore, inputs: RunInputs) -> StartFiles | None:
    """The start as the run read it, so that its rollouts still count. New API changes get today's guards."""
    start = store.start.get()
    if start and _would_add_old_forms(store, inputs):
        return start.model_copy(update={"sdk": start.sdk.model_copy(update={"has_old_forms": False})})
    return start


def _would_add_old_forms(store: RunStore, inputs: RunInputs) -> bool:
    """Whether the run has yet to choose its API changes, and would write them without today's guards."""
    start, checkpoint = store.start.get(), store.checkpoint.get()
    is_choosing = inputs.config.scope.signatures and not (checkpoint and checkpoint.is_chosen)
    return bool(is_choosing and start and start.sdk.has_old_forms)


def _require_committable(context: RunContext, store: RunStore, inputs: RunInputs) -> None:
    require_free_branch_names(context.repository)
    Branches(context.repository, store).require_provisional_unused()
    if not context.repository.has_commit(inputs.base):
        raise InputError(f"git no longer has the commit {inputs.base[:12]}, from which the run {store.id} began")


def _require_same_options(what: str, own: RunOptions, given: RunOptions) -> None:
    if given.own != own.own:
        *others, last = [f"the {role} {name}" for role, name in own.own.items()] or ["no function of your own"]
        functions = f"{', '.join(others)} and {last}" if others else last
        raise InputError(f"{what} began with {functions}; in Python, pass the same to Workspace.resume")
    if given.seed not in (None, own.seed or 0):
        began = f"with --seed {own.seed or 0}"
    elif given.explore and not own.explore:
        began = "without --explore"
    elif given.earlier_run is not None and Path(given.earlier_run).name != Path(own.earlier_run or "").name:
        began = f"with --from {own.earlier_run}" if own.earlier_run else "without --from"
    else:
        return
    raise InputError(f"{what} began {began}, and --resume keeps a run's options")


def _latest_begun(runs: Path) -> str | None:
    """The latest run that has its inputs. One that was killed while it made its store has nothing in it."""
    for name in reversed(run_names(runs)):
        with closing(open_run(runs, name)) as store:
            if store.inputs.count():
                return name
    return None


def _was_cut_short(runs: Path, name: str) -> bool:
    with suppress(SkilltuneError), closing(open_run(runs, name)) as store:
        result = store.result.get()
        is_left = store.inputs.count() and not store.is_running() and not store.read_successor()
        return bool(is_left) and (not result or result.stopped in EARLY_ENDS)
    return False
