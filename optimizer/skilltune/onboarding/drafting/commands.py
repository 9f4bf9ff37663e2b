"""Carries out `skilltune tasks`, and its `--check`."""

import math
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from filelock import FileLock, Timeout

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import BudgetSpentError, InputError, SkilltuneError
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Progress
from skilltune.models import Model, is_handed_off, is_local
from skilltune.onboarding.drafting.drafts import DraftingContext, DraftingOptions, Flaw, Source, TaskDraft
from skilltune.onboarding.drafting.from_examples import ExampleDrafter
from skilltune.onboarding.drafting.from_model import can_explore, model_drafts, reworded
from skilltune.onboarding.drafting.from_suites import imported_drafts
from skilltune.onboarding.drafting.from_transcripts import transcript_drafts
from skilltune.onboarding.drafting.measuring import choose_sample, keep_the_hard, measure
from skilltune.onboarding.drafting.release.source import ReleaseSource
from skilltune.onboarding.drafting.results import DraftingResult, Measurement, SuiteCheck, SuiteSize, TaskProblem
from skilltune.onboarding.drafting.runner import ExampleRunner
from skilltune.onboarding.drafting.soundness import fairness_flaw, grading_flaw, prompt_flaw
from skilltune.onboarding.drafting.suite_builder import WORKERS, SuiteBuilder
from skilltune.onboarding.opening import OpenRole, opening_models, with_proposers_keys
from skilltune.rollout import RolloutRunner
from skilltune.run.preflight.checks import check_sandbox
from skilltune.run.suite import Suite
from skilltune.store import WorkspaceStore
from skilltune.tasks import Task
from skilltune.workspace import Workspace

_SHORTEST_GIVEN_AWAY = 10  # in a user's own task, a short answer may be one of the choices that the prompt offers
_USUAL_SIZE = 100
_USUAL_SAMPLE = 10
_USUAL_ROOM = 20  # for a source that the user names


