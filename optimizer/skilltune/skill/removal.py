"""Tells what an edit takes out of the user's text from what it adds, so that each can be judged alone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from skilltune.sdk import ApiDetail
from skilltune.skill.candidate import Candidate
from skilltune.skill.description import read_description
from skilltune.skill.document import Block, split_blocks, split_items, split_sentences
from skilltune.skill.edits import (
    AddBlock,
    Change,
    DropBlock,
    Edit,
    ExtendDocstring,
    RewriteBlock,
    RewriteDescription,
    RewriteDocstring,
    SaveReference,
    SetApiDetail,
    UnusableEditError,
    text_of,
)
from skilltune.skill.moving import defines_links, earlier_index, files_named
from skilltune.skill.start import Start
from skilltune.skill.template import tags_in
from skilltune.skill.warning import find_warnings, is_warning, warning_in
from skilltune.words import words

REWORDED = 0.5  # of a sentence's words, by their length, that a new one must have to stand for it
SHORTENED = 0.8  # of a text's words: a rewrite with fewer removes some of it, whichever sentences it keeps


class _Loss(NamedTuple):
    """What one change takes out of the start's text."""

    instead: tuple[Change, ...]  # that remove nothing
    saved: tuple[SaveReference, ...]
    is_allowed: bool
    move: tuple[Change, ...] = ()
    section: frozenset[str] | None = None  # of a heading, the ids of the blocks under it


class Removal:
    """The ways to make an edit that removes some of the start's text."""

    def __init__(self, edit: Edit, losses: Mapping[int, _Loss]) -> None:
        """`losses` go by the place of their change."""
        self._edit = edit
        self._losses = losses
        # The removals that may be made: not of a warning, and not of a heading, which goes with its section.
        self.parts = [place for place, loss in losses.items() if loss.is_allowed and loss.section is None]
        self.additions = self.making(())
        self.whole = self.making(self.parts) if self.parts else None
        # Each takes out one block, to make room for the additions.
        self.moves = [
            Edit(changes=loss.move, proposer=edit.proposer, reason=f"Make room for: {edit.reason}")
            for loss in losses.values()
            if loss.move
        ]

    def making(self, parts: Collection[int]) -> Edit | None:
        """The edit with only these of its removals, and saving what they remove. None if nothing is left of it."""
        changes = self._edit.changes
        blocks = {place: c.block for place, c in enumerate(changes) if isinstance(c, DropBlock | RewriteBlock)}
        emptied = {block for place, block in blocks.items() if place in parts}
        made: list[Change] = []
        saved: list[Change] = []
        for place, change in enumerate(changes):
            loss = self._losses.get(place)
            if loss and not (place in parts or (loss.is_allowed and loss.section and loss.section <= emptied)):
                made += loss.instead
            elif not isinstance(change, SaveReference):
                made.append(change)
                saved += loss.saved if loss else ()
        # Made anew, since a copy would keep the cached id.
        return Edit(**self._edit.model_dump(exclude={"changes"}), changes=(*made, *saved)) if made else None


