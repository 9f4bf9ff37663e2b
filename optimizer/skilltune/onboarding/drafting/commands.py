"""Carries out `skilltune tasks`, and its `--check`."""

import math
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from filelock import FileLock, Timeout

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import BudgetSpentError, InputError, SkilltuneError
from skilltune.execution.handoff import handing_off
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Progress
from skilltune.models import Model, ModelSettings, is_handed_off, open_model
from skilltune.onboarding.drafting.drafts import DraftingContext, DraftingOptions, Flaw, Source, TaskDraft
from skilltune.onboarding.drafting.from_examples import ExampleDrafter
from skilltune.onboarding.drafting.from_model import can_explore, model_drafts, reworded
from skilltune.onboarding.drafting.from_suites import imported_drafts
from skilltune.onboarding.drafting.results import DraftingResult, SuiteCheck, SuiteSize, TaskProblem
from skilltune.onboarding.drafting.runner import ExampleRunner
from skilltune.onboarding.drafting.soundness import prompt_flaw, run_flaw
from skilltune.onboarding.drafting.suite_builder import WORKERS, SuiteBuilder
from skilltune.run.preflight.checks import check_sandbox
from skilltune.run.suite import Suite
from skilltune.store import WorkspaceStore
from skilltune.workspace import Workspace

_SHORTEST_GIVEN_AWAY = 10  # in a user's own task, a short answer may be one of the choices that the prompt offers
_USUAL_SIZE = 100
_USUAL_ROOM = 20  # for a source that the user names


def draft_tasks(workspace: Workspace, progress: Progress, options: DraftingOptions) -> DraftingResult:
    """Adds sound tasks to the suite: from the sources that the options name, or else from the whole library."""
    began, sources = time.monotonic(), _named_sources(options)
    if not sources and not workspace.sdk_folders:
        raise workspace.problem("sdk.path", "tasks are drafted from an SDK, and the config names none")
    if sources == [imported_drafts]:
        options = replace(options, model=None)  # the config may name one, which would be opened for nothing
    _make_tasks_file(workspace)
    meter = Meter(workspace.config.budget, progress.say)
    size = options.count or (math.inf if sources else _USUAL_SIZE)
    with _drafting_lock(workspace):
        suite = SuiteBuilder(workspace, progress)
        if len(suite.tasks) < size:
            aim = len(suite.tasks) + _USUAL_ROOM if size == math.inf else int(size)
            with _context(workspace, progress, options, meter, suite, aim) as context:
                progress.begin("Drafting tasks", context.room())
                for source in sources:
                    suite.fill(context.environment, source(context), size)
                if not sources:
                    _fill_from_library(suite, context, aim)
    return DraftingResult(
        file=workspace.config.evals.tasks,
        kept=suite.kept,
        dropped=suite.dropped,
        left_out=tuple(suite.left_out),
        as_documented=suite.as_documented,
        stopped=suite.stopped or ("count" if len(suite.tasks) >= size else "exhausted"),
        usage=meter.usage,
        seconds=round(time.monotonic() - began, 1),
        suite=_suite_size(workspace, len(suite.tasks)),
    )


def _named_sources(options: DraftingOptions) -> list[Source]:
    """The sources that the user asked for by an option. Each is read to its end, unless there is a `count`."""
    sources: list[Source] = []
    if options.about:
        sources.append(lambda context: model_drafts(context, options.about))
    if options.suites:
        sources.append(imported_drafts)
    return sources


def _fill_from_library(suite: SuiteBuilder, context: DraftingContext, size: int) -> None:
    """An author that explores goes first, and the library's examples fill what it leaves.

    A small model, or one that is to reword the examples, gets a third of the room and what they cannot fill.
    """
    environment, seconds = context.environment, context.options.seconds
    with closing(ExampleRunner(environment)) as runner:
        examples = ExampleDrafter(context.workspace, environment, runner).drafts(context.wants)
        if model := context.model:
            if context.options.reword:
                examples = (_reworded(draft, model) for draft in examples)
            if context.options.reword or not can_explore(context):
                seconds = suite.fill(environment, examples, size - math.ceil(context.room() / 3), seconds)
            suite.fill(environment, model_drafts(context), size)
        suite.fill(environment, examples, size, seconds)


