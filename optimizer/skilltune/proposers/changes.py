"""Reads files that were edited in place as changes to blocks and docstrings."""

import difflib
from collections.abc import Iterator
from pathlib import Path

from skilltune.errors import InputError
from skilltune.sdk import read_sdk, without_docstrings
from skilltune.skill import (
    AddBlock,
    Candidate,
    Change,
    DropBlock,
    RewriteBlock,
    RewriteDocstring,
    Start,
    UnusableEditError,
    split_blocks,
    split_frontmatter,
    tags_in,
)


def skill_changes(candidate: Candidate, edited: str) -> Iterator[Change]:
    frontmatter, body = split_frontmatter(edited)
    # The description decides when a skill is loaded, which rollouts do not measure.
    if frontmatter.lstrip("\ufeff").split() != split_frontmatter(candidate.source)[0].lstrip("\ufeff").split():
        raise UnusableEditError("it changes the skill's frontmatter")
    old, new = candidate.blocks, [block.text.replace("\r\n", "\n") for block in split_blocks(body)]
    tags = tuple(tags_in(candidate.source))
    matcher = difflib.SequenceMatcher(None, [block.text.replace("\r\n", "\n") for block in old], new, autojunk=False)
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if operation == "equal":
            continue
        gone, text = old[old_start:old_end], "\n\n".join(new[new_start:new_end])
        if gone and text:
            yield RewriteBlock(block=gone[0].id, text=text, live_tags=tags)
            gone = gone[1:]
        elif text and old_start == 0 and old:
            yield RewriteBlock(block=old[0].id, text=f"{text}\n\n{old[0].text}", live_tags=tags)
        elif text:
            yield AddBlock(text=text, after=old[old_start - 1].id if old_start < len(old) else None, live_tags=tags)
        yield from (DropBlock(block=block.id) for block in gone)


def docstring_changes(start: Start, candidate: Candidate, root: Path, files: dict[str, bytes]) -> Iterator[Change]:
    """`files` are the SDK's files under `root` that were edited."""
    before = start.files(candidate)
    try:
        for file, content in files.items():
            if without_docstrings(content) != without_docstrings(before[file]):
                raise UnusableEditError(f"it changes more than the docstrings of functions and classes in {file}")
        symbols = read_sdk(root, start.sdk.packages).symbols
    except (SyntaxError, ValueError, InputError) as error:
        raise UnusableEditError(f"it breaks the SDK: {error}") from None
    for name, docstring in candidate.docstrings.items():
        if symbols[name].file in files and symbols[name].docstring != docstring:
            yield RewriteDocstring(symbol=name, before=docstring, text=symbols[name].docstring)
