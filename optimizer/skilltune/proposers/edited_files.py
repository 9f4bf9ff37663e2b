"""Reads files that were edited in place as changes to blocks, docstrings and signatures."""

import difflib
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from skilltune.errors import InputError, UnusableEditError
from skilltune.sdk import read_sdk, without_docstrings
from skilltune.sdk.transforms import ApiChange, RefusedChangeError, infer_changes
from skilltune.skill import (
    AddBlock,
    Candidate,
    Change,
    DropBlock,
    RewriteBlock,
    RewriteDocstring,
    Start,
    revised_sdk,
    split_blocks,
    split_frontmatter,
    tags_in,
)
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.skill.targets.description import description_change, description_entry, without_description


def skill_changes(candidate: Candidate, edited: str) -> Iterator[Change]:
    """The changes that turn the candidate's skill into the edited text."""
    frontmatter, body = split_frontmatter(edited)
    heads = (without_description(head) for head in (frontmatter, split_frontmatter(candidate.source)[0]))
    if len({tuple(head.lstrip("\ufeff").split()) for head in heads}) > 1:
        raise UnusableEditError("it changes the skill's frontmatter")
    if description_entry(edited) != description_entry(candidate.source):
        yield description_change(candidate.source, read_frontmatter(edited).description or "")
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


def sdk_changes(
    start: Start, candidate: Candidate, root: Path, files: dict[str, bytes], *, signatures: bool
) -> Iterator[Change]:
    """The changes that turn the candidate's SDK into the one under `root`, of which `files` were edited."""
    before, sdk = start.files(candidate), revised_sdk(start.sdk, candidate.edits)
    try:
        recoded = {f: text for f, text in files.items() if without_docstrings(text) != without_docstrings(before[f])}
        if recoded and not signatures:
            raise UnusableEditError(f"it changes more than the docstrings of functions and classes in {min(recoded)}")
        api = infer_changes(sdk, recoded) if recoded else []
        edited = read_sdk(root, sdk.packages)
    except RefusedChangeError as refusal:
        raise UnusableEditError(str(refusal)) from None
    except (SyntaxError, ValueError, InputError) as error:
        raise UnusableEditError(f"it breaks the SDK: {error}") from None
    yield from api
    # A change to a signature mends its docstring, so the edited text goes on top of that.
    mended = start.preview(candidate, *api)
    for name, docstring in mended.docstrings.items():
        symbol = edited.symbols.get(name)
        if symbol and symbol.file in files and symbol.docstring not in (docstring, candidate.docstrings.get(name)):
            yield RewriteDocstring(symbol=name, before=docstring, text=symbol.docstring)


def named_changes(file: Path) -> list[ApiChange]:
    """Signature changes that are asked for by name, not written out."""
    try:
        return TypeAdapter(list[ApiChange]).validate_json(file.read_bytes()) if file.is_file() else []
    except ValidationError as error:
        first = error.errors()[0]
        raise UnusableEditError(f"$SKILLTUNE_CHANGES, at {list(first['loc'])}: {first['msg']}") from None
