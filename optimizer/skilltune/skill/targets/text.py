"""The body of the skill as a target, block by block. Text that leaves it is kept under references/."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING, Literal, get_args

from skilltune.errors import UnusableEditError
from skilltune.frozen import Frozen
from skilltune.sdk import ApiDetail
from skilltune.skill import references, sentences
from skilltune.skill.block_editor import BlockEditor
from skilltune.skill.document import Block, block_id, split_items, split_sentences
from skilltune.skill.targets.base import CandidateDraft, Change, CheckContext, Target, TextLoss, text_of
from skilltune.skill.template import tags_in
from skilltune.skill.warning import docstring_warnings, find_warnings, warning_in, warning_sentences

if TYPE_CHECKING:
    from skilltune.skill.candidate import Candidate
    from skilltune.skill.edits import Edit
    from skilltune.skill.start import Start


class AddBlock(Frozen):
    """Adds a block after the block `after`, else at the end of the section `heading`, else at the very end."""

    kind: Literal["add"] = "add"
    text: str
    after: str | None = None
    heading: str | None = None
    live_tags: tuple[str, ...] = ()  # the skill's own template tags; any other in the text stays text


class RewriteBlock(Frozen):
    """Replaces the block with this id."""

    kind: Literal["rewrite"] = "rewrite"
    block: str
    text: str
    live_tags: tuple[str, ...] = ()


class DropBlock(Frozen):
    """Removes the block with this id."""

    kind: Literal["drop"] = "drop"
    block: str


class ReplaceBody(Frozen):
    """Replaces every block. It is judged as a whole, so any text may go but a warning."""

    kind: Literal["replace_body"] = "replace_body"
    text: str
    live_tags: tuple[str, ...] = ()


class SetApiDetail(Frozen):
    """Sets how much of each symbol `{{ api }}` shows."""

    kind: Literal["api_detail"] = "api_detail"
    detail: ApiDetail


class ReverseAdditions(Frozen):
    """Puts the blocks that were added under one heading newest first."""

    kind: Literal["reverse"] = "reverse"


class LimitExamples(Frozen):
    """Keeps only the first few examples of each edit that shows some."""

    kind: Literal["limit_examples"] = "limit_examples"
    most: int


class SaveReference(Frozen):
    """Keeps text that the edit takes out of the skill, in a file under references/ that the skill lists."""

    kind: Literal["save_reference"] = "save_reference"
    heading: str  # that it stood under, which names the file
    original: str


TextChange = (
    AddBlock | RewriteBlock | DropBlock | ReplaceBody | SetApiDetail | ReverseAdditions | LimitExamples | SaveReference
)


class TextTarget(Target[TextChange]):
    """Adds, rewrites, drops and moves the blocks of SKILL.md."""

    kinds = get_args(TextChange)

    def apply(self, edits: Sequence[Edit], draft: CandidateDraft) -> None:
        changes = self.changes_in(*edits)
        most = min((change.most for change in changes if isinstance(change, LimitExamples)), default=None)
        saved = references.SavedTexts(draft.start.resources, other_files=draft.files)
        for place, edit in enumerate(edits):
            if edit.is_rewrite and len(draft.start.kept_by_a_rewrite(edits[:place])) < place:
                raise UnusableEditError("a rewrite of the whole skill cannot be combined with earlier edits of it")
            for change in self.changes_in(edit)[: most if edit.shows_examples else None]:
                _apply(change, draft.body, saved)
        for path, text in saved.files().items():
            draft.write(path, text)
        if any(isinstance(change, SetApiDetail) for change in changes):
            docstrings = [change.text.strip() for edit in edits for change in edit.docstring_changes]
            skill = draft.start.render(draft).skill if docstrings else ""
            if any(text not in skill for text in docstrings):
                raise UnusableEditError("at this detail of the API, the skill would not show the edited docstring")

    def check(self, edit: Edit, context: CheckContext) -> str | None:
        present = {block.text.strip() for block in context.before.blocks}
        if all(isinstance(change, AddBlock) and change.text.strip() in present for change in edit.changes):
            return "it only repeats what the skill has"
        return sentences.warnings_problem(warnings_of(context.before), context.after.skill) if edit.is_rewrite else None

    def loss(self, change: TextChange, edit: Edit, start: Start, candidate: Candidate) -> TextLoss | None:
        if not isinstance(change, DropBlock | RewriteBlock):
            return None
        block = next((block for block in candidate.blocks if block.id == change.block), None)
        if block is None:
            return None
        new, warnings = text_of([change]), _warnings(candidate.blocks).get(block.id, "")
        written = "\n\n".join(c.text for c in edit.changes if isinstance(c, AddBlock | RewriteBlock))
        reworded = "\n\n".join(c.text for c in edit.changes if isinstance(c, RewriteBlock))
        if block.level and new.startswith("#") and not warnings:
            return None
        is_original = any(block.id == original.id for original in start.candidate.blocks)
        is_protected = is_original or block in references.index_blocks(candidate.blocks)
        own = split_sentences(block.text) if is_protected else _inherited(start, candidate, block)
        if not (own or is_original):
            return None
        lost = sentences.lost(own, written, sentences.added(reworded, candidate.source))
        is_shortened = not sentences.has(written, block.text) and (sentences.is_shorter(written, own) or not written)
        named = references.files_named(block.text, candidate.resources)
        is_unlinked = references.files_named(written, named) != named
        loses_tag = not start.is_plain(block) and any(tag not in written for tag in tags_in(block.text))
        if not (lost or is_shortened or is_unlinked or loses_tag):
            return None
        added = sentences.added_parts(new, block.text) if new else ""
        tags = change.live_tags if isinstance(change, RewriteBlock) else ()
        return TextLoss(
            is_allowed=_may_move(start, candidate, block) and not any(sentences.has(warnings, each) for each in lost),
            instead=(AddBlock(text=added, after=block.id, live_tags=tags),) if added else (),
            saved=() if block.level else (_saving(start, candidate, block),),
            move=move_block(start, candidate, block, keep=new),
            block=block.id,
            section=_section(candidate.blocks, block) if block.level else None,
        )

    def is_in(self, change: TextChange, candidate: Candidate) -> bool | None:
        if isinstance(change, ReplaceBody):
            return sentences.has(candidate.source, change.text)
        if not isinstance(change, AddBlock | RewriteBlock):
            return None
        is_replaced = isinstance(change, AddBlock) or all(block.id != change.block for block in candidate.blocks)
        return is_replaced and sentences.has(candidate.skill, change.text)

    def shows_outside_skill(self, change: TextChange) -> bool:
        return False


def move_block(start: Start, candidate: Candidate, block: Block, *, keep: str = "") -> tuple[Change, ...]:
    """The changes that move a block to references/, but for its warnings and the items that `keep` has too."""
    warnings = _warnings(candidate.blocks).get(block.id, "")
    head, items = split_items(block.text)
    kept = [item for item in items if sentences.has(warnings, item) or sentences.has(keep, item)]
    if block.level or kept == items or not _may_move(start, candidate, block):
        return ()
    saving = _saving(start, candidate, block)
    if left := "".join(item if item in kept else warning_in(item) for item in items):
        return RewriteBlock(block=block.id, text=(head + left).rstrip()), saving
    return *(() if keep else _bare_heading(start, candidate, block)), DropBlock(block=block.id), saving


def warnings_of(candidate: Candidate) -> list[str]:
    """The sentences that a rewrite must keep: the warnings of the skill, and of the docstrings that it shows."""
    shown = [each for name in candidate.shown for each in docstring_warnings(candidate.docstrings[name])]
    found = [*warning_sentences(candidate.blocks), *shown]
    return [each for each in dict.fromkeys(found) if sentences.has(candidate.skill, each)]


def list_files(lines: str, blocks: Sequence[Block]) -> list[AddBlock | RewriteBlock]:
    """The changes that add lines to the skill's list of the files that text has moved to."""
    if index := references.index_blocks(blocks):
        return [RewriteBlock(block=index[2].id, text=f"{index[2].text}\n{lines}")]
    # Block by block, as a proposer that rewrites the file will find them.
    heading, opening = references.INDEX_HEADING, references.INDEX_OPENING
    return [AddBlock(text=opening, heading=heading), AddBlock(text=lines, after=block_id(opening))]


