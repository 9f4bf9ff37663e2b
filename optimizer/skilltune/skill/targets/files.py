"""Whole files as a target: those that an edit adds to the skill's folder, and those that a person has edited."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from skilltune.errors import UnusableEditError
from skilltune.frozen import Frozen
from skilltune.skill.targets.base import CandidateDraft, Target

if TYPE_CHECKING:
    from skilltune.skill.edits import Edit


class AddFile(Frozen):
    """Adds a file to the skill's folder."""

    kind: Literal["add_file"] = "add_file"
    path: str  # in the skill's folder
    text: str


class EditFile(Frozen):
    """A file that was changed outside the search. It says what happened, and cannot be applied again."""

    kind: Literal["edit_file"] = "edit_file"
    path: str  # in the workspace
    text: str  # the lines that it gained
    in_sdk: bool


class FilesTarget(Target[AddFile | EditFile]):
    """Writes the skill's other files, such as those under references/."""

    kinds = (AddFile, EditFile)

    def apply(self, edits: Sequence[Edit], draft: CandidateDraft) -> None:
        for change in self.changes_in(*edits):
            if isinstance(change, EditFile):
                raise UnusableEditError("an edit made by hand cannot be combined with others")
            draft.write(change.path, change.text)

    def touches_sdk(self, change: AddFile | EditFile) -> bool:
        return isinstance(change, EditFile) and change.in_sdk
