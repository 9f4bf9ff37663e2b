"""Makes rollouts: has the agent attempt a job, has the attempt graded, and gives the record of both."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from operator import attrgetter
from types import MappingProxyType

from skilltune.agents import Agent, AgentSetup, Attempt, Job, Onlooker, build_agent
from skilltune.agents.choosing import after_choice, choose_skill, without_skill
from skilltune.agents.other_skills import other_skills
from skilltune.agents.replayer import Replayer
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.gateway import NeedsModelError, SessionMeter
from skilltune.graders import Grade, Graders, GraderSetup
from skilltune.graders.base import OVERFLOWED, PASSED, set_up
from skilltune.models import ModelSettings
from skilltune.models.retrying import RetryingModel
from skilltune.rollout.effort import CountingModel
from skilltune.sdk import Sdk, missing_names
from skilltune.store import Phase, Quality, Rollout
from skilltune.tasks import Task
from skilltune.user_function import UserFunction


class RolloutRunner:
    """Makes the rollouts of one command, on any number of threads.

    A fault that is not the agent's raises `InfrastructureError`. Trying again, and the budget, are the caller's.
    """

    def __init__(
        self,
        environment: CandidateEnvironment,
        open_model: Callable[[str, ModelSettings], RetryingModel],
        *,
        own: Mapping[str, UserFunction] = MappingProxyType({}),
        require_time: Callable[[], None] = lambda: None,
    ) -> None:
        """`open_model` takes a section of the config and a model's settings. `own` has a user's functions by role."""
        workspace, start = environment.workspace, environment.start
        self.environment = environment
        self._config = workspace.config
        self._open_model = open_model
        self._models: dict[tuple[str, str], RetryingModel] = {}
        self._opening = threading.Lock()
        others, self._agents = other_skills(workspace, start), dict[str, Agent]()
        for name in self._config.agent.models:
            model = partial(self._model, "agent", name)
            setup = AgentSetup(workspace, start.sdk, name, model, own.get("agent"), others, require_time)
            self._agents[name] = build_agent(setup)
        self.models = tuple(self._agents)
        self.agent = next(iter(self._agents.values()))  # all are of one kind, so it answers for the rest
        self.graders = Graders(GraderSetup(environment, self._model, own.get("scorer")))

    def roll_out(self, job: Job, model: str, phase: Phase) -> Rollout:
        """A fresh attempt by the agent with the model of that name."""
        return self._roll_out(self._agents[model], job, phase, self.paying_meter())

    def replay(self, job: Job, recorded: Rollout) -> Rollout:
        """Runs a rollout's code again under the job's candidate. Raises `NeedsModelError` if that takes a model."""
        if job.task.is_in_words or self.graders.of(job.task).model_section:
            raise NeedsModelError("its answer is written and judged by models, which a replay does not call")
        agent = Replayer(self.agent.setup._replace(model_name=recorded.model), recorded)
        return self._roll_out(agent, job, "replay", self.environment.gateway.new_meter())

    def _roll_out(self, agent: Agent, job: Job, phase: Phase, session_meter: SessionMeter) -> Rollout:
        """The path of every rollout: choose a skill, open the session, set up, attempt, grade, record."""
        task, grader, began, delay = job.task, self.graders.of(job.task), time.monotonic(), 0.0
        agent, counted = copy(agent), CountingModel(agent.setup.model)  # other rollouts share the agent
        agent.setup = agent.setup._replace(model=lambda: counted)

        must_choose = bool(self._config.triggering) and not agent.chooses_skills
        attempt = choice = choose_skill(agent.setup, job) if must_choose else Attempt()
        grade = OVERFLOWED if choice.overflowed else PASSED
        ends_with_choice = must_choose and (choice.overflowed or task.is_request)

        if not ends_with_choice:
            chosen = without_skill(job) if choice.loaded is False else job
            with agent.open(self.environment, chosen, session_meter) as session:
                grade = set_up(task, session.sandbox)
                if grade.passed:
                    attempt = after_choice(choice, session.attempt()) if must_choose else session.attempt()
                    grade = grader.grade(task, attempt, session.sandbox)
            delay = session.sandbox.delay + session_meter.delay
        if session_meter.went_without:
            raise NeedsModelError("its code calls the model, which a replay does not")

        # Waits for a provider or a worker are not the agent's, and neither is what a slow grader takes.
        seconds = max(0.0, time.monotonic() - began - delay - attempt.usage.waited)
        if grade.passed:
            grade = grader.finish(task, attempt)
        rollout = self._record(agent, job, phase, _charged(attempt, session_meter), grade, seconds)
        if phase == "replay" or rollout.score is None:
            return rollout
        effort = counted.effort(attempt, session_meter.usage, sees_every_call=agent.calls_our_model)
        return rollout.model_copy(update={"effort": effort, "sent": tuple(counted.sent)})

    def _record(self, agent: Agent, job: Job, phase: Phase, attempt: Attempt, grade: Grade, seconds: float) -> Rollout:
        is_request = job.task.is_request
        return Rollout(
            task=job.task.id,
            candidate=job.candidate.id,
            model=agent.setup.model_name,
            phase=phase,
            **grade._asdict(),
            answer=attempt.answer,
            # What a program wrote for a request is no example, and nothing to replay.
            code=() if is_request else tuple(turn.code for turn in attempt.turns),
            transcript=attempt.transcript,
            trace=attempt.trace,
            # A program that never called its model showed it no skill.
            loaded=bool(attempt.loaded) if is_request else attempt.loaded,
            replayable=agent.is_replayable,
            usage=attempt.usage,
            seconds=seconds,
            quality=_code_quality(self.environment.sdk_of(job.candidate), attempt),
        )

    def ask(self, question: str, onlooker: Onlooker) -> Attempt:
        """An attempt at a question with the start's skill and the first model, which is not graded."""
        agent, session_meter = build_agent(self.agent.setup._replace(onlooker=onlooker)), self.paying_meter()
        job = Job(self.environment.start.candidate, Task.model_construct(id="", prompt=question))
        with agent.open(self.environment, job, session_meter) as session:
            attempt = session.attempt()
        return _charged(attempt, session_meter)

    def refusal(self, task: Task) -> str | None:
        """Why no rollout of the task is worth making. Finding out costs nothing."""
        return self.graders.of(task).task_problem(task)

    def open_models(self, tasks: Sequence[Task]) -> dict[tuple[str, str], RetryingModel]:
        """Every model that rollouts of these tasks are sure to call, by its section of the config and its name."""
        agents = self._config.agent.models if self.agent.calls_our_model else ()
        sections = dict.fromkeys([*(self.graders.of(task).model_section for task in tasks), "sandbox.model"])
        models = {("agent", name): self._model("agent", name) for name in agents}
        for section in filter(None, sections):
            if settings := attrgetter(section)(self._config):
                models[section, settings.model] = self._model(section)
        return models

    def _model(self, section: str, name: str = "") -> RetryingModel:
        """The model that a section of the config names, opened once. `name` picks one of the agent's."""
        with self._opening:  # so that the first rollouts, which ask at once, open one model
            if (section, name) not in self._models:
                settings = self._config.agent.models[name] if name else attrgetter(section)(self._config)
                self._models[section, name] = self._open_model(section, settings)
            return self._models[section, name]

    def paying_meter(self) -> SessionMeter:
        """A session's meter that pays for its code's calls to the sandbox's model."""
        return self.environment.gateway.new_meter(self._model("sandbox.model") if self._config.sandbox.model else None)


def _charged(attempt: Attempt, session_meter: SessionMeter) -> Attempt:
    """The attempt, with what its code spent on the sandbox's model."""
    return attempt.model_copy(update={"usage": attempt.usage + session_meter.usage})


def _code_quality(sdk: Sdk, attempt: Attempt) -> Quality:
    errors = [turn.execution.error for turn in attempt.turns]
    # Each turn is read with the ones before it, which may hold its imports.
    runnable, missing = "", []
    for turn, error in zip(attempt.turns, errors, strict=True):
        if not (error and error.kind.endswith(("SyntaxError", "IndentationError"))):
            runnable += f"{turn.code}\n"
        missing += missing_names(sdk, runnable, error.message if error else "")
    return Quality(
        ran_first_try=errors[:1] == [None],
        errors=Counter(error.kind for error in errors if error),
        missing_names=tuple(dict.fromkeys(missing)),
    )
