"""A skill, the edits that can be made to it and to the SDK, and the candidates that result."""

from skilltune.skill.api_choice import ApiChoice, ApiWishes
from skilltune.skill.candidate import Candidate, candidate_id
from skilltune.skill.document import Block, split_blocks, split_frontmatter
from skilltune.skill.edits import (
    AddBlock,
    AddFile,
    Change,
    DropBlock,
    Edit,
    EditFile,
    ExtendDocstring,
    LimitExamples,
    ReverseAdditions,
    RewriteBlock,
    RewriteDescription,
    RewriteDocstring,
    SetApiDetail,
    UnusableEditError,
    text_of,
)
from skilltune.skill.encoding import UTF8, Decoded, decode
from skilltune.skill.folder import (
    CLIENT_FOLDERS,
    SKILL_FILES,
    STANDARD_FOLDERS,
    find_skill_file,
    list_companions,
    read_skill_bytes,
)
from skilltune.skill.outline import Outline
from skilltune.skill.removal import Removal, Remover
from skilltune.skill.start import Start, StartFiles, read_start
from skilltune.skill.template import tags_in

__all__ = [
    "CLIENT_FOLDERS",
    "SKILL_FILES",
    "STANDARD_FOLDERS",
    "UTF8",
    "AddBlock",
    "AddFile",
    "ApiChoice",
    "ApiWishes",
    "Block",
    "Candidate",
    "Change",
    "Decoded",
    "DropBlock",
    "Edit",
    "EditFile",
    "ExtendDocstring",
    "LimitExamples",
    "Outline",
    "Removal",
    "Remover",
    "ReverseAdditions",
    "RewriteBlock",
    "RewriteDescription",
    "RewriteDocstring",
    "SetApiDetail",
    "Start",
    "StartFiles",
    "UnusableEditError",
    "candidate_id",
    "decode",
    "find_skill_file",
    "list_companions",
    "read_skill_bytes",
    "read_start",
    "split_blocks",
    "split_frontmatter",
    "tags_in",
    "text_of",
]
