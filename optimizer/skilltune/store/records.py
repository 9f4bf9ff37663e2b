"""What is kept of a rollout."""

import math
import re
from collections.abc import Iterable
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import Field, JsonValue

from skilltune.frozen import Frozen
from skilltune.models import Message, Sent, Usage

Phase = Literal[
    "eval", "weigh", "measure", "screen", "replay", "combine", "gate", "test", "no-skill", "pointer", "recheck"
]
HELD_OUT_PHASES: tuple[Phase, ...] = ("gate", "test", "no-skill", "pointer", "recheck")
NO_SKILL = "no-skill"  # in place of a candidate's id
Status = Literal["passed", "partial", "failed", "timeout", "overflow", "fault"]


class Quality(Frozen):
    """How smoothly the agent's code ran, apart from whether it was right."""

    ran_first_try: bool = False
    errors: dict[str, int] = Field(default_factory=dict)  # by exception class or limit
    missing_names: tuple[str, ...] = ()  # that the agent expected of the SDK


MOSTLY_RIGHT = 0.5  # a lower score is a wrong answer, such as a quick guess, and its small effort is no saving


class Effort(Frozen):
    """What an attempt took. The counts are whole numbers, except in a mean."""

    turns: float  # the agent's calls to its model
    tokens: float  # each one once: the skill, the task, replies, reasoning, outputs, and its code's calls to a model
    dollars: float | None = None  # as billed; None if unknown

    @property
    def size(self) -> float:
        """The one figure that is optimised and tested: the geometric mean of turns and tokens. It is at least 1."""
        return math.sqrt(max(1, self.turns) * max(1, self.tokens))


def mean_effort(efforts: Iterable[Effort | None]) -> Effort | None:
    """The mean of each count, over the efforts that are known. None if none is."""
    if not (known := [effort for effort in efforts if effort]):
        return None
    dollars = [effort.dollars for effort in known if effort.dollars is not None]
    return Effort(
        turns=fmean(effort.turns for effort in known),
        tokens=fmean(effort.tokens for effort in known),
        dollars=fmean(dollars) if len(dollars) == len(known) else None,
    )


class CriterionResult(Frozen):
    """Whether an answer met one criterion of its task, by the judge."""

    criterion: str
    met: bool
    reason: str


class Judgement(Frozen):
    """What the judge made of one answer."""

    findings: tuple[CriterionResult, ...]
    usage: Usage  # the judge's, which is no part of its rollout's


DECLINED_BY = "refused by "  # begins the problem of such a fault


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
    effort: Effort | None = None  # None after a fault, for a replay, and if an older release stored it
    sent: tuple[Sent, ...] = Field(default=(), exclude=True)  # each form of its calls; stored once for the run

    @property
    def was_declined(self) -> bool:
        """Whether its fault is the refusal of a provider's filter, which an edit can bring about."""
        return self.status == "fault" and self.problem.startswith(DECLINED_BY)

    @property
    def reads_docstrings(self) -> bool:
        return any(re.search(r"\bhelp\(|__doc__|\b(inspect|pydoc)\b|references/", code) for code in self.code)


class SentToModel(Sent):
    """One form in which an agent's model was called in a run's scored rollouts."""

    model: str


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
    effort: Effort | None = None