class Remover:
    """Takes the start's text out of one candidate, and sees where other edits do."""

    def __init__(self, start: Start, candidate: Candidate, *, tunes_skill: bool = True) -> None:
        self._start = start
        self._candidate = candidate
        self._tunes_skill = tunes_skill
        self._own = {block.id for block in start.candidate.blocks}
        self._blocks = {block.id: block for block in candidate.blocks}
        self._index = earlier_index(candidate.blocks)

    def moving(self, block: Block, *, keep: str = "") -> tuple[Change, ...]:
        """Changes that move a block to references/, but for its warnings and the items that `keep` has too."""
        warnings = _warnings(self._candidate.blocks).get(block.id, "")
        head, items = split_items(block.text)
        kept = [item for item in items if _has(warnings, item) or _has(keep, item)]
        if block.level or kept == items or not self._may_move(block):
            return ()
        if left := "".join(item if item in kept else warning_in(item) for item in items):
            return RewriteBlock(block=block.id, text=(head + left).rstrip()), self._saving(block)
        return *(() if keep else self._bare_heading(block)), DropBlock(block=block.id), self._saving(block)

    def showing_api(self, detail: ApiDetail) -> tuple[Change, ...]:
        """Changes that set the API's detail, and write out the warnings of the docstrings that it would hide."""
        change, before = SetApiDetail(detail=detail), self._candidate
        try:
            after = self._start.build([*before.edits, Edit(changes=(change,), proposer="", reason="")], capped=False)
        except UnusableEditError:
            return (change,)
        lines = []
        for name in before.shown:
            warnings = map(split_sentences, find_warnings(split_blocks(before.docstrings[name])).values())
            sentences = [each for warning in warnings for each in list(filter(is_warning, warning)) or warning]
            if hidden := [each for each in sentences if _has(before.skill, each) and not _has(after.skill, each)]:
                lines.append(" ".join(f"- `{name}`: {' '.join(hidden)}".split()))
        return (change, AddBlock(text="\n".join(lines), heading="## Warnings")) if lines else (change,)

    def removal_in(self, edit: Edit) -> Removal | None:
        """None if the edit leaves all of the start's text in place, word for word or reworded."""
        losses = {place: loss for place, c in enumerate(edit.changes) if (loss := self._loss(c, edit.changes))}
        return Removal(edit, losses) if losses else None

    def _loss(self, change: Change, changes: Sequence[Change]) -> _Loss | None:
        if isinstance(change, DropBlock | RewriteBlock) and change.block in self._blocks:
            return self._loss_of_block(self._blocks[change.block], change, changes)
        if isinstance(change, RewriteDocstring):
            return self._loss_of_docstring(change)
        if isinstance(change, RewriteDescription):
            return self._loss_of_description(change)
        return None

    def _loss_of_block(self, block: Block, change: DropBlock | RewriteBlock, changes: Sequence[Change]) -> _Loss | None:
        new, warnings = text_of([change]), _warnings(self._candidate.blocks).get(block.id, "")
        written = "\n\n".join(text_of([c]) for c in changes if isinstance(c, AddBlock | RewriteBlock))
        reworded = "\n\n".join(c.text for c in changes if isinstance(c, RewriteBlock))
        if block.level and new.startswith("#") and not warnings:
            return None
        own = split_sentences(block.text) if block.id in self._own or block in self._index else self._inherited(block)
        if not own and block.id not in self._own:
            return None
        lost = _lost(own, written, _new_sentences(reworded, self._candidate.source))
        is_shortened = not _has(written, block.text) and (_is_shorter(written, own) or not written)
        named = files_named(block.text, self._candidate.companions)
        is_unlinked = files_named(written, named) != named
        loses_tag = not self._start.is_plain(block) and any(tag not in written for tag in tags_in(block.text))
        if not (lost or is_shortened or is_unlinked or loses_tag):
            return None
        added = _new_parts(new, block.text) if new else ""
        tags = change.live_tags if isinstance(change, RewriteBlock) else ()
        return _Loss(
            instead=(AddBlock(text=added, after=block.id, live_tags=tags),) if added else (),
            saved=() if block.level else (self._saving(block),),
            is_allowed=self._may_move(block) and not any(_has(warnings, sentence) for sentence in lost),
            move=self.moving(block, keep=new),
            section=self._section(block) if block.level else None,
        )

    def _loss_of_docstring(self, change: RewriteDocstring) -> _Loss | None:
        """Nothing is gained by deleting a docstring for room, since the skill can show less of it."""
        original = self._start.candidate.docstrings.get(change.symbol, change.before)
        own = [sentence for sentence in split_sentences(original) if _is_reworded(sentence, change.before)]
        lost = _lost(own, change.text, _new_sentences(change.text, change.before))
        warnings = "\n\n".join(find_warnings(split_blocks(change.before)).values())
        is_allowed = not any(_has(warnings, sentence) for sentence in lost)
        if not (lost or _is_shorter(change.text, own)) or (is_allowed and _corrects(change.before, change.text, lost)):
            return None
        added = _new_parts(change.text, change.before)
        was_shown = self._tunes_skill and any(_has(self._candidate.skill, sentence) for sentence in lost or own)
        return _Loss(
            instead=(ExtendDocstring(symbol=change.symbol, text=added),) if added else (),
            saved=(SaveReference(heading=f"## {change.symbol}", original=change.before),) if was_shown else (),
            is_allowed=is_allowed,
        )

    def _loss_of_description(self, change: RewriteDescription) -> _Loss | None:
        original, current = (read_description(each.source) for each in (self._start.candidate, self._candidate))
        own = [sentence for sentence in split_sentences(original) if _is_reworded(sentence, current)]
        added = _new_sentences(change.text, current)
        # A warning here says when not to load the skill, so tuning may reword it.
        lost = [sentence for sentence in own if not (_has(change.text, sentence) or _is_reworded(sentence, added))]
        is_allowed = not any(map(is_warning, lost))
        if not (lost or _is_shorter(change.text, own)) or (is_allowed and _corrects(current, change.text, lost)):
            return None
        return _Loss(
            instead=(change.model_copy(update={"text": " ".join(f"{current} {added}".split())}),) if added else (),
            saved=(),
            is_allowed=is_allowed,
        )

    def _inherited(self, block: Block) -> list[str]:
        """The sentences of a block that an edit wrote which stand for the start's, since that edit replaced those."""
        edits, start = self._candidate.edits, self._start.candidate
        if not any(isinstance(c, DropBlock | RewriteBlock) for edit in edits for c in edit.changes):
            return []
        gone = [s for old in start.blocks if old.id not in self._blocks for s in split_sentences(old.text)]
        rewrites = "\n\n".join(c.text for edit in edits for c in edit.changes if isinstance(c, RewriteBlock))
        is_rewrite = _has(rewrites, block.text)
        return [
            new
            for new in split_sentences(block.text)
            if any(_has(new, old) or (is_rewrite and _is_reworded(old, new)) for old in gone)
        ]

    def _may_move(self, block: Block) -> bool:
        rest = "\n\n".join(other.text for other in self._candidate.blocks if other.id != block.id)
        return self._start.is_plain(block) and block not in self._index and not defines_links(block.text, rest)

    def _saving(self, block: Block) -> SaveReference:
        blocks = self._candidate.blocks
        above = (each for each in reversed(blocks[: blocks.index(block)]) if each.level and self._start.is_plain(each))
        return SaveReference(heading=next((heading.text for heading in above), ""), original=block.text)

    def _section(self, heading: Block) -> frozenset[str]:
        after = self._candidate.blocks[self._candidate.blocks.index(heading) + 1 :]
        under = takewhile(lambda block: not 0 < block.level <= heading.level, after)
        return frozenset(block.id for block in under if not block.level)

    def _bare_heading(self, block: Block) -> Iterator[DropBlock]:
        """A heading goes with the last block under it."""
        blocks = self._candidate.blocks
        place = blocks.index(block)
        for heading in blocks[:place][-1:]:
            is_last = all(0 < after.level <= heading.level for after in blocks[place + 1 :][:1])
            if heading.level > 1 and is_last and self._may_move(heading):
                yield DropBlock(block=heading.id)


