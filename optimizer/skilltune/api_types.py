"""What a user's own agent, proposer and scorer take and give. Fields go by keyword, so that more can be added."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True, kw_only=True)
class Output:
    """What came of running a piece of code."""

    text: str
    """What it printed, and its traceback, worded for a model to read."""
    error: str | None
    """The exception or the limit that ended it, on one line."""
    answer: Any
    """What the session's code has submitted, or else last printed or evaluated, as JSON would give it."""


class Session(Protocol):
    """An agent's attempt at one task, with a sandbox of its own."""

    @property
    def prompt(self) -> str:
        """The task's request."""

    @property
    def skill(self) -> str:
        """The body of the skill that is being measured."""

    def run(self, code: str) -> Output:
        """Runs Python in the sandbox, where the SDK that is being measured is importable. Names and files last."""

    def ask(self, messages: Sequence[Mapping[str, str]]) -> str:
        """The reply of the config's `agent.model` to messages with a `role` and a `content`, paid from the budget."""


@dataclass(frozen=True, kw_only=True)
class Task:
    """A task, as a scorer sees it."""

    id: str
    prompt: str
    expected: Any = None
    rubric: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A training task that the agent did not pass, or passed with wasted effort."""

    task: str
    prompt: str
    code: str
    error: str
    solution: str | None = None
    loaded: bool | None = None
    """Whether the agent chose to load the skill; None if it was given no choice."""
    should_trigger: bool | None = None
    """Whether it should have, if this is a request that is scored on that alone."""
    passed: bool = False
    """If it did, `error` says what it wasted."""


@dataclass(frozen=True, kw_only=True)
class Brief:
    """What a proposer is told."""

    skill: str
    """The source of the best skill so far, with its frontmatter."""
    docstrings: Mapping[str, str]
    """By dotted name; empty unless docstrings are tuned."""
    failures: tuple[Failure, ...]
    """Some that are alike."""
    tried: tuple[str, ...]
    """The latest edits, each as its reason and what came of it."""
    tokens_left: int
    """Under the skill's cap."""


@dataclass(frozen=True, kw_only=True)
class Edit:
    """What a proposer proposes. It stands or falls as a whole."""

    reason: str
    skill: str | None = None
    """The brief's `skill`, changed."""
    docstrings: Mapping[str, str] = field(default_factory=dict)
    """Whole new docstrings, by dotted name."""


Agent = Callable[[Session], object]
Proposer = Callable[[Brief], Edit | None]
Scorer = Callable[[Task, Any], float | tuple[float, str]]
