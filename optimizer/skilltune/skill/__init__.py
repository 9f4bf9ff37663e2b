"""A skill, the edits that can be made to it and to the SDK, and the candidates that result."""

from skilltune.skill.api_choice import ApiChoice, ApiPreferences
from skilltune.skill.candidate import Candidate, candidate_id
from skilltune.skill.document import Block, split_blocks, split_frontmatter
from skilltune.skill.edits import Edit
from skilltune.skill.folder import (
    CLIENT_FOLDERS,
    SKILL_FILES,
    STANDARD_FOLDERS,
    find_skill_file,
    list_resources,
    read_skill_bytes,
)
from skilltune.skill.removal import Removal, find_removal
from skilltune.skill.sections import SkillSections, api_detail_changes
from skilltune.skill.start import Start, StartFiles, read_start
from skilltune.skill.targets.base import Change, text_of
from skilltune.skill.targets.description import RewriteDescription
from skilltune.skill.targets.docstrings import ExtendDocstring, RewriteDocstring
from skilltune.skill.targets.files import AddFile, EditFile, WriteFile
from skilltune.skill.targets.signatures import revised_sdk
from skilltune.skill.targets.text import (
    AddBlock,
    DropBlock,
    LimitExamples,
    ReplaceBody,
    ReverseAdditions,
    RewriteBlock,
    SetApiDetail,
    move_block,
)
from skilltune.skill.template import tags_in

__all__ = [
    "CLIENT_FOLDERS",
    "SKILL_FILES",
    "STANDARD_FOLDERS",
    "AddBlock",
    "AddFile",
    "ApiChoice",
    "ApiPreferences",
    "Block",
    "Candidate",
    "Change",
    "DropBlock",
    "Edit",
    "EditFile",
    "ExtendDocstring",
    "LimitExamples",
    "Removal",
    "ReplaceBody",
    "ReverseAdditions",
    "RewriteBlock",
    "RewriteDescription",
    "RewriteDocstring",
    "SetApiDetail",
    "SkillSections",
    "Start",
    "StartFiles",
    "WriteFile",
    "api_detail_changes",
    "candidate_id",
    "find_removal",
    "find_skill_file",
    "list_resources",
    "move_block",
    "read_skill_bytes",
    "read_start",
    "revised_sdk",
    "split_blocks",
    "split_frontmatter",
    "tags_in",
    "text_of",
]
