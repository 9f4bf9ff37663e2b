"""Carries out `skilltune tasks`, and its `--check`."""

import math
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

from filelock import FileLock, Timeout

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import BudgetSpentError, InputError, SkilltuneError
from skilltune.execution.handoff import handing_off
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Progress
from skilltune.models import Model, ModelSettings, is_handed_off, open_model
from skilltune.onboarding.drafting.from_examples import ExampleDrafter, TaskDraft
from skilltune.onboarding.drafting.from_model import ModelDrafter
from skilltune.onboarding.drafting.results import DraftingResult, SuiteCheck, SuiteSize, TaskProblem
from skilltune.onboarding.drafting.runner import ExampleRunner
from skilltune.onboarding.drafting.soundness import Flaw, prompt_flaw, run_flaw
from skilltune.onboarding.drafting.suite_builder import WORKERS, SuiteBuilder
from skilltune.run.preflight.checks import check_sandbox
from skilltune.run.suite import Suite
from skilltune.store import WorkspaceStore
from skilltune.workspace import Workspace

_SHORTEST_GIVEN_AWAY = 10  # in a user's own task, a short answer may be one of the choices that the prompt offers


def draft_tasks(
    workspace: Workspace, progress: Progress, *, count: int, seconds: float, model: str | None, reword: bool
) -> DraftingResult:
    """Adds tasks until the suite has `count`. `seconds` bounds the drafting from examples, and [budget] the model."""
    began = time.monotonic()
    if not workspace.sdk_folders:
        raise workspace.problem("sdk.path", "tasks are drafted from an SDK, and the config names none")
    if not os.path.lexists(file := workspace.root / os.path.expanduser(workspace.config.evals.tasks)):  # noqa: PTH111
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    meter, spent = Meter(workspace.config.budget, progress.say), None
    with _drafting_lock(workspace), ExitStack() as held:
        suite = SuiteBuilder(workspace, progress)
        deadline = math.inf
        if (room := count - len(suite.tasks)) > 0:
            author = held.enter_context(_opened(workspace, model, progress)) if model else None
            environment = held.enter_context(_checked_environment(workspace, progress))
            drafter = author and ModelDrafter(meter.watch(author), environment)
            progress.begin("Drafting tasks", room)
            deadline = time.monotonic() + seconds
            from_examples = ExampleDrafter(
                workspace, environment, held.enter_context(closing(ExampleRunner(environment)))
            ).drafts(suite.wants)
            if drafter:
                try:
                    # A third of the room is left to the model, even where the examples could fill it.
                    drafts = _reworded(from_examples, drafter) if reword else from_examples
                    suite.fill(environment, drafts, count - math.ceil(room / 3), deadline)
                    left = deadline - time.monotonic()
                    suite.fill(environment, drafter.drafts(suite.tasks, count - len(suite.tasks)), count, math.inf)
                    deadline = time.monotonic() + left
                except BudgetSpentError as error:
                    spent, deadline = error.limit, time.monotonic() + seconds
            suite.fill(
                environment,
                _reworded(from_examples, drafter) if drafter and reword and not spent else from_examples,
                count,
                deadline,
            )
        late = time.monotonic() >= deadline
    return DraftingResult(
        file=workspace.config.evals.tasks,
        kept=suite.kept,
        dropped=suite.dropped,
        as_documented=suite.as_documented,
        stopped=spent or ("count" if len(suite.tasks) >= count else "seconds" if late else "exhausted"),
        usage=meter.usage,
        seconds=round(time.monotonic() - began, 1),
        suite=_suite_size(workspace, len(suite.tasks)),
    )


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
                problems += [TaskProblem(id=task.id, line=line, cause=cause, message=text) for cause, text in flaws]
                progress.advance()
        finally:
            pool.shutdown(cancel_futures=True)
    return SuiteCheck(
        file=workspace.config.evals.tasks,
        problems=tuple(problems),
        without_solution=sum(not task.solution for task in tasks.values()),
        suite=_suite_size(workspace, len(tasks)),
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


def _reworded(drafts: Iterator[TaskDraft | Flaw], drafter: ModelDrafter) -> Iterator[TaskDraft | Flaw]:
    """The drafts, reworded as they are taken. It is no generator, whose end would close `drafts` too."""
    return map(lambda d: d._replace(task=drafter.reword(d.task)) if isinstance(d, TaskDraft) else d, drafts)  # noqa: C417


def _suite_size(workspace: Workspace, tasks: int) -> SuiteSize:
    try:
        suite = Suite(workspace)
        suite.require_enough(explore=False)
    except InputError as error:
        shortage = str(error).removeprefix(f"{workspace.tasks_file}: ").replace(f"{workspace.root}/", "")
        return SuiteSize(tasks=tasks, enough=False, shortage=shortage, confirmable_gain=None)
    return SuiteSize(tasks=tasks, enough=True, shortage=None, confirmable_gain=suite.confirmable_gain)
