"""A three-way merge of a skill by its blocks."""

import difflib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from skilltune.skill import Block, split_blocks, split_frontmatter


class _Splice(NamedTuple):
    start: int
    end: int
    blocks: list[Block]
    is_mine: bool = False


def merge_blocks(base: str, ours: str, theirs: str) -> str | None:
    """The merged text, or None if both sides change the same block. Where both add blocks, both are kept."""
    old, mine, runs = map(_blocks, (base, ours, theirs))
    by_the_run = list(_splices(old, runs))
    # Text that the user adds to the end of a section would end up under whatever takes that section's place.
    taken_away = {s.end for s in by_the_run if any(block.level for block in old[s.start : s.end]) or not s.blocks}
    splices = sorted(
        [*(splice._replace(is_mine=True) for splice in _splices(old, mine)), *by_the_run], key=lambda splice: splice[:2]
    )
    merged: list[Block] = []
    last = _Splice(0, 0, [])
    for splice in splices:
        if splice.is_mine and splice.start == splice.end and splice.end in taken_away and not splice.blocks[0].level:
            return None
        if splice[:2] == last[:2] and (splice.start == splice.end or _texts(splice.blocks) == _texts(last.blocks)):
            splice = splice._replace(blocks=_both(last.blocks, splice.blocks))
        elif splice.start < last.end:
            return None
        else:
            merged += [*last.blocks, *old[last.end : splice.start]]
        last = splice
    merged += [*last.blocks, *old[last.end :]]
    gaps = {(a.text, b.text): a.gap for side in (runs, mine) for a, b in pairwise(side)}
    joints = [gaps.get((a.text, b.text), "\n\n") for a, b in pairwise(merged)]
    return "".join(block.text + gap for block, gap in zip(merged, [*joints, mine[-1].gap], strict=True))


def _blocks(text: str) -> list[Block]:
    frontmatter, body = split_frontmatter(text)
    head = frontmatter.rstrip()
    return [Block(id="", text=head, gap=frontmatter[len(head) :]), *split_blocks(body)]


def _splices(old: list[Block], new: list[Block]) -> Iterator[_Splice]:
    for kind, i, i_end, j, j_end in difflib.SequenceMatcher(
        None, _texts(old), _texts(new), autojunk=False
    ).get_opcodes():
        # A changed block and an addition after it come as one, which would hide that the other side adds there too.
        split = min(j_end, j + i_end - i)
        if kind != "equal" and i < i_end:
            yield _Splice(i, i_end, new[j:split])
        if split < j_end:
            yield _Splice(i_end, i_end, new[split:j_end])


def _both(mine: list[Block], runs: list[Block]) -> list[Block]:
    if [text for text in _texts(runs) if text in _texts(mine)] == _texts(mine):
        return runs
    added = [block for block in runs if block.text not in _texts(mine)]
    # What the run adds to the section above must not end up under a heading of the user's.
    headings = [place for place, block in enumerate(mine) if block.level and not (runs and runs[0].level)]
    place = min(headings, default=len(mine))
    return [*mine[:place], *added, *mine[place:]]


def _texts(blocks: Sequence[Block]) -> list[str]:
    return [block.text for block in blocks]