def draft_tasks(workspace: Workspace, progress: Progress, options: DraftingOptions) -> DraftingResult:
    """Adds sound tasks to the suite: from the sources that the options name, or else from the whole library."""
    release = None if options.since is None else ReleaseSource(workspace, options.since)
    began, sources = time.monotonic(), _named_sources(options)
    if release:
        sources.insert(0, release)
    if not (sources or workspace.sdk_folders or options.model or options.measure):
        raise workspace.problem("sdk.path", "there is no Python SDK to draft from; pass --model, or write tasks")
    if sources == [imported_drafts]:
        options = replace(options, model=None)  # the config may name one, which would be opened for nothing
    _make_tasks_file(workspace)
    meter = Meter(workspace.config.budget, progress.say)
    size = options.count or (math.inf if sources else _USUAL_SIZE)
    with _drafting_lock(workspace), ExitStack() as held:
        suite, measured = SuiteBuilder(workspace, progress), None
        older, sample_size = list(suite.tasks), _sample_size(workspace, options)
        if len(older) < size or options.measure:
            # A few more are drafted than are wanted, so that the easiest of those tried can give way.
            most = size + min(sample_size // 2, max(0, size - len(older)))
            open_role = held.enter_context(opening_models(workspace, progress, meter, with_agent=bool(sample_size)))
            context = held.enter_context(_context(workspace, progress, options, open_role, suite, most))
            _fill(suite, context, sources, most)
        was_full = len(suite.tasks) >= size
        sample = choose_sample(suite.tasks[len(older) :], older if options.measure else (), sample_size)
        if sample and (measured := _measured(context, open_role, meter, sample)):
            measured = keep_the_hard(suite, measured, size)
    at_the_end = "sources" if sources else "exhausted"
    return DraftingResult(
        file=workspace.config.evals.tasks,
        kept=suite.kept,
        dropped=suite.dropped,
        left_out=tuple(suite.left_out),
        as_documented=suite.as_documented,
        stopped=suite.stopped or ("count" if len(suite.tasks) >= size else "audit" if was_full else at_the_end),
        model=options.model,
        usage=meter.usage,
        seconds=round(time.monotonic() - began, 1),
        measured=measured,
        since=release.changes if release else None,
        suite=_suite_size(workspace, len(suite.tasks)),
    )


def _named_sources(options: DraftingOptions) -> list[Source]:
    """The sources that the user asked for by an option. Each is read to its end, unless there is a `count`."""
    sources: list[Source] = []
    if options.about:
        sources.append(lambda context: model_drafts(context, options.about))
    if options.suites:
        sources.append(imported_drafts)
    if options.transcripts:
        sources.append(transcript_drafts)
    return sources


def _fill(suite: SuiteBuilder, context: DraftingContext, sources: list[Source], size: float) -> None:
    if context.room():
        context.progress.begin("Drafting tasks", context.room())
        for source in sources:
            context = replace(context, room=_room(suite, size))
            is_timed = isinstance(source, ReleaseSource) and not context.model
            suite.fill(context.environment, source(context), size, context.options.seconds if is_timed else math.inf)
        if not sources:
            _fill_from_library(suite, context, int(size))


def _room(suite: SuiteBuilder, size: float) -> Callable[[], int]:
    """How many more tasks are wanted. With no size, each source has its own room, whatever the others have added."""
    aim = len(suite.tasks) + _USUAL_ROOM if size == math.inf else int(size)
    return lambda: max(0, aim - len(suite.tasks))


def _fill_from_library(suite: SuiteBuilder, context: DraftingContext, size: int) -> None:
    """An author that explores goes first, and the library's examples fill what it leaves.

    A small model, or one that is to reword the examples, gets a third of the room and what they cannot fill.
    """
    environment, seconds = context.environment, context.options.seconds
    if not context.workspace.sdk_folders:  # such as a program, whose examples are not Python
        suite.fill(environment, model_drafts(context) if context.model else iter(()), size)
        return
    with closing(ExampleRunner(environment)) as runner:
        examples = ExampleDrafter(context, runner).drafts()
        if model := context.model:
            if context.options.reword:
                examples = (_reworded(draft, model) for draft in examples)
            if context.options.reword or not can_explore(context):
                seconds = suite.fill(environment, examples, size - math.ceil(context.room() / 3), seconds)
            suite.fill(environment, model_drafts(context), size)
        suite.fill(environment, examples, size, seconds)


def _sample_size(workspace: Workspace, options: DraftingOptions) -> int:
    """How many tasks to try on the agent. Unasked, it spends only where the user is spending on drafts already.

    A local agent says nothing of what users run, and one that is handed off needs someone who is serving workers.
    """
    if options.measure is not None:
        return options.measure
    agent = workspace.config.agent.model[0].model
    if not options.model or is_local(options.model) or is_local(agent):
        return 0
    return 0 if is_handed_off(agent) and not is_handed_off(options.model) else _USUAL_SAMPLE


def _measured(context: DraftingContext, open_role: OpenRole, meter: Meter, sample: list[Task]) -> Measurement | None:
    """An agent that cannot be run is an error only if the user asked for it."""
    try:
        runner = RolloutRunner(context.environment, open_role, require_time=meter.require_time)
        return measure(context, runner, meter, sample)
    except SkilltuneError as error:
        if context.options.measure:
            context.progress.say("The drafts are in the suite, but could not be tried on the agent.")
            raise
        context.progress.say(f"Note: the drafts could not be tried on the agent: {error}")
        return None


def check_suite(workspace: Workspace, progress: Progress) -> SuiteCheck:
    """Checks the user's own tasks as it would check drafts, and changes nothing."""
    tasks, problems = workspace.load_tasks(), []
    with _checked_environment(workspace, progress) as environment:
        progress.begin("Checking the tasks", len(tasks))
        pool = ThreadPoolExecutor(WORKERS)
        try:
            ran = pool.map(
                lambda task: grading_flaw(environment, task) or fairness_flaw(environment, task, as_json=False),
                tasks.values(),
            )
            for ((line, _), task), flaw in zip(tasks.items(), ran, strict=True):
                flaws = filter(None, [flaw, prompt_flaw(task, shortest=_SHORTEST_GIVEN_AWAY)])
                problems += [TaskProblem(id=task.id, line=line, cause=f.cause, message=f.detail) for f in flaws]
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
    workspace: Workspace,
    progress: Progress,
    options: DraftingOptions,
    open_role: OpenRole,
    suite: SuiteBuilder,
    size: float,
) -> Iterator[DraftingContext]:
    model = open_role("task author", with_proposers_keys(workspace, options.model)) if options.model else None
    with _checked_environment(workspace, progress) as environment:
        yield DraftingContext(
            workspace=workspace,
            environment=environment,
            progress=progress,
            options=options,
            model=model,
            tasks=suite.tasks,
            wants=suite.wants,
            room=_room(suite, size),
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
        shortage = shortage if tasks else "the suite is empty"
        return SuiteSize(tasks=tasks, enough=False, shortage=shortage, confirmable_gain=None)
    gain, power = suite.confirmable_gain, suite.gate_power
    return SuiteSize(tasks=tasks, enough=True, shortage=None, confirmable_gain=gain, power=power)
