"""What is kept of a rollout."""

import re
from typing import Literal, NamedTuple

from pydantic import Field, JsonValue

from skilltune.frozen import Frozen
from skilltune.models import Message, Usage

Phase = Literal["eval", "weigh", "measure", "screen", "replay", "combine", "gate", "test", "no-skill", "recheck"]
HELD_OUT_PHASES: tuple[Phase, ...] = ("gate", "test", "no-skill", "recheck")
Status = Literal["passed", "partial", "failed", "timeout", "overflow", "fault"]


class Quality(Frozen):
    """How smoothly the agent's code ran, apart from whether it was right."""

    ran_first_try: bool = False
    errors: dict[str, int] = Field(default_factory=dict)  # by exception class or limit
    missing_names: tuple[str, ...] = ()  # that the agent expected of the SDK


class CriterionResult(Frozen):
    """Whether an answer met one criterion of its task, by the judge."""

    criterion: str
    met: bool
    reason: str


class Judgement(Frozen):
    """What the judge made of one answer."""

    findings: tuple[CriterionResult, ...]
    usage: Usage  # the judge's, which is no part of its rollout's


class Rollout(Frozen):
    """One attempt of the agent at one task under one candidate, with its score."""

    task: str
    candidate: str
    model: str = ""  # the agent's, by its name in the list
    phase: Phase
    status: Status
    score: float | None  # None after a fault, which says nothing about the candidate
    problem: str = ""  # why it did not pass
    answer: JsonValue = None
    code: tuple[str, ...] = ()  # one item a turn
    transcript: tuple[Message, ...] = ()
    trace: dict[int, tuple[str, ...]] = Field(default_factory=dict)  # by the place of the reply in the transcript
    loaded: bool | None = None  # whether the agent chose to load the skill; None if it was given no choice
    replayable: bool = True  # running `code` again repeats it, which is not so of an agent program's
    usage: Usage = Usage()
    seconds: float = 0.0
    quality: Quality = Quality()
    judgement: Judgement | None = None

    @property
    def reads_docstrings(self) -> bool:
        return any(re.search(r"\bhelp\(|__doc__|\b(inspect|pydoc)\b|references/", code) for code in self.code)


class RolloutRow(NamedTuple):
    """A rollout without its long texts, so that a whole night's can be read at once."""

    number: int
    task: str
    candidate: str
    model: str
    phase: Phase
    status: Status
    score: float | None
    problem: str
    prompt_tokens: int
    reply_tokens: int
    dollars: float | None
    seconds: float
    errors: dict[str, int]
    missing_names: list[str]
    loaded: bool | None
    judge_tokens: int
    judge_dollars: float
