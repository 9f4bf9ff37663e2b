"""Gives an agent the choice that a program makes for itself: whether to load the skill, from its description."""

import hashlib
import re
from collections.abc import Collection
from functools import cache
from typing import Any

from skilltune.agents.base import AgentSetup, Attempt, Job
from skilltune.models import ContextOverflowError, Hints, Message, Usage
from skilltune.skill.frontmatter import read_frontmatter

INSTRUCTIONS = """\
You are a coding agent. A skill is a set of instructions for one kind of work, and you can read it only by loading it. \
Before you begin a request, load the skill whose description fits it. If none fits, load none. Do not work on the \
request yet. Reply with JSON alone: {"load": "the skill's name"} or {"load": "none"}. To load several, give a list."""

_BRACKETED = re.compile(r"\{[^{}]*\}|\[[^\[\]]*\]")


def choose_skill(setup: AgentSetup, job: Job) -> Attempt:
    """Asks the agent's model which skills it loads, among ours and the others. It runs no code."""
    ours, prompt = read_frontmatter(job.candidate.skill), job.task.prompt
    descriptions = {name: _description(skill) for name, skill in setup.other_skills.items()}
    descriptions |= {ours.name: ours.description or ""} if ours.name else {}
    names = in_fair_order(descriptions, prompt)
    listed = "\n".join(f"- {name}: {' '.join(descriptions[name].split())}" for name in names)
    # The list is not in the system prompt, where each order would push a skill out of a local model's cache.
    asked = (
        Message(role="system", content=INSTRUCTIONS),
        Message(role="user", content=f"Skills:\n{listed}\n\nRequest:\n{prompt}"),
    )
    try:
        reply = setup.model().complete(asked, Hints(json_schema=_reply_schema(names)))
    except ContextOverflowError as overflow:
        return Attempt(transcript=asked, usage=Usage(waited=overflow.waited), loaded=False, overflowed=True)
    said = Message(role="assistant", content=reply.text or "(no reply)")
    return Attempt(transcript=(*asked, said), usage=reply.usage, loaded=ours.name in named_in(reply.text, names))


def without_skill(job: Job) -> Job:
    """The job as it is for an agent that did not load the skill: it still has the candidate's SDK."""
    return job._replace(candidate=job.candidate.model_copy(update={"skill": "", "resources": ()}))


def after_choice(choice: Attempt, attempt: Attempt) -> Attempt:
    """Joins the two into one attempt. The choice holds the task's prompt, so the attempt's own copy is left out."""
    transcript = (*choice.transcript, *attempt.transcript[:1], *attempt.transcript[2:])
    trace = {place + len(choice.transcript) - 1: lines for place, lines in attempt.trace.items()}
    joined = {"transcript": transcript, "trace": trace, "usage": choice.usage + attempt.usage, "loaded": choice.loaded}
    return attempt.model_copy(update=joined)


def in_fair_order(names: Collection[str], prompt: str) -> list[str]:
    """Shuffles the names, since models favour some places. The order differs by request, and no edit changes it."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{name}\n{prompt}".encode(errors="replace")).digest())


def named_in(reply: str, names: Collection[str]) -> frozenset[str]:
    """The skills that a reply loads: those in its last brackets, or named alone. Prose may name one to turn it down."""
    bracketed = _BRACKETED.findall(reply)
    chosen = re.sub(r"""["']?\w+["']?\s*:""", ",", bracketed[-1] if bracketed else reply)
    items = {item.strip(" \t\r\"'`*.").lower() for item in re.split(r"[,\n{}\[\]]", chosen)}
    return frozenset(name for name in names if name.lower() in items)


@cache
def _description(skill: str) -> str:
    return read_frontmatter(skill).description or ""


def _reply_schema(names: Collection[str]) -> dict[str, Any]:
    choice = {"load": {"enum": [*names, "none"]}}
    return {"type": "object", "properties": choice, "required": ["load"], "additionalProperties": False}
