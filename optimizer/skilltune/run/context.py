"""Puts together the sandbox, the models, the proposers and the evaluator that a workspace describes."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, Self

from skilltune.agents import Agent, CodeAgent, Onlooker, ToolAgent, tools_problem
from skilltune.agents.choosing import ChoosingAgent
from skilltune.checks.vetting import EditChecker
from skilltune.cluster import WorkerPool
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InputError
from skilltune.execution.costs import MinimumBudget
from skilltune.execution.executor import RunExecutor
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Progress
from skilltune.execution.recorder import Recorder
from skilltune.execution.rollout_pool import RolloutRunner
from skilltune.models import ModelSettings, open_model
from skilltune.models.retrying import RetryingModel
from skilltune.proposers.base import ConfiguredProposer, ProposerSetup
from skilltune.proposers.registry import build_proposers, check_proposer_names
from skilltune.rollout.judge import Judge
from skilltune.rollout.rollout import AgentRunner, roll_out
from skilltune.rollout.scoring import Assessor
from skilltune.rollout.triggering import other_skills, with_triggering
from skilltune.run import checks, cluster, programs
from skilltune.run.judging import check_judge, judge_settings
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
        self._program = None if parts.agent else programs.program_of(workspace)
        self._began = time.monotonic()
        self._open = ExitStack()
        self.environment = self._open.enter_context(
            closing(CandidateEnvironment(workspace, self.repository, ref=ref, training=suite.split("train")))
        )
        self.environment.scorer = parts.scorer
        self._workers: WorkerPool | None = None
        self.start = self.environment.start
        self._other_skills = other_skills(workspace, self.start)
        self.vetter = EditChecker(self.environment, suite.tasks)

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
        if self.config.agent.tools and not (rival or self.parts.agent):
            cause = "a run proposes edits for an agent that writes code; `eval`, `try` and `ask` work with this one"
            raise workspace.problem("agent.tools", cause)
        proposers = [] if rival else self.proposers(lambda: 0)
        if self._program:
            programs.refuse_shared_names(self.suite)
        checks.check_sandbox(workspace, self.environment, self.progress, rival)
        self._join_cluster()
        checks.check_version(workspace, self.environment, candidate, self.progress)
        checks.check_users_checks(workspace, self.vetter, candidate, self.progress)
        models = {} if self.parts.agent else {("agent", name): model for name, model in self._agent_models.items()}
        if any(proposer.needs_model for proposer in proposers):
            models["proposer", self.config.proposer.model_settings.model] = self._proposer_model
        if self._judge_model and self.config.judge:
            models["judge", self.config.judge.model] = self._judge_model
        checks.check_tasks(self.suite, self.environment, candidate, self.progress)
        if begins == "run" and (note := self.suite.wear_note):
            self.progress.say(note)
        if self._sandbox_model and self.config.sandbox.model:
            self.progress.say("A solution is checked only up to its first call to the sandbox's model.")
            models["sandbox.model", self.config.sandbox.model.model] = self._sandbox_model
        checks.check_prices(workspace, models)
        if begins:  # a resumed run may have too little left for anything but ending
            checks.check_budget(models, self.minimum_budget(rival, explore=begins == "explore"))
        for (section, name), model in models.items():
            checks.check_model(workspace, section, name, model, self.progress)
        if self._judge_model:
            check_judge(Judge(self._judge_model), self.suite, self.environment, candidate, self.meter, self.progress)

    def minimum_budget(self, rival: Candidate | None = None, *, explore: bool) -> MinimumBudget:
        skill, seconds = (rival or self.start.candidate).body, time.monotonic() - self._began
        models = dict.fromkeys(self.models, Unquoted()) if self.parts.agent else self._agent_models
        return guess_minimum_budget(
            self.workspace, self.suite, models, skill, searches=not rival, explore=explore, seconds=seconds
        )

    def record(self, store: Literal["run", "eval"] | RunStore) -> Recorder:
        """The recorder of a store, or of a new one of that kind."""
        _ = self._runner  # a mistake in the agent's settings must leave no empty run
        self.suite.remember_splits()
        if isinstance(store, str):
            store = self._open.enter_context(closing(create_run(self.workspace.runs, store)))
        return Recorder(store, self.meter, self.progress)

    def executor(self, recorder: Recorder) -> RunExecutor:
        return RunExecutor(self._runner, self.vetter.vet, recorder, self.config.agent.concurrency)

    @cached_property
    def kinds(self) -> Kinds:
        return find_kinds(self.suite.tasks, self.start.sdk)

    @cached_property
    def _runner(self) -> RolloutRunner:
        self._join_cluster()
        if self._program:
            programs.refuse_shared_names(self.suite)
            if note := programs.description_note(self._program, self.config):
                self.progress.say(note)
        one = partial(roll_out, self.environment, workers=self._workers, assessor=self._assessor())
        agents = {model: self.agent(name=model) for model in self.models}
        if self.config.triggering and not self._program:
            agents = {model: ChoosingAgent(self._agent_models[model], agent) for model, agent in agents.items()}
        return AgentRunner(with_triggering(one, self._other_skills), agents)

    def agent(self, onlooker: Onlooker | None = None, *, name: str | None = None) -> Agent:
        """With the first model unless one is named. Also gives the stage the model that the agent's code may call."""
        tools, max_turns = self.config.agent.tools, self.config.agent.max_turns
        if problem := tools_problem(tools, self.start.sdk):
            raise self.workspace.problem("agent.tools", problem)
        self.environment.gateway.model = self._sandbox_model
        name = name or self.models[0]
        if self.parts.agent:
            return self.parts.agent(lambda: self._agent_models[name])
        model = self._agent_models[name]
        if self._program:
            return programs.command_agent(
                self.config.agent,
                self._program,
                model,
                name,
                meter=self.meter,
                other_skills=self._other_skills,
                onlooker=onlooker,
            )
        if not tools:
            return CodeAgent(model, max_turns=max_turns, onlooker=onlooker)
        longest = self.config.sandbox.output_chars
        return ToolAgent(model, tools, max_turns=max_turns, output_chars=longest, onlooker=onlooker)

    def proposers(self, seconds_left: Callable[[], float]) -> list[ConfiguredProposer]:
        setup = ProposerSetup(self.environment, self.suite.split("train"), lambda: self._proposer_model, seconds_left)
        return build_proposers(setup, self.parts.proposer)

    @cached_property
    def _agent_models(self) -> dict[str, RetryingModel]:
        return {name: self._open_model("agent", settings) for name, settings in self.config.agent.models.items()}

    @cached_property
    def _proposer_model(self) -> RetryingModel:
        return self._open_model("proposer", self.config.proposer.model_settings)

    @cached_property
    def _sandbox_model(self) -> RetryingModel | None:
        settings = self.config.sandbox.model
        return self._open_model("sandbox.model", settings) if settings else None

    @cached_property
    def _judge_model(self) -> RetryingModel | None:
        settings = None if self.parts.scorer else judge_settings(self.suite, self.config.judge)
        return self._open_model("judge", settings) if settings else None

    def _assessor(self) -> Assessor | None:
        return Judge(self._judge_model) if self._judge_model else self.parts.scorer

    def _join_cluster(self) -> None:
        self._workers = self._workers or self._open.enter_context(
            cluster.joined(self.workspace, self.environment, self.progress)
        )

    def _open_model(self, section: str, settings: ModelSettings) -> RetryingModel:
        self.progress.pause()  # a download draws its own bar
        try:
            model = open_model(settings, self.workspace.root)
        except InputError as error:
            raise self.workspace.problem(f"{section}.model", str(error)) from None
        return self.meter.watch(self._open.enter_context(closing(model)), serves_rollouts=section != "proposer")
