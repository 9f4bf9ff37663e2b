"""What the API gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Shift:
    """Turns, tokens or dollars a task, in two versions. `low` and `high` bound `after - before`, at 95%."""

    before: float
    after: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Two versions on the same tasks. `low` and `high` bound `after - before`, with 95% confidence."""

    tasks: int
    before: float
    after: float
    low: float
    high: float
    p_value: float
    effort: Mapping[str, Shift] = field(default_factory=dict, hash=False)
    """By "turns", "tokens" and, if the price is known, "dollars". Empty for a run that did not measure it."""
    effort_against_no_skill: Mapping[str, Shift] = field(default_factory=dict, hash=False, repr=False)
    """The same with no skill as `before`, in a sealed test."""


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The score of one version."""

    run: str
    """Its name, for `skilltune show`."""
    score: float
    scores: Mapping[str, float | None] = field(repr=False)
    """By task. None is a fault, which `score` leaves out."""
    problems: Mapping[str, str] = field(repr=False)
    """By task, why it did not pass."""
    against: Comparison | None
    """None unless another version was named, and differs."""
    json: Mapping[str, Any] = field(repr=False)
    """All that `skilltune eval --json` prints."""
    effort: Mapping[str, float] = field(default_factory=dict)
    """What a task took, with the keys of `Comparison.effort`."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """The outcome of a run, finished or not."""

    run: str
    outcome: Literal["win", "cut", "unconfirmed", "unchanged"]
    branch: str | None
    """That holds a win or a cut."""
    resumable: bool
    skill: str = field(repr=False)
    """The rendered SKILL.md with the run's edits, which are confirmed only if the outcome is a win."""
    gate: Comparison | None
    test: Comparison | None
    json: Mapping[str, Any] = field(repr=False)
    """All that `skilltune run --json` prints."""
    claim: Literal["score", "effort"] | None = None
    """What a win rests on: a higher score, or less effort at no loss of score."""
    baseline: Literal["start", "no skill"] = "start"
    """What `before` is of. It is no skill after `skilltune try --no-skill`."""
