"""A rollout in which the agent may leave the skill unread."""

import time
from collections.abc import Mapping

from skilltune.agents import Agent
from skilltune.agents.choosing import Choice, ChoosingAgent
from skilltune.rollout.rollout import Job, RollOut
from skilltune.rollout.scoring import OVERFLOW, Grade
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.store import Phase, Rollout
from skilltune.tasks import Task

NOT_LOADED = "the skill was not loaded"
FALSELY_LOADED = "the skill was loaded for an off-topic request"


def with_triggering(roll_out: RollOut, other_skills: Mapping[str, str]) -> RollOut:
    """`other_skills` holds each one's SKILL.md by its name."""
    others = {name: read_frontmatter(text).description or "" for name, text in other_skills.items()}

    def chosen_first(agent: Agent, job: Job, phase: Phase) -> Rollout:
        if isinstance(agent, ChoosingAgent):
            return _choose_and_attempt(roll_out, agent, others, job, phase)
        rollout = roll_out(agent, job, phase)
        if not job.task.is_request:
            return rollout
        loaded = bool(rollout.loaded)  # a program that never called its model showed it no skill
        # What a program wrote for such a request is no example, and nothing to replay.
        return rollout.model_copy(update=_grade(job.task, loaded)._asdict() | {"loaded": loaded, "code": ()})

    return chosen_first


def _choose_and_attempt(
    roll_out: RollOut, agent: ChoosingAgent, others: Mapping[str, str], job: Job, phase: Phase
) -> Rollout:
    candidate, task = job
    ours, began = read_frontmatter(candidate.skill), time.monotonic()
    choice = agent.choose({**others, **({ours.name: ours.description or ""} if ours.name else {})}, task.prompt)
    seconds, loaded = max(0.0, time.monotonic() - began - choice.usage.waited), ours.name in choice.names
    if choice.overflowed or task.is_request:
        grade = Grade("overflow", problem=OVERFLOW) if choice.overflowed else _grade(task, loaded)
        attempt = Rollout(task=task.id, candidate=candidate.id, phase=phase, **grade._asdict())
    else:
        read = candidate if loaded else candidate.model_copy(update={"skill": "", "companions": ()})
        attempt = roll_out(agent, Job(read, task), phase)
    return _after(choice, attempt).model_copy(update={"loaded": loaded, "seconds": seconds + attempt.seconds})


def _after(choice: Choice, attempt: Rollout) -> Rollout:
    """The choice holds the task's prompt, so the attempt's own copy is left out."""
    rest = (*attempt.transcript[:1], *attempt.transcript[2:])
    moved = {place + len(choice.transcript) - 1: lines for place, lines in attempt.trace.items()}
    return attempt.model_copy(
        update={"transcript": (*choice.transcript, *rest), "trace": moved, "usage": choice.usage + attempt.usage}
    )


def _grade(task: Task, loaded: bool) -> Grade:
    if loaded == task.should_trigger:
        return Grade("passed", 1.0)
    return Grade("failed", problem=FALSELY_LOADED if loaded else NOT_LOADED)
