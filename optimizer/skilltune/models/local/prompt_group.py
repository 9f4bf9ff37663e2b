"""Decodes together the conversations that begin with one system prompt, which is cached once for them all."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from skilltune.errors import SkilltuneError
from skilltune.models.local.engine import BATCH_TOKENS, SEQUENCES, BatchToken, Cache, Engine

# On a CPU, more at once is slower: each conversation's tokens lengthen the attention of all the others.
MOST_AT_ONCE = 8
MOST_OF_SEVERAL_TURNS = 4
# Nobody says that a conversation is over. One that goes on is back as soon as its code has run.
STEPS_OF_REST = 16


def shared_length(*sequences: list[int]) -> int:
    differing = (at for at, tokens in enumerate(zip(*sequences, strict=False)) if len(set(tokens)) > 1)
    return next(differing, min(map(len, sequences)))


@dataclass(eq=False)
class Generation:
    """One reply in the making, with its prompt."""

    tokens: list[int]
    prefix: tuple[int, ...]  # the tokens of the system prompt
    limit: int
    sampler: Any
    enough: Callable[[str], bool] | None
    goes_on: bool  # from an earlier turn
    may_continue: bool
    reply: bytes = b""
    reply_tokens: int = 0
    done: Future[None] = field(default_factory=Future)


@dataclass(eq=False)
class _Slot:
    sequence: int
    cached: list[int] = field(default_factory=list)
    generation: Generation | None = None
    steps_rested: int = 0

    def unread(self) -> list[int]:
        return self.generation.tokens[len(self.cached) :] if self.generation else []

    def shared_with(self, generation: Generation) -> int:
        # The last token is always decoded again, since the reply is sampled from its output.
        return shared_length(self.cached, generation.tokens[:-1])


class PromptGroup:
    """The conversations that share one system prompt, and their cache.

    Every step attends over all of a cache, masked or not, so it pays to keep nothing else in it.
    """

    def __init__(self, engine: Engine) -> None:
        self.prefix: tuple[int, ...] = ()
        self.waiting: deque[Generation] = deque()
        self._engine = engine
        self._cache = Cache(engine)
        self._slots = [_Slot(sequence) for sequence in range(SEQUENCES)]  # least recently used first
        self._is_full = False

    def unfinished(self) -> list[Generation]:
        return [*self.waiting, *(slot.generation for slot in self._slots if slot.generation)]

    def turn_to(self, generation: Generation, groups: Iterable["PromptGroup"]) -> None:
        """Takes on another system prompt, starting from as much of it as any group has read."""
        held = [(group, slot) for group in groups for slot in group._slots]
        group, source = max(held, key=lambda pair: pair[1].shared_with(generation))
        shared = source.shared_with(generation)
        self._cache.restart(0, group._cache.export(source.sequence) if shared else None)
        self._cache.forget(0, shared)
        self._slots = [_Slot(0, generation.tokens[:shared]), *map(_Slot, range(1, SEQUENCES))]
        self.prefix = generation.prefix

    def step(self) -> int:
        """Decodes one batch, and returns its number of tokens."""
        for generation in sorted(self.waiting, key=lambda generation: not generation.goes_on):
            if not self._can_admit(generation):
                break
            self.waiting.remove(generation)
            self._admit(generation)
        for slot in self._resting():
            slot.steps_rested += 1
            if slot.steps_rested > STEPS_OF_REST:
                self._keep_prefix_only(slot)
        entries: list[BatchToken] = []
        for slot in sorted(self._busy(), key=lambda slot: len(slot.unread())):
            unread = slot.unread()
            entries += [
                BatchToken(slot.sequence, len(slot.cached) + offset, token, sampled=offset == len(unread) - 1)
                for offset, token in enumerate(unread[: BATCH_TOKENS - len(entries)])
            ]
        if not self._cache.decode(entries):
            self._make_room()
            return 0
        slots = {slot.sequence: slot for slot in self._slots}
        for row, entry in enumerate(entries):
            slots[entry.sequence].cached.append(entry.token)
            if entry.sampled:
                self._extend(slots[entry.sequence], row)
        return len(entries)

    def close(self) -> None:
        self._cache.close()

    def _busy(self) -> list[_Slot]:
        return [slot for slot in self._slots if slot.generation]

    def _resting(self) -> list[_Slot]:
        return [slot for slot in self._slots if not slot.generation and len(slot.cached) > len(self.prefix)]

    def _can_admit(self, generation: Generation) -> bool:
        """Whether a generation may start: not while the system prompt is being read, or it would be read twice.

        A conversation under way does not wait behind new ones, or the cache would have to hold them all.
        """
        busy = self._busy()
        most = MOST_OF_SEVERAL_TURNS if generation.may_continue and not generation.goes_on else MOST_AT_ONCE
        return not self._is_full and len(busy) < most and all(len(s.cached) >= len(self.prefix) for s in busy)

    def _admit(self, generation: Generation) -> None:
        source = max(self._slots, key=lambda slot: slot.shared_with(generation))
        shared = source.shared_with(generation)
        continues_source = not source.generation and shared == len(source.cached)
        target = source if continues_source else next(slot for slot in self._slots if not slot.generation)
        if target is source:
            self._cache.forget(target.sequence, shared)
        else:
            self._cache.forget(target.sequence)
            self._cache.share(source.sequence, target.sequence, shared)
        target.cached = generation.tokens[:shared]
        target.generation = generation
        target.steps_rested = 0
        self._slots.remove(target)
        self._slots.append(target)

    def _extend(self, slot: _Slot, row: int) -> None:
        generation = slot.generation
        assert generation
        token = self._cache.sample(generation.sampler, row)
        if not self._engine.ends_reply(token):
            generation.tokens.append(token)
            generation.reply += self._engine.piece(token)
            generation.reply_tokens += 1
            enough = generation.enough and generation.enough(generation.reply.decode(errors="replace"))
            if not enough and generation.reply_tokens < generation.limit:
                return
        slot.generation = None
        if not generation.may_continue:
            self._keep_prefix_only(slot)
        self._is_full = False
        generation.done.set_result(None)

    def _make_room(self) -> None:
        """Drops the oldest conversation that is between turns, or else sends the newest generation back to wait."""
        slot = next(iter(self._resting()), self._busy()[-1])
        if slot.generation:
            if len(self._busy()) == 1:
                raise SkilltuneError("llama.cpp's cache cannot hold one conversation")
            self.waiting.appendleft(slot.generation)
            slot.generation = None
            self._is_full = True
        self._keep_prefix_only(slot)

    def _keep_prefix_only(self, slot: _Slot) -> None:
        self._cache.forget(slot.sequence, len(self.prefix))
        del slot.cached[len(self.prefix) :]
