"""Tells whether a proposed edit brings a key or personal data into the skill, the SDK or a commit message."""

from collections.abc import Iterable

from skilltune.privacy import PrivateData, find_private, is_among
from skilltune.skill import Candidate, Edit, WriteFile


def private_in(edit: Edit, beneath: Candidate) -> PrivateData | None:
    """The first private thing that the edit brings, in any field of its changes or in its reason."""
    fields = (value for change in edit.changes for name, value in vars(change).items() if name != "before")
    replaced = [change.before for change in edit.changes if isinstance(change, WriteFile) and change.before]
    return new_private([*map(str, fields), edit.reason], beneath, replaced)


def new_private(texts: Iterable[str], beneath: Candidate, replaced: Iterable[str] = ()) -> PrivateData | None:
    """The first private thing in the texts that the candidate lacks. What its authors wrote may be repeated."""
    own = [beneath.skill, beneath.source, *beneath.docstrings.values(), *replaced]
    for finding in (finding for text in texts for finding in find_private(text)):
        if not is_among(finding, [*own, *filter(None, beneath.skill_files.values())]):
            return finding
    return None
