"""What the API gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Two versions on the same tasks. `low` and `high` bound `after - before`, with 95% confidence."""

    tasks: int
    before: float
    after: float
    low: float
    high: float
    p_value: float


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
