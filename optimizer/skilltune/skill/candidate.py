"""A skill and an SDK with a set of edits made."""

import hashlib
from collections.abc import Mapping

from pydantic import AliasChoices, Field

from skilltune.frozen import Frozen
from skilltune.sdk import ApiDetail
from skilltune.skill.document import Block, split_frontmatter
from skilltune.skill.edits import (
    Edit,
)


class Candidate(Frozen):
    """One version of the skill and the SDK, which agents can be run on. `Start.build` makes it."""

    id: str  # a hash of `source` and `files`
    edits: tuple[Edit, ...]
    source: str  # of the skill's file
    skill: str  # as rendered
    tokens: int
    blocks: tuple[Block, ...]
    docstrings: dict[str, str]
    shown: dict[str, ApiDetail] = Field(default_factory=dict, repr=False)  # the symbols that are in `skill`
    # The other files of the skill's folder. Unfinished runs of earlier releases store them under the second name.
    resources: tuple[str, ...] = Field(validation_alias=AliasChoices("resources", "companions"))
    # Those of the resources that are generated from the SDK. They belong in no working tree and no commit.
    references: dict[str, bytes] = Field(default_factory=dict, repr=False)
    # Only those that differ from the start, by workspace path. None for one that is removed.
    skill_files: dict[str, bytes | None]
    sdk_files: dict[str, bytes | None]
    # Whether each of those is executable, where it is a new script or was edited by hand. Any other keeps its mode.
    executable: dict[str, bool] = Field(default_factory=dict)
    pointer: str = ""  # a line about the skill for an agent program's instructions file; no part of `id`

    @property
    def files(self) -> dict[str, bytes | None]:
        return self.skill_files | self.sdk_files

    @property
    def body(self) -> str:
        """What an agent reads once it has loaded the skill."""
        return split_frontmatter(self.skill)[1].strip()

    @property
    def sources(self) -> frozenset[str]:
        return frozenset(task for edit in self.edits for task in edit.sources)


def candidate_id(files: Mapping[str, bytes | None]) -> str:
    return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:12]
