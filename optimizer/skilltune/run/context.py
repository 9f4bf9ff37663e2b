"""Puts together the sandbox, the models, the proposers and the evaluator that a workspace describes."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from skilltune.checks.vetting import EditChecker
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InputError
from skilltune.execution.costs import MinimumBudget
from skilltune.execution.executor import RunExecutor
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Progress
from skilltune.execution.recorder import Recorder
from skilltune.models import CostBounded, ModelSettings, open_model
from skilltune.models.retrying import RetryingModel
from skilltune.proposers.base import ConfiguredProposer, ProposerSetup
from skilltune.proposers.registry import build_proposers, check_proposer_names
from skilltune.rollout import RolloutRunner
from skilltune.run import checks
from skilltune.run.minimum_budget import guess_minimum_budget
from skilltune.run.parts import NO_PARTS, Parts, Unquoted
from skilltune.run.suite import Suite
from skilltune.skill import Candidate
from skilltune.store import RunStore, create_run
from skilltune.verdict.kinds import find_kinds
from skilltune.verdict.pairs import Kinds
from skilltune.workspace import Budget, Repository, Workspace


class RunContext:
    def __init__(
        self,
        workspace: Workspace,
        suite: Suite,
        progress: Progress,
        *,
        budget: Budget,
        ref: str | Path | None = None,
        parts: Parts = NO_PARTS,
    ) -> None:
        check_proposer_names(workspace)
        self.workspace = workspace
        self.config = workspace.config
        self.models = tuple(self.config.agent.models)
        self.parts = parts
        self.suite = suite
        self.progress = progress
        self.repository = Repository(workspace.root)
        self.meter = Meter(budget, progress.say)
        self._began = time.monotonic()
        self._open = ExitStack()
        self.environment = self._open.enter_context(
            closing(CandidateEnvironment(workspace, ref=ref, training=suite.split("train")))
        )
        self.start = self.environment.start
        self.runner = RolloutRunner(
            self.environment, self._open_model, own=parts.functions, require_time=self.meter.require_time
        )
        self.checker = EditChecker(self.runner, suite.tasks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def check_everything(
        self, rival: Candidate | None = None, *, begins: Literal["run", "explore"] | None = None
    ) -> None:
        """The quick and free checks come first. A rival is checked in the start's place, and needs no proposer."""
        workspace = self.workspace
        candidate = rival or self.start.candidate
        if not rival:
            self.runner.agent.require_tunable()
        proposers = [] if rival else self.proposers(lambda: 0)
        checks.check_refusals(self.suite, self.runner)
        checks.check_sandbox(workspace, self.environment, self.progress, rival, agent=self.runner.agent)
        self._join_cluster()
        checks.check_version(workspace, self.environment, candidate, self.progress)
        checks.check_users_checks(workspace, self.checker, candidate, self.progress)
        models = self.runner.open_models(self.suite.tasks)
        if any(proposer.needs_model for proposer in proposers):
            models["proposer", self.config.proposer.model_settings.model] = self._proposer_model
        checks.check_tasks(self.suite, self.runner.graders, candidate, self.progress)
        if begins == "run" and (note := self.suite.wear_note):
            self.progress.say(note)
        if self.config.sandbox.model:
            self.progress.say("A solution is checked only up to its first call to the sandbox's model.")
        checks.check_prices(workspace, models)
        if begins:  # a resumed run may have too little left for anything but ending
            checks.check_budget(models, self.minimum_budget(rival, explore=begins == "explore"))
        for (section, name), model in models.items():
            checks.check_model(workspace, section, name, model, self.progress)
        checks.check_graders(self.suite, self.runner, candidate, self.meter, self.progress)

    def minimum_budget(self, rival: Candidate | None = None, *, explore: bool) -> MinimumBudget:
        skill, seconds = (rival or self.start.candidate).body, time.monotonic() - self._began
        opened = self.runner.open_models(())
        models: dict[str, CostBounded] = {name: opened.get(("agent", name)) or Unquoted() for name in self.models}
        return guess_minimum_budget(
            self.workspace, self.suite, models, skill, searches=not rival, explore=explore, seconds=seconds
        )

    def record(self, store: Literal["run", "eval"] | RunStore) -> Recorder:
        """The recorder of a store, or of a new one of that kind."""
        _ = self._ready_runner  # a mistake in the agent's settings must leave no empty run
        self.suite.remember_splits()
        if isinstance(store, str):
            store = self._open.enter_context(closing(create_run(self.workspace.runs, store)))
        return Recorder(store, self.meter, self.progress)

    def executor(self, recorder: Recorder) -> RunExecutor:
        return RunExecutor(self._ready_runner, self.checker.vet, recorder, self.config.agent.concurrency)

    @cached_property
    def kinds(self) -> Kinds:
        return find_kinds(self.suite.tasks, self.start.sdk)

    @cached_property
    def _ready_runner(self) -> RolloutRunner:
        self._join_cluster()
        checks.check_refusals(self.suite, self.runner)
        if note := self.runner.agent.note_before():
            self.progress.say(note)
        self.runner.open_models(self.suite.tasks)
        return self.runner

    def proposers(self, seconds_left: Callable[[], float]) -> list[ConfiguredProposer]:
        setup = ProposerSetup(
            self.environment,
            self.suite.split("train"),
            lambda: self._proposer_model,
            seconds_left,
            self.parts.functions.get("proposer"),
        )
        return build_proposers(setup)

    @cached_property
    def _proposer_model(self) -> RetryingModel:
        return self._open_model("proposer", self.config.proposer.model_settings)

    def _join_cluster(self) -> None:
        if self.config.cluster and not self.environment.workers:
            self.progress.begin("Checking the cluster's workers")
            self.environment.join_cluster(self.progress.say)

    def _open_model(self, section: str, settings: ModelSettings) -> RetryingModel:
        self.progress.pause()  # a download draws its own bar
        try:
            model = open_model(settings, self.workspace.root)
        except InputError as error:
            raise self.workspace.problem(f"{section}.model", str(error)) from None
        return self.meter.watch(self._open.enter_context(closing(model)), serves_rollouts=section != "proposer")