def _apply(change: TextChange, body: BlockEditor, saved: references.SavedTexts) -> None:
    match change:
        case AddBlock():
            body.add(change.text, after=change.after, heading=change.heading, live_tags=change.live_tags)
        case RewriteBlock():
            body.rewrite(change.block, change.text, live_tags=change.live_tags)
        case DropBlock():
            body.drop(change.block)
        case ReplaceBody():
            body.replace_all(change.text, live_tags=change.live_tags)
        case SetApiDetail():
            body.set_api_detail(change.detail)
        case ReverseAdditions():
            body.newest_first = True
        case SaveReference():
            blocks = body.blocks()
            lines = saved.save(change.heading, change.original, blocks)
            for listing in list_files(lines, blocks) if lines else ():
                _apply(listing, body, saved)


_warnings = lru_cache(maxsize=8)(find_warnings)


def _inherited(start: Start, candidate: Candidate, block: Block) -> list[str]:
    """The sentences of a block that an edit wrote which stand for the user's, since that edit replaced those."""
    replacing = DropBlock | RewriteBlock | ReplaceBody
    changes = [change for edit in candidate.edits for change in edit.changes if isinstance(change, replacing)]
    if not changes:
        return []
    present = {each.id for each in candidate.blocks}
    gone = [each for old in start.candidate.blocks if old.id not in present for each in split_sentences(old.text)]
    is_rewrite = sentences.has("\n\n".join(c.text for c in changes if isinstance(c, RewriteBlock)), block.text)
    # A rewrite may have copied the warnings of docstrings that it no longer shows.
    gone += warnings_of(start.candidate) if any(edit.is_rewrite for edit in candidate.edits) else []
    return [
        new
        for new in split_sentences(block.text)
        if any(sentences.has(new, old) or (is_rewrite and sentences.is_reworded(old, new)) for old in gone)
    ]


def _may_move(start: Start, candidate: Candidate, block: Block) -> bool:
    rest = "\n\n".join(other.text for other in candidate.blocks if other.id != block.id)
    is_index = block in references.index_blocks(candidate.blocks)
    return start.is_plain(block) and not is_index and not references.link_definitions(rest, block.text)


def _saving(start: Start, candidate: Candidate, block: Block) -> SaveReference:
    above = reversed(candidate.blocks[: candidate.blocks.index(block)])
    heading = next((each.text for each in above if each.level and start.is_plain(each)), "")
    return SaveReference(heading=heading, original=block.text)


def _section(blocks: Sequence[Block], heading: Block) -> frozenset[str]:
    under = takewhile(lambda block: not 0 < block.level <= heading.level, blocks[blocks.index(heading) + 1 :])
    return frozenset(block.id for block in under if not block.level)


def _bare_heading(start: Start, candidate: Candidate, block: Block) -> Iterator[DropBlock]:
    """A heading goes with the last block under it."""
    place = candidate.blocks.index(block)
    for heading in candidate.blocks[:place][-1:]:
        is_last = all(0 < after.level <= heading.level for after in candidate.blocks[place + 1 :][:1])
        if heading.level > 1 and is_last and _may_move(start, candidate, heading):
            yield DropBlock(block=heading.id)
