"""Cuts a skill to its cap: divides it into sections, and builds it with some of them moved to references/."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from skilltune.errors import InputError, UnusableEditError
from skilltune.models import count_tokens
from skilltune.sdk import API_DETAILS, ApiDetail
from skilltune.skill.candidate import Candidate
from skilltune.skill.document import Block
from skilltune.skill.edits import Edit
from skilltune.skill.references import (
    anchor,
    file_text,
    free_name,
    index_blocks,
    index_line,
    link_definitions,
    redirected,
    relisted,
    title_of,
)
from skilltune.skill.sentences import has
from skilltune.skill.start import Start
from skilltune.skill.targets.base import Change, text_of
from skilltune.skill.targets.files import AddFile
from skilltune.skill.targets.text import AddBlock, DropBlock, RewriteBlock, SetApiDetail, list_files, move_block
from skilltune.skill.warning import docstring_warnings, find_warnings

SECTIONS_TO_A_CAP = 6  # a longer section is divided, so that it need not stay or go whole
CAP_PER_FILE = 200  # tokens: each file costs the skill a line
LINE_TOKENS = 30

_API_TITLES = {"summaries": "The API's docstrings, past their summaries", "signatures": "The API's summaries"}


class Section(NamedTuple):
    """A part of the skill that stays or moves whole: some blocks under one heading, or a layer of the API."""

    title: str
    text: str
    tokens: int
    headings: tuple[Block, ...] = ()  # above it, the outermost first
    blocks: tuple[Block, ...] = ()
    api_without: ApiDetail | None = None  # for a layer of `{{ api }}`, the detail that is left when it goes


class SkillSections:
    """A start's sections, and the candidates that lack some. A section is named by its place in `sections`."""

    def __init__(self, start: Start) -> None:
        self.start = start
        self._api = list(self._api_layers())
        self._api_changes = {
            s.api_without: api_detail_changes(start, start.candidate, s.api_without) for s in self._api if s.api_without
        }
        self._warnings = find_warnings(start.candidate.blocks)
        self._index = index_blocks(start.candidate.blocks)
        self._held: set[Block] = set()
        self.sections = [*self._api, *self._text_sections()]
        self.everything = frozenset(range(len(self.sections)))
        self._bare = self.build(self.everything).tokens if self.sections else start.candidate.tokens
        if self._bare > start.max_tokens:
            raise InputError(self._why_too_long(), file=start.skill_file)

    def fit(self, ranking: Sequence[int], *, needed: Collection[int] = (), fill: float = 1) -> frozenset[int]:
        """The sections to move. The rest stay in the order of `ranking`; only the needed pass `fill` of the cap."""
        cap, tokens = self.start.max_tokens, self._bare
        kept: list[int] = []
        for section in ranking:
            together = [part for part in self.with_what_it_needs(section) if part not in kept]
            # Each is charged for its own heading, which leaves the estimate a little high.
            added = sum(self.sections[part].tokens for part in together)
            if tokens + added <= (cap if section in needed else fill * cap):
                kept += together
                tokens += added
        while self.build(self.everything - set(kept)).tokens > cap:
            kept.pop()
        return self.everything - set(kept)

    def put_back(self, moved: frozenset[int], ranking: Sequence[int]) -> frozenset[int]:
        """The sections that still have to move once each that fits has returned, in the order of `ranking`."""
        free = self.start.max_tokens - self.build(moved).tokens
        for section in ranking:
            fewer = moved.difference(self.with_what_it_needs(section))
            # Building is dear. A section may take less than its tokens, where its file's line goes.
            if fewer != moved and sum(self.sections[back].tokens for back in moved - fewer) <= free + LINE_TOKENS:
                tokens = self.build(fewer).tokens
                if tokens <= self.start.max_tokens:
                    moved, free = fewer, self.start.max_tokens - tokens
        return moved

    def moving(self, section: int, cut: Candidate) -> Edit | None:
        """The edit that takes one more section out of a cut."""
        own, candidate, changes = self.sections[section], cut, list[Change]()
        if own.api_without:
            changes += api_detail_changes(self.start, cut, own.api_without)
        for wanted in own.blocks:
            for block in (block for block in candidate.blocks if block.id == wanted.id):
                changes += move_block(self.start, candidate, block)
            if changes:
                candidate = self.start.preview(cut, *changes)
        reason = f"Take {own.title!r} out of the skill, to make room"
        return Edit(changes=tuple(changes), proposer="trim", reason=reason) if changes else None

    def with_what_it_needs(self, section: int) -> Sequence[int]:
        """The section and, for a layer of the API, the layers beneath it, without which it cannot be shown."""
        return range(section + 1) if section < len(self._api) else [section]

    def build(self, moved: Collection[int], how: str = "") -> Candidate:
        """The start with these sections moved out. It may be over the cap."""
        gone = [self.sections[section] for section in sorted(moved)]
        staying = self._held.union(*(s.headings for place, s in enumerate(self.sections) if place not in moved))
        blocks = dict.fromkeys(block for s in gone for block in (*s.headings, *s.blocks) if block not in staying)
        changes = list(self._api_changes[gone[0].api_without]) if gone and gone[0].api_without else []
        in_part = {block.id: self._warnings[block.id] for block in blocks if block.id in self._warnings}
        changes += [DropBlock(block=block.id) for block in blocks if block.id not in in_part]
        files = {
            path: list(
                dict.fromkeys(b for s in map(self.sections.__getitem__, places) for b in (*s.headings, *s.blocks))
            )
            for path, places in self.files(moved).items()
        }
        if files:
            left = [block for block in self.start.candidate.blocks if block not in blocks or block.id in in_part]
            editable = {block for block in left if self._is_editable(block)}
            changes += _moving_changes(files, left, editable, left=in_part, resources=self.start.candidate.resources)
        reason = f"Cut the skill to the cap of {self.start.max_tokens} tokens {how}".rstrip()
        edits = [Edit(changes=tuple(changes), proposer="trim", reason=reason)] if changes else []
        return self.start.build(edits, capped=False)

    def files(self, moved: Collection[int]) -> dict[str, list[int]]:
        """The moved sections by file: one for each outermost heading, unless that would take too many lines to list."""
        texts = [place for place in sorted(moved) if self.sections[place].blocks]
        chapters = [list(group) for _, group in itertools.groupby(texts, lambda p: self.sections[p].headings[:1])]
        count = min(len(chapters), max(1, self.start.max_tokens // CAP_PER_FILE))
        taken = {path.lower() for path in self.start.candidate.resources}
        files: dict[str, list[int]] = {}
        for number in range(count):
            bundle = chapters[number * len(chapters) // count : (number + 1) * len(chapters) // count]
            headings = self.sections[bundle[0][0]].headings
            name = free_name(headings[0] if headings and count > 1 else None, {*taken, *files})
            files[name] = [place for chapter in bundle for place in chapter]
        return files

    def _why_too_long(self) -> str:
        cap = self.start.max_tokens
        warnings = [*self._warnings.values(), text_of(next(iter(self._api_changes.values()), ()))]
        tokens = count_tokens("\n\n".join(warnings).strip())
        if self._bare - tokens > cap:
            cause = f"with all its text moved out it still has {self._bare} tokens"
        else:
            cause = f"its warnings, which always stay, take {tokens} tokens and leave it with {self._bare}"
        return f"{cause}, over the cap of {cap}; raise skill.max_tokens"

    def _api_layers(self) -> Iterator[Section]:
        start = self.start
        shown = start.api_detail(start.candidate)
        details = [detail for detail in reversed(API_DETAILS[API_DETAILS.index(shown) :])] if shown else []  # noqa: C416
        for poorer, richer in itertools.pairwise(details):
            without, text = map(start.api_text, (poorer, richer))
            if text != without:
                yield Section(_API_TITLES[poorer], text, count_tokens(text) - count_tokens(without), api_without=poorer)

    def _text_sections(self) -> Iterator[Section]:
        """The text that may move. The title stays, as do warnings, tags and the list of files, with their headings."""
        blocks, longest = self.start.candidate.blocks, self.start.max_tokens / SECTIONS_TO_A_CAP
        titled = bool(blocks and blocks[0].level == 1)
        headings: tuple[Block, ...] = ()
        for is_heading, row in itertools.groupby(blocks[titled:], lambda block: bool(block.level)):
            parts: list[list[Block]] = []
            tokens = longest
            for block in row:
                if is_heading:
                    if headings and headings[-1].level >= block.level and parts:
                        yield self._section(headings[:-1], headings[-1:])  # a heading with nothing under it
                    headings, parts = (*(above for above in headings if above.level < block.level), block), [[]]
                if block.id in self._warnings or not self._can_move(block):
                    self._held.update(headings)
                if self._can_move(block) and not is_heading:
                    if (tokens := tokens + count_tokens(block.text)) > longest:
                        parts, tokens = [*parts, []], count_tokens(block.text)
                    parts[-1].append(block)
            for number, part in enumerate(filter(None, parts), 1):
                yield self._section(headings, part, f" ({number} of {len(parts)})" if len(parts) > 1 else "")

    def _can_move(self, block: Block) -> bool:
        """Whether any of the block may move, which its warnings may not."""
        return self._is_editable(block) and self._warnings.get(block.id) != block.text

    def _is_editable(self, block: Block) -> bool:
        return self.start.is_plain(block) and block not in self._index

    def _section(self, headings: tuple[Block, ...], blocks: Sequence[Block], numbering: str = "") -> Section:
        text = "\n\n".join(block.text for block in (*headings[-1:], *blocks))
        title = title_of(headings[-1]) if headings else "Introduction"
        plain = tuple(heading for heading in headings if self.start.is_plain(heading))
        tokens = count_tokens(text) - sum(count_tokens(self._warnings[b.id]) for b in blocks if b.id in self._warnings)
        return Section(title + numbering, text, tokens, plain, tuple(filter(self._can_move, blocks)))


def api_detail_changes(start: Start, before: Candidate, detail: ApiDetail) -> tuple[Change, ...]:
    """The changes that set the API's detail, and write out the warnings of the docstrings that it would hide."""
    change = SetApiDetail(detail=detail)
    try:
        after = start.preview(before, change)
    except UnusableEditError:
        return (change,)
    lines = []
    for name in before.shown:
        sentences = docstring_warnings(before.docstrings[name])
        if hidden := [each for each in sentences if has(before.skill, each) and not has(after.skill, each)]:
            lines.append(" ".join(f"- `{name}`: {' '.join(hidden)}".split()))
    return (change, AddBlock(text="\n".join(lines), heading="## Warnings")) if lines else (change,)


def _moving_changes(
    files: dict[str, list[Block]],
    staying: Sequence[Block],
    editable: Collection[Block],
    *,
    left: Mapping[str, str],
    resources: Collection[str],
) -> list[Change]:
    """The changes that write the new files, list them, and mend links to headings in the `editable` blocks.

    `files` has the blocks of each, headings included. `left` has, by id, what remains of blocks that move in part.
    """
    texts = {path: "\n\n".join(block.text for block in blocks) for path, blocks in files.items()}
    kept, moved = "\n\n".join(left.get(block.id, block.text) for block in staying), "\n\n".join(texts.values())
    changes: list[Change] = [
        AddFile(path=path, text=file_text(text + link_definitions(text, f"{kept}\n{moved}"), resources))
        for path, text in texts.items()
    ]
    homes = {anchor(block): path for path, blocks in files.items() for block in blocks if block.level}
    homes |= {anchor(block): "" for block in staying if block.level}
    for block in staying:
        if (text := redirected(left.get(block.id, block.text), homes)) != block.text and block in editable:
            changes.append(RewriteBlock(block=block.id, text=text))
    lines = [index_line(path, blocks) for path, blocks in files.items()] + relisted(moved, kept, resources)
    return [*changes, *list_files("\n".join(lines) + link_definitions(kept, moved), staying)]
