"""What can be changed, in units that combine: blocks of the skill and symbols of the SDK."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from skilltune.frozen import Frozen
from skilltune.sdk import ApiDetail
from skilltune.sdk.transforms import ApiChange
from skilltune.sdk.transforms.changes import AnyApiChange


class UnusableEditError(Exception):
    """A proposal or a set of edits is not worth a rollout. The message says why."""


class ProtectedEditError(UnusableEditError):
    """The edit passes every check, but is to a file that may not be edited."""


class AddBlock(Frozen):
    """Goes after the block `after`, else at the end of the section `heading`, else at the very end."""

    kind: Literal["add"] = "add"
    text: str
    after: str | None = None
    heading: str | None = None
    live_tags: tuple[str, ...] = ()  # the skill's own template tags; any other in the text stays text


class RewriteBlock(Frozen):
    kind: Literal["rewrite"] = "rewrite"
    block: str
    text: str
    live_tags: tuple[str, ...] = ()


class DropBlock(Frozen):
    kind: Literal["drop"] = "drop"
    block: str


class SetApiDetail(Frozen):
    kind: Literal["api_detail"] = "api_detail"
    detail: ApiDetail


class ReverseAdditions(Frozen):
    """Blocks that were added under one heading stand newest first."""

    kind: Literal["reverse"] = "reverse"


class LimitExamples(Frozen):
    """Each edit that shows examples keeps only its first few."""

    kind: Literal["limit_examples"] = "limit_examples"
    most: int


class RewriteDescription(Frozen):
    kind: Literal["rewrite_description"] = "rewrite_description"
    before: str  # the frontmatter's entry
    text: str


class AddFile(Frozen):
    kind: Literal["add_file"] = "add_file"
    path: str  # in the skill's folder
    text: str


class SaveReference(Frozen):
    """Keeps text that the edit takes out of the skill, in a file under references/ that the skill lists."""

    kind: Literal["save_reference"] = "save_reference"
    heading: str  # that it stood under, which names the file
    original: str


class EditFile(Frozen):
    """A file that was changed outside the search. It says what happened, and cannot be applied again."""

    kind: Literal["edit_file"] = "edit_file"
    path: str  # in the workspace
    text: str  # the lines that it gained
    in_sdk: bool


class RewriteDocstring(Frozen):
    kind: Literal["rewrite_docstring"] = "rewrite_docstring"
    symbol: str
    before: str
    text: str


class ExtendDocstring(Frozen):
    kind: Literal["extend_docstring"] = "extend_docstring"
    symbol: str
    text: str


DocstringChange = RewriteDocstring | ExtendDocstring
SdkChange = DocstringChange | AnyApiChange
SkillChange = AddBlock | RewriteBlock | DropBlock | SetApiDetail | ReverseAdditions | LimitExamples
Change = Annotated[
    SkillChange | RewriteDescription | AddFile | SaveReference | SdkChange | EditFile, Field(discriminator="kind")
]


def text_of(changes: Iterable[Change]) -> str:
    return "\n".join(getattr(change, "text", "") for change in changes)


class Edit(Frozen):
    """Changes that stand or fall together.

    A change names the text that it replaces. So an edit requires the edit that wrote that text, and
    excludes any other that replaces it.
    """

    changes: tuple[Change, ...] = Field(min_length=1)
    proposer: str
    reason: str
    failures: tuple[str, ...] = ()  # the tasks that prompted it
    concerns: tuple[str, ...] = ()  # the tasks that it should be screened on first
    sources: tuple[str, ...] = ()  # the tasks that it shows as examples, which can no longer measure it

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json(include={"changes"}).encode()).hexdigest()[:8]

    @property
    def new_text(self) -> str:
        return text_of(self.changes)

    @property
    def shows_examples(self) -> bool:
        """Whether it adds one block to the skill for each of its sources."""
        return len(self.sources) == len(self.changes) and all(isinstance(c, AddBlock) for c in self.changes)

    @property
    def api_changes(self) -> tuple[ApiChange, ...]:
        return tuple(c for c in self.changes if isinstance(c, AnyApiChange))

    @property
    def docstring_changes(self) -> tuple[DocstringChange, ...]:
        return tuple(c for c in self.changes if isinstance(c, DocstringChange))

    @property
    def description(self) -> str | None:
        """That it gives the skill."""
        return next((c.text for c in reversed(self.changes) if isinstance(c, RewriteDescription)), None)

    @property
    def touches_sdk(self) -> bool:
        return any(map(_is_in_sdk, self.changes))

    @property
    def touches_skill(self) -> bool:
        return not all(map(_is_in_sdk, self.changes))


def _is_in_sdk(change: Change) -> bool:
    return isinstance(change, SdkChange) or (isinstance(change, EditFile) and change.in_sdk)
