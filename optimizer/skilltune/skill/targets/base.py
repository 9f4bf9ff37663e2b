"""What a target is, and what it is given to apply and to check its changes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar, cast

from skilltune.errors import UnusableEditError
from skilltune.sdk import Sdk
from skilltune.skill.block_editor import BlockEditor
from skilltune.skill.folder import is_resource
from skilltune.tasks import Task

if TYPE_CHECKING:
    from skilltune.skill.candidate import Candidate
    from skilltune.skill.edits import Edit
    from skilltune.skill.start import Start


class Change(Protocol):
    """One step of an edit: a frozen model that belongs to one target.

    It is stored as JSON and hashed into its edit's id, so its fields and its `kind` must never change. New text goes
    in a field named `text`, and the text that it replaces in one named `before`.
    """

    @property
    def kind(self) -> str: ...


def text_of(changes: Iterable[Change]) -> str:
    return "\n".join(getattr(change, "text", "") for change in changes)


@dataclass
class CandidateDraft:
    """A candidate while the targets apply their changes to it."""

    start: Start
    frontmatter: str
    body: BlockEditor
    sdk: Sdk  # with the changes to its signatures
    docstrings: dict[str, str] = field(default_factory=dict)
    # The files that differ from the start, or None for one that is removed.
    files: dict[str, bytes | None] = field(default_factory=dict)  # by path in the skill's folder
    sdk_files: dict[str, bytes | None] = field(default_factory=dict)  # by path in the workspace
    executable: set[str] = field(default_factory=set)  # the new ones among `files` that are programs

    def write(self, path: str, text: str) -> None:
        """Adds or replaces a file of the skill's folder, with the skill's own line ends."""
        if {"", ".", ".."} & set(path.split("/")) or not is_resource(path):
            raise UnusableEditError(f"{path!r:.80} is not a path for one of the skill's files")
        self.files[path] = text.replace("\n", self.body.newline).encode()


class CheckContext(NamedTuple):
    """What a target needs to check an edit. The functions work on `after`, and run code only in the sandbox."""

    start: Start
    before: Candidate  # with all the other edits
    after: Candidate
    training: Sequence[Task]
    lint_docstring: Callable[[str], list[str]]
    run: Callable[[str], str | None]  # gives the error that the code raises, if any
    grade: Callable[[Task, str], str | None]  # gives why the code fails the task, if it does


class TextLoss(NamedTuple):
    """What one change takes out of the user's own text."""

    is_allowed: bool  # not if a warning would go
    instead: tuple[Change, ...]  # these make its additions, and remove nothing
    saved: tuple[Change, ...] = ()  # these keep the text under references/
    move: tuple[Change, ...] = ()  # these only take the text out, to make room
    block: str | None = None  # the id of the block that loses it
    section: frozenset[str] | None = None  # of a heading, the ids of the blocks under it


OwnChange = TypeVar("OwnChange", bound=Change)


class Target(ABC, Generic[OwnChange]):
    """One thing that a run can tune. Only `kinds` and `apply` are required.

    Every edit is also checked for leaks, secrets and lint in the skill, and against the SDK's tests if it touches the
    SDK, whichever its targets.
    """

    kinds: tuple[type[OwnChange], ...]
    scope = "skill"  # the field of `Scope` that lets a run tune it
    title = "the skill"  # what messages call it

    def changes_in(self, *edits: Edit) -> list[OwnChange]:
        return [cast(OwnChange, change) for edit in edits for change in edit.changes if type(change) in self.kinds]

    @abstractmethod
    def apply(self, edits: Sequence[Edit], draft: CandidateDraft) -> None:
        """Makes its own changes among the edits, in order, with no I/O. One that cannot be is an UnusableEditError."""

    def check(self, edit: Edit, context: CheckContext) -> str | None:
        """Why an edit with some of its changes is not worth a rollout, or None if it is."""
        return None

    def describe(self, change: OwnChange) -> str:
        """All that the change says to an agent, which is searched for tasks' answers."""
        return text_of([change])

    def loss(self, change: OwnChange, edit: Edit, start: Start, candidate: Candidate) -> TextLoss | None:
        """What the change would take out of the user's text in the candidate. The search judges that separately."""
        return None

    def is_in(self, change: OwnChange, candidate: Candidate) -> bool | None:
        """Whether the candidate's text has the change already. None if it cannot be made twice, or leaves no sign."""
        return None

    def touches_sdk(self, change: OwnChange) -> bool:
        return False

    def shows_outside_skill(self, change: OwnChange) -> bool:
        """Whether an agent could meet it other than in SKILL.md or a docstring. If so, a replay cannot judge it."""
        return True

    def only_accepts_more(self, change: OwnChange) -> bool:
        """Whether all that it does is to make more code work, so that a replay of the agent's code can judge it."""
        return False
