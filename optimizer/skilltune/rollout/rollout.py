"""One agent's attempt at one task, in a sandbox of its own, and its grade."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from skilltune.agents import Agent, Replayer
from skilltune.checks.task_checks import raised_in_solution
from skilltune.cluster import RemoteSession, WorkerPool
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.gateway import NeedsModelError
from skilltune.rollout.attempting import seated
from skilltune.rollout.scoring import OVERFLOW, Assessor, Grade, assessed, code_quality, grade, prepare
from skilltune.skill import Candidate, revised_sdk
from skilltune.store import Phase, Rollout
from skilltune.tasks import Task


class Job(NamedTuple):
    candidate: Candidate
    task: Task


RollOut = Callable[[Agent, Job, Phase], Rollout]


def roll_out(
    environment: CandidateEnvironment,
    agent: Agent,
    job: Job,
    phase: Phase,
    *,
    workers: WorkerPool | None = None,
    assessor: Assessor | None = None,
) -> Rollout:
    """Raises `InfrastructureError` for a fault that is not the agent's."""
    candidate, task = job
    if task.is_judged and phase == "replay":
        raise NeedsModelError("its answer is written and judged by models, which a replay does not call")
    assessor = assessor if assessor and assessor.takes(task) else None
    began = time.monotonic()
    sdk = revised_sdk(environment.version_of(candidate).sdk, candidate.edits)
    account = environment.gateway.account(pays=phase != "replay")
    with seated(environment, agent, candidate, task, account, workers) as (session, make_attempt):
        if broken := prepare(task, session):
            return Rollout(task=task.id, candidate=candidate.id, phase=phase, **broken._asdict())
        attempt = make_attempt(sdk)
        last = attempt.last
        result = Grade("overflow", problem=OVERFLOW)
        if not attempt.overflowed:
            may_raise = partial(raised_in_solution, environment, environment.start.candidate, task)
            result = grade(task, last, session, words=attempt.words, compares=not assessor, may_raise=may_raise)
    if account.went_without:
        raise NeedsModelError("its code calls the model, which a replay does not")
    delay = attempt.usage.waited + account.delay + (session.delay if isinstance(session, RemoteSession) else 0)
    rollout = Rollout(
        task=task.id,
        candidate=candidate.id,
        phase=phase,
        **result._asdict(),
        answer=attempt.words or (last.answer if last else None),
        code=tuple(turn.code for turn in attempt.turns),
        transcript=attempt.transcript,
        trace=attempt.trace,
        loaded=attempt.loaded,
        replayable=attempt.ending is None,
        usage=attempt.usage + account.usage,
        seconds=max(0.0, time.monotonic() - began - delay),
        quality=code_quality(sdk, attempt.turns),
    )
    return assessed(rollout, task, last, assessor) if assessor else rollout


class AgentRunner:
    """Makes rollouts with one agent for each model."""

    def __init__(self, roll_out: RollOut, agents: Mapping[str, Agent]) -> None:
        self.models = tuple(agents)
        self._roll_out = roll_out
        self._agents = agents

    def roll_out(self, job: Job, model: str, phase: Phase) -> Rollout:
        return self._roll_out(self._agents[model], job, phase)

    def replay(self, job: Job, recorded: Rollout) -> Rollout:
        return self._roll_out(Replayer(recorded.code, recorded.transcript), job, "replay")
