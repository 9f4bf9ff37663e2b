"""Reads files that were edited in place as changes to the skill, its other files, docstrings and signatures."""

import difflib
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from skilltune.errors import InputError, UnusableEditError
from skilltune.proposers.summary import ABOUT_THE_DESCRIPTION
from skilltune.sdk import read_sdk, without_docstrings
from skilltune.sdk.transforms import ApiChange, RefusedChangeError, infer_changes
from skilltune.skill import (
    AddBlock,
    Candidate,
    Change,
    DropBlock,
    ReplaceBody,
    RewriteBlock,
    RewriteDocstring,
    Start,
    WriteFile,
    revised_sdk,
    split_blocks,
    split_frontmatter,
    tags_in,
)
from skilltune.skill.folder import as_utf8
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.skill.targets.description import description_change, description_entry, without_description
from skilltune.skill.template import API_TAG
from skilltune.user_files import text_or_none
from skilltune.workspace import Scope, read_if_there

NO_FRONTMATTER = "Leave the frontmatter alone."
ONLY_THE_DESCRIPTION = f"Of the frontmatter, change only the description. {ABOUT_THE_DESCRIPTION}"

NO_CODE = "Change none of the SDK's code."
SOME_CODE = """\
In the SDK's code you may only add another name for a function, method or keyword, rename a function, a class or \
an optional keyword of one (not of a method), export a name, give a required parameter the default that the functions \
beside it give it, or add annotations that the SDK's tests bear out. Old spellings are kept working for you. To \
have a parameter accept one item or a list, or an error name the right call, write a JSON list to the file {changes}, \
like [{{"kind": "one_or_many", "symbol": "pkg.find", "parameter": "tags", "takes": "many"}}, \
{{"kind": "point_to", "symbol": "pkg.find", "guess": "pkg.search"}}]. `takes` is what the parameter takes today."""

NAMED_CHANGES = "changes.json"

_LEFT_BY_EDITORS = ("~", "#", ".bak", ".orig", ".rej", ".swp", ".tmp", ".pyc")


def rules_for_frontmatter(scope: Scope) -> str:
    return ONLY_THE_DESCRIPTION if scope.description else NO_FRONTMATTER


def rules_for_code(scope: Scope, named_in: str) -> str:
    """What may be done to the SDK's code. `named_in` is the file for changes that are asked for by name."""
    return SOME_CODE.format(changes=named_in) if scope.signatures else NO_CODE


def read_changes(
    start: Start,
    candidate: Candidate,
    files: Mapping[str, bytes],
    *,
    originals: Path,
    scope: Scope,
    whole: bool = False,
) -> list[Change]:
    """The changes that turn the candidate's files into these, which go by workspace path.

    `originals` holds the start's files. With `whole`, the skill's body is replaced, and not changed block by block.
    New files outside references/ and scripts/ are ignored, since editors and agents leave their own behind.
    """
    before, sdk_files, changes = start.files(candidate), {}, list[Change]()
    if removed := before.keys() - files.keys():
        raise UnusableEditError(f"it removes {min(removed)}, and files may only be added and changed")
    if whole or files[start.skill_file] != before[start.skill_file]:
        if (skill := text_or_none(files[start.skill_file])) is None:
            raise UnusableEditError("it leaves a skill that is not text")
        changes += skill_changes(candidate, skill, whole=whole)
    for path, content in sorted(files.items()):
        old = before[path] if path in before else read_if_there(originals / path)
        if content == old or path == start.skill_file:
            continue
        name = start.editable_name(path) if scope.skill and (old is None or path in before) else None
        if name and not (old is None and name.endswith(_LEFT_BY_EDITORS)):
            if (text := as_utf8(content)) is None:
                raise UnusableEditError(f"{path} is not UTF-8 text")
            changes.append(WriteFile(path=name, before=None if old is None else old.decode(), text=text))
        elif path in start.sdk.sources and (scope.docstrings or scope.signatures):
            sdk_files[path] = content
        elif old is not None:
            raise UnusableEditError(f"it changes {path}, which is not being tuned")
    if sdk_files:
        with tempfile.TemporaryDirectory(prefix="skilltune-edited-") as scratch:
            copy = write_copy(originals, before | sdk_files, Path(scratch, "workspace"))
            changes += sdk_changes(start, candidate, copy, sdk_files, signatures=scope.signatures)
    return changes


def write_copy(originals: Path, files: Mapping[str, bytes], copy: Path) -> Path:
    """Copies the start's files, and writes others over them."""
    shutil.copytree(originals, copy, ignore=shutil.ignore_patterns("*.egg-info"))
    for file, content in files.items():
        (copy / file).parent.mkdir(parents=True, exist_ok=True)
        (copy / file).write_bytes(content)
    return copy


def skill_changes(candidate: Candidate, edited: str, *, whole: bool = False) -> Iterator[Change]:
    """The changes that turn the candidate's skill into the edited text."""
    frontmatter, body = split_frontmatter(edited)
    heads = (without_description(head) for head in (frontmatter, split_frontmatter(candidate.source)[0]))
    if len({tuple(head.lstrip("\ufeff").split()) for head in heads}) > 1:
        raise UnusableEditError("it changes the skill's frontmatter")
    if description_entry(edited) != description_entry(candidate.source):
        yield description_change(candidate.source, read_frontmatter(edited).description or "")
    # An `api` tag takes only strings, so a new one runs nothing of its writer's.
    own = tags_in(candidate.source)
    tags = (*own, *(tag[0] for tag in API_TAG.finditer(body) if tag[0] not in own))
    if whole:
        yield ReplaceBody(text=body, live_tags=tags)
        return
    old, new = candidate.blocks, [block.text.replace("\r\n", "\n") for block in split_blocks(body)]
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


def named_changes(listed: bytes | None, file: str) -> list[ApiChange]:
    """Signature changes that are asked for by name, not written out. `file` is what messages call their list."""
    try:
        return TypeAdapter(list[ApiChange]).validate_json(listed) if listed is not None else []
    except ValidationError as error:
        first = error.errors()[0]
        raise UnusableEditError(f"{file}, at {list(first['loc'])}: {first['msg']}") from None
