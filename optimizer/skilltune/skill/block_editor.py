"""Adds, rewrites and drops the blocks of a skill's body, and keeps the space between them right."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from skilltune.errors import UnusableEditError
from skilltune.sdk import ApiDetail
from skilltune.skill import template
from skilltune.skill.document import Block, block_id, has_open_fence, split_blocks


@dataclass
class _BlockPosition:
    """Where a block stands. It outlives the block, so that other edits can still add after one that is gone."""

    block: Block | None
    ids: set[str]
    added_under: str | None = None


class BlockEditor:
    """The blocks of one candidate while its edits are applied."""

    def __init__(self, blocks: Sequence[Block], *, is_template: bool, newline: str) -> None:
        self._slots = [_BlockPosition(block, {block.id}) for block in blocks]
        self._last = blocks[-1] if blocks else None
        self._is_template = is_template
        self.newline = newline
        self.newest_first = False

    def add(self, text: str, *, after: str | None, heading: str | None, live_tags: Sequence[str]) -> None:
        anchors = [index for index, slot in enumerate(self._slots) if after in slot.ids]
        if anchors:
            index = anchors[0] + 1
        elif heading:
            index = self._end_of_section(heading)
        else:
            index = len(self._slots)
        self._insert(index, self._as_source(text, live_tags), heading or f"after {after}")

    def rewrite(self, block: str, text: str, *, live_tags: Sequence[str]) -> None:
        slot, old = self._holding(block)
        self._fill(slot, self._as_source(text, live_tags), old.gap)

    def replace_all(self, text: str, *, live_tags: Sequence[str]) -> None:
        blocks = split_blocks(self._as_source(text, live_tags))
        self._slots = [_BlockPosition(block, {block.id}) for block in blocks]

    def drop(self, block: str) -> None:
        self._holding(block)[0].block = None

    def set_api_detail(self, detail: ApiDetail) -> None:
        holders = [slot for slot in self._slots if slot.block and template.API_TAG.search(slot.block.text)]
        current = template.api_detail("\n".join(slot.block.text for slot in holders if slot.block))
        if not current or not self._is_template:
            raise UnusableEditError("the skill does not show the API")
        for slot in holders:
            assert slot.block
            text = template.with_api_detail(slot.block.text, detail, instead_of=current)
            self._fill(slot, text, slot.block.gap)

    def blocks(self) -> list[Block]:
        slots = list(self._slots)
        if self.newest_first:
            for heading in {slot.added_under for slot in slots} - {None}:
                indexes = [index for index, slot in enumerate(slots) if slot.added_under == heading]
                for index, mirrored in zip(indexes, reversed(indexes), strict=True):
                    slots[index] = self._slots[mirrored]
        blocks = []
        for slot, following in zip(slots, [*slots[1:], None], strict=False):
            if block := slot.block:
                # A gap that suited the block's old neighbour could run it into its new one.
                is_tight = block.gap.count(self.newline[-1]) < 2 and not self._were_neighbours(slot, following)
                blocks.append(block.model_copy(update={"gap": self.newline * 2}) if is_tight else block)
        if blocks:
            blocks[-1] = blocks[-1].model_copy(update={"gap": self._last.gap if self._last else self.newline})
        return blocks

    @staticmethod
    def _were_neighbours(slot: _BlockPosition, following: _BlockPosition | None) -> bool:
        return bool(following and following.block and slot.added_under is following.added_under is None)

    def _end_of_section(self, heading: str) -> int:
        headings = [(index, s.block.text) for index, s in enumerate(self._slots) if s.block and s.block.level]
        own = next((index for index, text in headings if text.lower() == heading.lower()), None)
        if own is None:
            self._insert(len(self._slots), heading, f"heading {heading}")
            return len(self._slots)
        level = heading.index(" ")
        return next((index for index, text in headings if index > own and text.index(" ") <= level), len(self._slots))

    def _insert(self, index: int, text: str, added_under: str) -> None:
        self._slots.insert(index, _BlockPosition(None, set(), added_under))
        self._fill(self._slots[index], text, self.newline * 2)

    def _holding(self, wanted: str) -> tuple[_BlockPosition, Block]:
        for slot in self._slots:
            if slot.block and slot.block.id == wanted:
                return slot, slot.block
        raise UnusableEditError("the block that it changes is not in the skill")

    def _fill(self, slot: _BlockPosition, text: str, gap: str) -> None:
        taken = set().union(*(other.ids for other in self._slots))
        ids = (block_id(text, repeat) for repeat in itertools.count())
        slot.block = Block(id=next(free for free in ids if free not in taken), text=text, gap=gap)
        slot.ids.add(slot.block.id)

    def _as_source(self, text: str, live_tags: Sequence[str]) -> str:
        text = text.replace("\r\n", "\n").strip("\n").rstrip()
        if not text:
            raise UnusableEditError("its text is empty")
        if has_open_fence(text):
            raise UnusableEditError("it leaves a code fence open")
        if self._is_template:
            text = template.escape(text, keep=live_tags)
        return text.replace("\n", self.newline)
