"""Moves a block of the skill to references/: one that may mislead the agent, or one whose room is needed."""

from collections.abc import Iterator, Sequence
from typing import Self

from skilltune.errors import UnusableEditError
from skilltune.models import count_tokens
from skilltune.proposers.base import Brief, Case, ConfiguredProposer, ProposerSetup
from skilltune.skill import Block, Edit, Start, move_block
from skilltune.tasks import Task
from skilltune.words import is_unspaced, words

SMALLEST_CUT = 15  # tokens: less room is not worth the rollouts that screen it


class TrimProposer(ConfiguredProposer):
    """Takes one of the user's blocks out of the skill at a time."""

    name = "trim"
    prior_success_rate = 0.2
    needs_failures = False

    def __init__(self, start: Start, training: Sequence[Task]) -> None:
        self._start = start
        wanted = (task for task in training if not task.is_off_topic)
        self._wanted = _words(" ".join(f"{task.prompt} {task.solution or ''}" for task in wanted))

    @classmethod
    def from_config(cls, setup: ProposerSetup) -> Self | None:
        return cls(setup.start, setup.training) if setup.config.scope.skill else None

    def propose(self, brief: Brief) -> Edit | None:
        brief, candidate, tried = brief.where_skill_was_read(), brief.candidate, brief.tried
        # An added block is dropped by leaving out the edit that added it.
        own = {block.id for block in self._start.candidate.blocks}
        for block, failures in self._options([block for block in candidate.blocks if block.id in own], brief):
            if not (changes := move_block(self._start, candidate, block)):
                continue
            edit = Edit(
                changes=changes,
                proposer=self.name,
                reason=f"Move the block that begins {' '.join(block.text.split())[:40]!r} to references/",
                failures=failures,
            )
            if edit.id not in tried and (failures or self._saving(brief, edit) >= SMALLEST_CUT):
                return edit
        return None

    def _options(self, blocks: Sequence[Block], brief: Brief) -> Iterator[tuple[Block, tuple[str, ...]]]:
        """The blocks to try, each with the failures that it may cause. Without failures, only room is a reason."""
        # With nothing passing, no move can be seen to do harm.
        if brief.wants_shorter and brief.successes:
            yield from ((block, ()) for block in sorted(blocks, key=self._use))
        elif brief.other_failures:
            yield from _suspects(blocks, brief.other_failures, brief.successes)

    def _use(self, block: Block) -> tuple[float, int]:
        return len(_words(block.text) & self._wanted) / count_tokens(block.text), -len(block.text)

    def _saving(self, brief: Brief, edit: Edit) -> int:
        """The tokens that the edit saves, less the line that lists its file."""
        try:
            return brief.candidate.tokens - self._start.preview(brief.candidate, *edit.changes).tokens
        except UnusableEditError:
            return 0


def _suspects(
    blocks: Sequence[Block], failures: Sequence[Case], successes: Sequence[Case]
) -> Iterator[tuple[Block, tuple[str, ...]]]:
    """First the blocks whose words show in failed attempts and in no passing one, with the failures that have most."""
    harmless = {word for case in successes for word in _attempt(case)}
    telling = {case.task.id: _attempt(case) - harmless for case in failures}
    texts = {block: _words(block.text) for block in blocks}
    shared = {block: {task: len(own & text) for task, own in telling.items()} for block, text in texts.items()}
    for block in sorted(blocks, key=lambda block: -sum(shared[block].values())):
        most = max(shared[block].values())
        yield block, tuple(task for task, count in shared[block].items() if count == most)


def _attempt(case: Case) -> set[str]:
    return _words(" ".join([case.task.prompt, *case.rollout.code]))


def _words(text: str) -> set[str]:
    """The words that two texts would not share by chance, as they do the short words of alphabets."""
    return {word for word in words(text) if len(word) >= 4 or is_unspaced(word)}
