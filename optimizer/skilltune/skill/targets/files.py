"""Whole files as a target: those that an edit writes in the skill's folder, and those that a person has edited."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from skilltune.errors import UnusableEditError
from skilltune.frozen import Frozen
from skilltune.skill.document import split_blocks
from skilltune.skill.folder import LARGEST_EDITABLE, is_editable
from skilltune.skill.sentences import warnings_problem
from skilltune.skill.targets.base import CandidateDraft, CheckContext, Target
from skilltune.skill.warning import warning_sentences

if TYPE_CHECKING:
    from skilltune.skill.edits import Edit


class AddFile(Frozen):
    """Adds a file to the skill's folder."""

    kind: Literal["add_file"] = "add_file"
    path: str  # in the skill's folder
    text: str


class WriteFile(Frozen):
    """Adds or changes a file under references/ or scripts/, byte for byte."""

    kind: Literal["write_file"] = "write_file"
    path: str  # in the skill's folder
    before: str | None = None  # None for a new file
    text: str


class EditFile(Frozen):
    """A file that was changed outside the search. It says what happened, and cannot be applied again."""

    kind: Literal["edit_file"] = "edit_file"
    path: str  # in the workspace
    text: str  # the lines that it gained
    in_sdk: bool


FileChange = AddFile | WriteFile | EditFile


class FilesTarget(Target[FileChange]):
    """Writes the skill's other files, such as those under references/."""

    kinds = (AddFile, WriteFile, EditFile)

    def apply(self, edits: Sequence[Edit], draft: CandidateDraft) -> None:
        for change in self.changes_in(*edits):
            if isinstance(change, EditFile):
                raise UnusableEditError("an edit made by hand cannot be combined with others")
            if isinstance(change, WriteFile):
                _write(change, draft)
            else:
                draft.write(change.path, change.text)

    def check(self, edit: Edit, context: CheckContext) -> str | None:
        problems = ((c.path, _problem(c, context)) for c in edit.changes if isinstance(c, WriteFile))
        return next((f"in {path}, {problem}" for path, problem in problems if problem), None)

    def describe(self, change: FileChange) -> str:
        if isinstance(change, WriteFile):
            return f"{change.path}\n{added_lines(change.before or '', change.text)}"
        return change.text

    def touches_sdk(self, change: FileChange) -> bool:
        return isinstance(change, EditFile) and change.in_sdk


def added_lines(before: str, after: str) -> str:
    known = set(before.splitlines())
    return "\n".join(line for line in after.splitlines() if line not in known)


def _write(change: WriteFile, draft: CandidateDraft) -> None:
    path, start, content = change.path, draft.start, change.text.encode()
    if not is_editable(path):
        raise UnusableEditError(f"{path!r:.80} is not a path for a file under references/ or scripts/")
    if len(content) > LARGEST_EDITABLE:
        raise UnusableEditError(f"{path} is over {LARGEST_EDITABLE:,} bytes")
    if change.before is None:
        # Some disks take two spellings for one name, and none can have a file where a folder is.
        for other in (*start.resources, *draft.files):
            if f"{other}/".lower().startswith(f"{path}/".lower()) or path.lower().startswith(f"{other}/".lower()):
                raise UnusableEditError(f"it adds {path}, and the skill has {other} already")
        if change.text.startswith("#!"):
            draft.executable.add(path)
    elif draft.files.get(path, start.editable.get(path)) != change.before.encode():
        raise UnusableEditError(f"the text that it changes is not in {path}")
    draft.files[path] = content


def _problem(change: WriteFile, context: CheckContext) -> str | None:
    if change.path.endswith(".py"):  # compiled in the sandbox, whose Python may be another than ours
        error = context.run(f"compile({change.text.encode()!r}, {change.path!r}, 'exec')")
        return error and f"it is not valid Python: {error}"
    is_prose = change.path.startswith("references/")
    return warnings_problem(warning_sentences(split_blocks(change.before or "")), change.text) if is_prose else None
