"""The things that a run can tune. Each target owns some kinds of change, and applies, checks and describes them."""

from typing import Any

from skilltune.skill.targets.base import Change, Target
from skilltune.skill.targets.description import DescriptionTarget
from skilltune.skill.targets.docstrings import DocstringsTarget
from skilltune.skill.targets.files import FilesTarget
from skilltune.skill.targets.signatures import SignaturesTarget
from skilltune.skill.targets.text import TextTarget

# They are applied in this order, and each sees what those before it have done.
TARGETS: list[Target[Any]] = [SignaturesTarget(), DocstringsTarget(), FilesTarget(), DescriptionTarget(), TextTarget()]


def target_of(change: Change) -> Target[Any]:
    return next(target for target in TARGETS if type(change) in target.kinds)


def parse_change(value: object) -> object:
    """A change, or the stored fields of one, as the class that its `kind` names."""
    fields = value if isinstance(value, dict) else {}
    for kind in (kind for target in TARGETS for kind in target.kinds):
        if type(value) is kind or (fields and fields.get("kind") == kind.model_fields["kind"].default):
            return kind.model_validate(value)
    raise ValueError(f"not a known kind of change: {value!r:.80}")
