"""Puts together the sandbox, the models, the agent and the proposers that a workspace describes."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple, Self

from skilltune.checks.vetting import EditChecker
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InputError
from skilltune.execution.costs import MinimumBudget
from skilltune.execution.executor import RunExecutor
from skilltune.execution.handoff import handing_off
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Progress
from skilltune.execution.recorder import Recorder
from skilltune.models import Model, ModelSettings, is_handed_off, note_on, open_model
from skilltune.models.retrying import RetryingModel
from skilltune.proposers.base import ConfiguredProposer, ProposerSetup
from skilltune.proposers.registry import build_proposers, check_proposer_names
from skilltune.rollout import RolloutRunner
from skilltune.run.minimum_budget import guess_minimum_budget
from skilltune.run.suite import Suite
from skilltune.search import DEFAULT_SEARCH, SearchSettings
from skilltune.skill import Candidate, StartFiles
from skilltune.store import RunStore, create_run
from skilltune.user_function import UserFunction
from skilltune.verdict.kinds import find_kinds
from skilltune.verdict.pairs import Kinds
from skilltune.workspace import Budget, Repository, Workspace


class Overrides(NamedTuple):
    """What a caller in Python brings in place of what the config names."""

    functions: Mapping[str, UserFunction] = MappingProxyType({})  # by role: agent, scorer or proposer
    # These two are for benchmarks.
    search: SearchSettings = DEFAULT_SEARCH
    wrap_model: Callable[[Model, ModelSettings], Model] = lambda model, settings: model

    @property
    def names(self) -> dict[str, str]:
        return {role: function.name for role, function in self.functions.items()}


NO_OVERRIDES = Overrides()


class RunContext:
    """Everything that one command works with. Its start is the working tree, or the commit or folder `ref`."""

    def __init__(
        self,
        workspace: Workspace,
        suite: Suite,
        progress: Progress,
        *,
        budget: Budget,
        ref: str | Path | None = None,
        stored: StartFiles | None = None,
        overrides: Overrides = NO_OVERRIDES,
    ) -> None:
        check_proposer_names(workspace)
        self.workspace = workspace
        self.config = workspace.config
        self.models = tuple(self.config.agent.models)
        self.overrides = overrides
        self.suite = suite
        self.progress = progress
        self.repository = Repository(workspace.root)
        self.meter = Meter(budget, progress.say)
        self._began = time.monotonic()
        for note in self.config.short_reply_notes:
            progress.say(note)
        with ExitStack() as opened:
            if self.config.handed_off:  # at once, so that whoever starts the workers knows to wait for this command
                self._handoff_model = opened.enter_context(handing_off(workspace, progress.say))
            self.environment = opened.enter_context(
                closing(CandidateEnvironment(workspace, ref=ref, training=suite.split("train"), stored=stored))
            )
            self.start = self.environment.start
            self.runner = RolloutRunner(
                self.environment, self._open_model, own=overrides.functions, require_time=self.meter.require_time
            )
            self.checker = EditChecker(self.runner, suite.tasks)
            self._open = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @cached_property
    def kinds(self) -> Kinds:
        return find_kinds(self.suite.tasks, self.start.sdk)

    @cached_property
    def proposer_model(self) -> RetryingModel:
        return self._open_model("proposer", self.config.proposer.model_settings)

    def proposers(self, seconds_left: Callable[[], float]) -> list[ConfiguredProposer]:
        training, own = self.suite.split("train"), self.overrides.functions.get("proposer")
        return build_proposers(
            ProposerSetup(self.environment, self.checker, training, lambda: self.proposer_model, seconds_left, own)
        )

    def minimum_budget(
        self, challenger: Candidate | None = None, *, explore: bool, no_skill: bool = False
    ) -> MinimumBudget:
        """The least that a run will cost. With a `challenger` it has no search. `no_skill` may be its baseline."""
        skill, seconds = (challenger or self.start.candidate).body, time.monotonic() - self._began
        models = [model for (section, _), model in self.runner.open_models(()).items() if section == "agent"]
        final = 0 if explore else self.suite.final_rollouts(no_skill=no_skill)
        return guess_minimum_budget(
            self.workspace, self.suite, models, skill, searches=not challenger, final=final, seconds=seconds
        )

    def record(self, store: Literal["run", "eval"] | RunStore) -> Recorder:
        """Gets ready for rollouts, and gives the recorder of a store, or of a new one of that kind."""
        # These come first, since a mistake in the agent's settings must leave no empty run.
        self.join_cluster()
        self.require_runnable_tasks()
        self.runner.open_models(self.suite.tasks)
        if note := self.runner.agent.note_before():
            self.progress.say(note)
        self.suite.remember_splits()
        if isinstance(store, str):
            store = self._open.enter_context(closing(create_run(self.workspace.runs, store)))
        return Recorder(store, self.meter, self.progress)

    def executor(self, recorder: Recorder) -> RunExecutor:
        return RunExecutor(self.runner, self.checker.vet, recorder, self.config.agent.concurrency)

    def require_runnable_tasks(self) -> None:
        """Refuses a task that this agent cannot be given, or that nothing could grade."""
        for task in self.suite.tasks:
            if cause := self.runner.refusal(task):
                raise self.suite.problem(task, cause)

    def join_cluster(self) -> None:
        if self.config.cluster and not self.environment.workers:
            self.progress.begin("Checking the cluster's workers")
            self.environment.join_cluster(self.runner.agent.program_requirement(), self.progress.say)

    def _open_model(self, section: str, settings: ModelSettings) -> RetryingModel:
        self.progress.pause()  # a download draws its own bar
        try:
            root, role = self.workspace.root, section.replace(".model", "'s model")
            if is_handed_off(settings.model):
                model: Model = self._handoff_model(role)
            else:
                model = open_model(settings, root, serves_a_program=role == "agent" and bool(self.config.agent.program))
            model = self.overrides.wrap_model(model, settings)
        except InputError as error:
            raise self.workspace.problem(f"{section}.model", str(error)) from None
        if note := note_on(settings):
            self.progress.say(note)
        return self.meter.watch(self._open.enter_context(closing(model)), serves_rollouts=section != "proposer")
