"""A skill's blocks while changes are made to them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from skilltune.skill import template
from skilltune.skill.document import Block, block_id, has_open_fence
from skilltune.skill.edits import (
    AddBlock,
    DropBlock,
    LimitExamples,
    ReverseAdditions,
    RewriteBlock,
    SetApiDetail,
    SkillChange,
    UnusableEditError,
)


@dataclass
class _Place:
    """Outlives the rewriting or dropping of its block, so that other edits can still add after it."""

    block: Block | None
    ids: set[str]
    added_under: str | None = None


class Draft:
    def __init__(self, blocks: Sequence[Block], *, is_template: bool, newline: str) -> None:
        self._places = [_Place(block, {block.id}) for block in blocks]
        self._last = blocks[-1] if blocks else None
        self._is_template = is_template
        self.newline = newline
        self._reversed = False

    def apply(self, change: SkillChange) -> None:
        match change:
            case AddBlock():
                self._add(change)
            case RewriteBlock():
                place, old = self._holding(change.block)
                self._fill(place, self._as_source(change), old.gap)
            case DropBlock():
                self._holding(change.block)[0].block = None
            case SetApiDetail():
                self._set_api_detail(change)
            case LimitExamples():
                pass  # it decides which changes are applied at all
            case ReverseAdditions():
                self._reversed = True

    def blocks(self) -> list[Block]:
        places = list(self._places)
        if self._reversed:
            for heading in {place.added_under for place in places} - {None}:
                spots = [spot for spot, place in enumerate(places) if place.added_under == heading]
                for spot, mirrored in zip(spots, reversed(spots), strict=True):
                    places[spot] = self._places[mirrored]
        blocks = []
        for place, following in zip(places, [*places[1:], None], strict=False):
            if block := place.block:
                # A gap that suited the block's old neighbour could run it into its new one.
                is_tight = block.gap.count(self.newline[-1]) < 2 and not self._were_neighbours(place, following)
                blocks.append(block.model_copy(update={"gap": self.newline * 2}) if is_tight else block)
        if blocks:
            blocks[-1] = blocks[-1].model_copy(update={"gap": self._last.gap if self._last else self.newline})
        return blocks

    @staticmethod
    def _were_neighbours(place: _Place, following: _Place | None) -> bool:
        return bool(following and following.block and place.added_under is following.added_under is None)

    def _add(self, change: AddBlock) -> None:
        after = [spot for spot, place in enumerate(self._places) if change.after in place.ids]
        if after:
            spot = after[0] + 1
        elif change.heading:
            spot = self._end_of_section(change.heading)
        else:
            spot = len(self._places)
        self._insert(spot, self._as_source(change), change.heading or f"after {change.after}")

    def _end_of_section(self, heading: str) -> int:
        headings = [(spot, p.block.text) for spot, p in enumerate(self._places) if p.block and p.block.level]
        own = next((spot for spot, text in headings if text.lower() == heading.lower()), None)
        if own is None:
            self._insert(len(self._places), heading, f"heading {heading}")
            return len(self._places)
        level = heading.index(" ")
        return next((spot for spot, text in headings if spot > own and text.index(" ") <= level), len(self._places))

    def _insert(self, spot: int, text: str, added_under: str) -> None:
        self._places.insert(spot, _Place(None, set(), added_under))
        self._fill(self._places[spot], text, self.newline * 2)

    def _set_api_detail(self, change: SetApiDetail) -> None:
        holders = [p for p in self._places if p.block and template.API_TAG.search(p.block.text)]
        current = template.api_detail("\n".join(place.block.text for place in holders if place.block))
        if not current or not self._is_template:
            raise UnusableEditError("the skill does not show the API")
        for place in holders:
            assert place.block
            text = template.with_api_detail(place.block.text, change.detail, instead_of=current)
            self._fill(place, text, place.block.gap)

    def _holding(self, wanted: str) -> tuple[_Place, Block]:
        for place in self._places:
            if place.block and place.block.id == wanted:
                return place, place.block
        raise UnusableEditError("the block that it changes is not in the skill")

    def _fill(self, place: _Place, text: str, gap: str) -> None:
        taken = set().union(*(other.ids for other in self._places))
        ids = (block_id(text, repeat) for repeat in itertools.count())
        place.block = Block(id=next(free for free in ids if free not in taken), text=text, gap=gap)
        place.ids.add(place.block.id)

    def _as_source(self, change: AddBlock | RewriteBlock) -> str:
        text = change.text.replace("\r\n", "\n").strip("\n").rstrip()
        if not text:
            raise UnusableEditError("its text is empty")
        if has_open_fence(text):
            raise UnusableEditError("it leaves a code fence open")
        if self._is_template:
            text = template.escape(text, keep=change.live_tags)
        return text.replace("\n", self.newline)
