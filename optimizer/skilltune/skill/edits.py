"""An edit is what a proposer suggests and the search measures. It asks the targets about its changes."""

import hashlib
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, PlainSerializer, PlainValidator

from skilltune.frozen import Frozen
from skilltune.sdk.transforms import ApiChange
from skilltune.skill.targets import parse_change, target_of
from skilltune.skill.targets.base import Change, text_of
from skilltune.skill.targets.description import DescriptionTarget
from skilltune.skill.targets.docstrings import DocstringChange, DocstringsTarget
from skilltune.skill.targets.files import EditFile
from skilltune.skill.targets.signatures import SignaturesTarget
from skilltune.skill.targets.text import AddBlock, ReplaceBody

if TYPE_CHECKING:
    from skilltune.skill.candidate import Candidate

# Read as the class that its kind names, and written by that class.
_StoredChange = Annotated[Change, PlainValidator(parse_change), PlainSerializer(lambda change: change, Any)]


class Edit(Frozen):
    """Changes that stand or fall together.

    A change names the text that it replaces. So an edit requires the edit that wrote that text, and
    excludes any other that replaces it.
    """

    changes: tuple[_StoredChange, ...] = Field(min_length=1)
    proposer: str
    reason: str
    earlier_reasons: tuple[str, ...] = ()  # of the edits whose text a rewrite began from, and whose place it takes
    failures: tuple[str, ...] = ()  # the tasks that prompted it
    concerns: tuple[str, ...] = ()  # the tasks that it should be screened on first
    sources: tuple[str, ...] = ()  # the tasks that it shows as examples, which can no longer measure it
    notes: str = ""  # what its proposer wants to remember at its next call
    queued: tuple["Edit", ...] = ()  # further edits from the same work, which its proposer hands out next at no cost

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json(include={"changes"}).encode()).hexdigest()[:8]

    @property
    def whole_reason(self) -> str:
        """The reasons for all that it changes in the start, in the order in which the changes were made."""
        return " ".join([*(f"{reason.removesuffix('.')}. Then:" for reason in self.earlier_reasons), self.reason])

    @property
    def new_text(self) -> str:
        return text_of(self.changes)

    @property
    def is_rewrite(self) -> bool:
        """Whether it writes the whole skill anew. If so, it excludes every earlier edit of the skill but the cut."""
        return any(isinstance(change, ReplaceBody) for change in self.changes)

    @property
    def shows_examples(self) -> bool:
        """Whether it adds one block to the skill for each of its sources."""
        return len(self.sources) == len(self.changes) and all(isinstance(c, AddBlock) for c in self.changes)

    @property
    def api_changes(self) -> list[ApiChange]:
        return SignaturesTarget().changes_in(self)

    @property
    def docstring_changes(self) -> list[DocstringChange]:
        return DocstringsTarget().changes_in(self)

    @property
    def description(self) -> str | None:
        """The description that it gives the skill, if any."""
        return next((change.text for change in reversed(DescriptionTarget().changes_in(self))), None)

    @property
    def hand_edits(self) -> list[EditFile]:
        return [change for change in self.changes if isinstance(change, EditFile)]

    @property
    def sdk_changes(self) -> list[Change]:
        return [change for change in self.changes if target_of(change).touches_sdk(change)]

    @property
    def touches_sdk(self) -> bool:
        return bool(self.sdk_changes)

    @property
    def touches_skill(self) -> bool:
        return len(self.sdk_changes) < len(self.changes)

    @property
    def shows_outside_skill(self) -> bool:
        return any(target_of(change).shows_outside_skill(change) for change in self.changes)

    @property
    def only_accepts_more(self) -> bool:
        return all(target_of(change).only_accepts_more(change) for change in self.changes)

    def describe(self) -> str:
        """All that its changes say to an agent."""
        return "\n".join(target_of(change).describe(change) for change in self.changes)

    def is_in(self, candidate: "Candidate") -> bool:
        """Whether the candidate's text has it already, by the first of its changes that can tell."""
        answers = (target_of(change).is_in(change, candidate) for change in self.changes)
        return next((answer for answer in answers if answer is not None), False)