_warnings = lru_cache(maxsize=8)(find_warnings)


def _has(whole: str, part: str) -> bool:
    return " ".join(part.split()) in " ".join(whole.split())


def _lost(sentences: Sequence[str], text: str, rewordings: str) -> list[str]:
    """A warning must be there word for word."""
    missing = (sentence for sentence in sentences if not _has(text, sentence))
    return [sentence for sentence in missing if is_warning(sentence) or not _is_reworded(sentence, rewordings)]


def _corrects(old: str, new: str, lost: Sequence[str]) -> bool:
    """One sentence of a docstring or a description may be replaced: a wrong summary must not stay beside the right."""
    return len(lost) == 1 and len(" ".join(new.split())) >= len(" ".join(old.split()))


def _new_sentences(text: str, old: str) -> str:
    """Only these can be rewordings: a like sentence that was there before does not stand for one that is gone."""
    return "\n\n".join(sentence for sentence in split_sentences(text) if not _has(old, sentence))


def _is_reworded(sentence: str, text: str) -> bool:
    """Long words count for more, so that "the" and "of" cannot vouch for a sentence."""
    wanted = _stems(sentence)
    shared = max(
        (sum(map(wanted.__getitem__, wanted.keys() & _stems(new))) for new in split_sentences(text)), default=0
    )
    return shared >= REWORDED * sum(wanted.values())


@lru_cache(maxsize=4096)
def _stems(sentence: str) -> dict[str, int]:
    """The length of each word, by a stem that "add", "adds" and "takes", "taken" have in common."""
    return {word.removesuffix("s")[:4]: len(word) for word in words(sentence)}


def _is_shorter(text: str, sentences: Sequence[str]) -> bool:
    return len(words(text)) < SHORTENED * len(words(" ".join(sentences)))


def _new_parts(new: str, old: str) -> str:
    """The blocks, list items and table rows of `new` that say something which `old` does not."""
    parts = []
    for block in split_blocks(new):
        head, items = split_items(block.text)
        if fresh := [item for item in items if not all(_has(old, sentence) for sentence in split_sentences(item))]:
            parts.append((head + "".join(fresh)).rstrip())
    return "\n\n".join(parts)
