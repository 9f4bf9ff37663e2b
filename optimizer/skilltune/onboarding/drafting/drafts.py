"""What a source of drafts is given, and what it yields.

A source is a function from a `DraftingContext` to `Drafts`, in a module of its own. Checking drafts, dropping
duplicates and adding them to the suite are done once, for all sources, by `SuiteBuilder`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.execution.progress import Progress
from skilltune.models import Model
from skilltune.tasks import Task
from skilltune.workspace import Workspace

DraftSource = Literal[
    "doctest",
    "readme",
    "docs",
    "example",
    "test",
    "model",
    "import",
    "transcript",
]
FlawCause = Literal[
    "does_not_run",
    "disagrees",
    "deprecated",
    "no_fair_prompt",
    "trivial",
    "no_plain_answer",
    "given_away",
    "in_the_skill",
    "duplicate",
    "missing_input",
    "unfair_grader",
    "too_easy",
    "passes_empty",
    "solution_fails",
    "unstable",
    "malformed",
    "not_carried",
]


class TaskDraft(NamedTuple):
    """A task that has yet to be checked, and where it came from."""

    source: DraftSource
    task: Task
    as_documented: bool = False  # its inputs, and so its answer, can be read in a docstring or the README
    checked: bool = False  # its source has run `run_flaw` on it, and may be slow to give the next
    as_given: bool = False  # a person wrote it: it is kept word for word, or else named with the reason
    is_whole: bool = False  # it is a whole example, whose group's parts then do not count as dropped


class Flaw(NamedTuple):
    """Why a task is not worth keeping."""

    cause: FlawCause
    detail: str = ""
    task: str = ""  # its name, if the user should be told of this very one
    part_of: str | None = None  # the group of an example that may yet be kept whole


Drafts = Iterator[TaskDraft | Flaw]


@dataclass(frozen=True)
class DraftingOptions:
    """What the user asked of `skilltune tasks`."""

    count: int | None = None  # the size that the suite should reach
    seconds: float = 120  # for drafting from examples
    measure: int | None = None  # how many tasks to try on the agent
    model: str | None = None
    reword: bool = False
    about: tuple[str, ...] = ()
    since: str | None = None  # a git ref
    suites: tuple[Path, ...] = ()  # of other tools
    transcripts: tuple[Path, ...] = ()


@dataclass(frozen=True)
class DraftingContext:
    """What a source of drafts works with."""

    workspace: Workspace
    environment: CandidateEnvironment
    progress: Progress
    options: DraftingOptions
    model: Model | None  # held to the budget; a source lets its `BudgetSpentError` through
    tasks: Sequence[Task]  # the suite, which grows as drafts are kept
    wants: Callable[[str, str], bool]  # whether the suite has a place for a task of this id and group
    room: Callable[[], int]  # how many more tasks to write, for a source that could go on for ever


Source = Callable[[DraftingContext], Drafts]