def check_suite(workspace: Workspace, progress: Progress) -> SuiteCheck:
    """Checks the user's own tasks as it would check drafts, and changes nothing."""
    tasks, problems = workspace.load_tasks(), []
    with _checked_environment(workspace, progress) as environment:
        progress.begin("Checking the tasks", len(tasks))
        pool = ThreadPoolExecutor(WORKERS)
        try:
            ran = pool.map(lambda task: run_flaw(environment, task), tasks.values())
            for ((line, _), task), flaw in zip(tasks.items(), ran, strict=True):
                flaws = filter(None, [flaw, prompt_flaw(task, shortest=_SHORTEST_GIVEN_AWAY)])
                problems += [TaskProblem(id=task.id, line=line, cause=cause, message=text) for cause, text, _ in flaws]
                progress.advance()
        finally:
            pool.shutdown(cancel_futures=True)
    return SuiteCheck(
        file=workspace.config.evals.tasks,
        problems=tuple(problems),
        without_solution=sum(not task.solution for task in tasks.values()),
        suite=_suite_size(workspace, len(tasks)),
    )


def _make_tasks_file(workspace: Workspace) -> None:
    if not os.path.lexists(file := workspace.root / os.path.expanduser(workspace.config.evals.tasks)):  # noqa: PTH111
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()


@contextmanager
def _context(
    workspace: Workspace, progress: Progress, options: DraftingOptions, meter: Meter, suite: SuiteBuilder, aim: int
) -> Iterator[DraftingContext]:
    with ExitStack() as held:
        model = held.enter_context(_opened(workspace, options.model, progress)) if options.model else None
        yield DraftingContext(
            workspace=workspace,
            environment=held.enter_context(_checked_environment(workspace, progress)),
            progress=progress,
            options=options,
            model=model and meter.watch(model),
            tasks=suite.tasks,
            wants=suite.wants,
            room=lambda: max(0, aim - len(suite.tasks)),
        )


@contextmanager
def _drafting_lock(workspace: Workspace) -> Iterator[None]:
    """Keeps out a second `skilltune tasks`, which would append the same tasks again."""
    WorkspaceStore(workspace.runs).close()  # makes the folder, which git ignores
    try:
        with FileLock(workspace.runs / "tasks.lock", blocking=False):
            yield
    except Timeout:
        raise SkilltuneError("another `skilltune tasks` is at work in this workspace") from None


@contextmanager
def _checked_environment(workspace: Workspace, progress: Progress) -> Iterator[CandidateEnvironment]:
    progress.begin("Reading the SDK")
    with closing(CandidateEnvironment(workspace)) as environment:
        check_sandbox(workspace, environment, progress)
        yield environment


@contextmanager
def _opened(workspace: Workspace, name: str, progress: Progress) -> Iterator[Model]:
    """Opens the named model with the proposer's settings."""
    if is_handed_off(name):
        with handing_off(workspace, progress.say) as model_for:
            yield model_for("task author")
        return
    settings = workspace.config.proposer.model_dump(include=set(ModelSettings.model_fields))
    with closing(open_model(ModelSettings.model_validate(settings | {"model": name}), workspace.root)) as model:
        yield model


def _reworded(draft: TaskDraft | Flaw, model: Model) -> TaskDraft | Flaw:
    """The draft in the model's words, or in its own once the budget is spent."""
    with suppress(BudgetSpentError):
        if isinstance(draft, TaskDraft):
            return draft._replace(task=reworded(model, draft.task))
    return draft


def _suite_size(workspace: Workspace, tasks: int) -> SuiteSize:
    try:
        suite = Suite(workspace)
        suite.require_enough(explore=False)
    except InputError as error:
        shortage = str(error).removeprefix(f"{workspace.tasks_file}: ").replace(f"{workspace.root}/", "")
        return SuiteSize(tasks=tasks, enough=False, shortage=shortage, confirmable_gain=None)
    return SuiteSize(tasks=tasks, enough=True, shortage=None, confirmable_gain=suite.confirmable_gain)
