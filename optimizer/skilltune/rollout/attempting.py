"""A session that suits the agent, and the agent's attempt in it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from skilltune.agents import Agent, Attempt
from skilltune.agents.command import CANNOT_START, SKILL_HOMES, CommandAgent, Printed
from skilltune.agents.prose import in_words
from skilltune.cluster import WorkerPool
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InfrastructureError
from skilltune.gateway import Account
from skilltune.gateway.account import OVERFLOWED, RATION_SPENT
from skilltune.gateway.line import Line
from skilltune.gateway.transcript import Transcript
from skilltune.rollout.scoring import describe
from skilltune.sandbox import CodeError, Session
from skilltune.sdk import Sdk
from skilltune.skill import Candidate
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.tasks import Task

FILES_NOTE = "The files that this skill names are in your working folder."


class Seat(NamedTuple):
    session: Session
    attempt: Callable[[Sdk], Attempt]  # once, after any setup


@contextmanager
def seated(
    environment: CandidateEnvironment,
    agent: Agent,
    candidate: Candidate,
    task: Task,
    account: Account,
    workers: WorkerPool | None = None,
) -> Iterator[Seat]:
    """`account` pays for the calls that the agent's code makes."""
    if task.is_judged:
        task = task.model_copy(update={"prompt": in_words(task.prompt)})
    if isinstance(agent, CommandAgent):
        with _seated_program(environment, agent, candidate, task, account) as seat:
            yield seat
    else:
        with environment.session(candidate, task, workers=workers, account=account) as session:
            yield Seat(session, lambda sdk: agent.attempt(skill_as_read(candidate), task.prompt, session, sdk))


def skill_as_read(candidate: Candidate) -> str:
    """Clients tell the agent where the skill's folder is."""
    return f"{candidate.body}\n\n{FILES_NOTE}" if candidate.companions else candidate.body


@contextmanager
def _seated_program(
    environment: CandidateEnvironment, agent: CommandAgent, candidate: Candidate, task: Task, account: Account
) -> Iterator[Seat]:
    name = _folder_name(environment, candidate)
    companions = environment.trees.companion_files(candidate)
    # Copies, since searches pass over links; but only a link can keep a script executable.
    scripts = {path: file for path, file in companions.items() if file.stat().st_mode & 0o100}
    own = {path: file.read_bytes() for path, file in companions.items() if path not in scripts}
    skills = {**agent.other_skills, **({name: own | {"SKILL.md": candidate.skill.encode()}} if candidate.skill else {})}
    prompt, limits = agent.prompt(task.prompt, skills), environment.policy(candidate).limits
    transcript = Transcript(
        prompt, candidate.body, limits.output_chars, agent.onlooker.said if agent.onlooker else None
    )
    line = Line(agent.model, agent.model_name, agent.max_turns, transcript)

    def clock() -> float:
        """It stands still while either account waits for its model."""
        agent.require_time()
        return line.account.clock() + account.clock() - time.monotonic()

    def attempt(sdk: Sdk) -> Attempt:
        printed: Printed = "all" if task.is_judged else "text" if isinstance(task.expected, str) else "value"
        made = agent.attempt(candidate.body, prompt, session, sdk, printed)
        line.account.close()
        line.account.settle()
        return _completed(made, agent, line, transcript)

    with (
        line.connected(agent.policy(environment.policy(candidate))) as own_policy,
        environment.gateway.connected(own_policy, account) as policy,
        environment.session(
            candidate,
            task,
            policy=policy,
            files={**task.contents, **agent.files(skills, (*task.uses, *task.forbid))},
            links={f"{home}/{name}/{path}": file for home in SKILL_HOMES for path, file in scripts.items()},
            clock=clock,
        ) as session,
    ):
        yield Seat(session, attempt)


def _folder_name(environment: CandidateEnvironment, candidate: Candidate) -> str:
    """The name that it is published under, unless that could be no folder's."""
    name = read_frontmatter(candidate.skill).name or ""
    is_plain = name.replace("-", "").replace("_", "").isalnum()
    return name if is_plain else Path(environment.workspace.root, environment.workspace.skill_folder).name


def _completed(attempt: Attempt, agent: CommandAgent, line: Line, transcript: Transcript) -> Attempt:
    """With what the gateway knows."""
    assert attempt.ending
    error, was_answered = attempt.ending.error, bool(transcript.messages)
    began = was_answered or line.refused == OVERFLOWED
    # The user's own program may need no model, and fail for the candidate's sake.
    if error and not began and (agent.program.preset or error.kind == CANNOT_START):
        raise InfrastructureError(f"{agent.program.name} did not get as far as its model: {describe(error)}")
    if error and line.refused == RATION_SPENT:
        error = CodeError(kind="TurnLimit", message=f"it wanted more than {agent.max_turns} calls to the model")
    return attempt.model_copy(
        update={
            "transcript": tuple(transcript.messages) or attempt.transcript,
            "usage": line.account.usage.model_copy(update={"waited": line.account.delay}),
            "overflowed": bool(error) and line.refused == OVERFLOWED,
            "loaded": transcript.loaded if was_answered else None,
            "ending": attempt.ending.model_copy(update={"error": error}),
        }
    )
