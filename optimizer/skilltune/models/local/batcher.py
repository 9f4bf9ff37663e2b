"""Decodes the replies of several callers together, reading only the part of a prompt that is not cached."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Any

from skilltune.errors import SkilltuneError
from skilltune.models.local.engine import BATCH_TOKENS, SEQUENCES, Engine, Entry

# The other sequences keep finished conversations, whose skills and earlier turns later prompts start with.
MOST_AT_ONCE = SEQUENCES // 2


@dataclass(eq=False)
class Generation:
    tokens: list[int]
    limit: int
    sampler: Any
    enough: Callable[[str], bool] | None
    reply: bytes = b""
    reply_tokens: int = 0
    done: Future[None] = field(default_factory=Future)


@dataclass(eq=False)
class _Slot:
    sequence: int
    cached: list[int] = field(default_factory=list)
    generation: Generation | None = None

    def unread(self) -> list[int]:
        return self.generation.tokens[len(self.cached) :] if self.generation else []


class Batcher:
    def __init__(self, engine: Engine) -> None:
        self.tokens_decoded = 0
        self._engine = engine
        self._slots = [_Slot(sequence) for sequence in range(SEQUENCES)]  # least recently used first
        self._waiting: deque[Generation] = deque()
        self._cache_is_full = False
        self._stopped: Exception | None = None
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._serve, name="llama", daemon=True)
        self._thread.start()

    def generate(self, generation: Generation) -> None:
        """Blocks until the reply is whole."""
        with self._changed:
            if self._stopped:
                raise self._stopped
            self._waiting.append(generation)
            self._changed.notify()
        generation.done.result()

    def close(self) -> None:
        with self._changed:
            self._stopped = self._stopped or SkilltuneError("the local model was closed")
            self._changed.notify()
        self._thread.join()

    def _serve(self) -> None:
        try:
            while self._wait_for_work():
                self._admit()
                self._step()
        except Exception as error:  # handed to the callers below, who would otherwise wait for ever
            self._stopped = error
        with self._changed:
            for generation in [*self._waiting, *(slot.generation for slot in self._busy())]:
                assert generation
                generation.done.set_exception(self._stopped)

    def _wait_for_work(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self._waiting or self._busy())
            return not self._stopped

    def _busy(self) -> list[_Slot]:
        return [slot for slot in self._slots if slot.generation]

    def _admit(self) -> None:
        """Starts one generation, once no prompt is being read: the next one probably shares its skill."""
        busy = self._busy()
        if not self._waiting or self._cache_is_full or len(busy) >= MOST_AT_ONCE:
            return
        if any(len(slot.unread()) > 1 for slot in busy):
            return
        generation = self._waiting.popleft()
        # The last token is always decoded again, since the reply is sampled from its output.
        shared = {slot: len(commonprefix([slot.cached, generation.tokens[:-1]])) for slot in self._slots}
        source = max(shared, key=shared.__getitem__)
        continues_source = not source.generation and shared[source] == len(source.cached)
        target = source if continues_source else next(slot for slot in self._slots if not slot.generation)
        if target is source:
            self._engine.forget(target.sequence, shared[source])
        else:
            self._engine.forget(target.sequence)
            self._engine.share(source.sequence, target.sequence, shared[source])
        target.cached = generation.tokens[: shared[source]]
        target.generation = generation
        self._slots.remove(target)
        self._slots.append(target)

    def _step(self) -> None:
        entries: list[Entry] = []
        for slot in sorted(self._busy(), key=lambda slot: len(slot.unread())):
            unread = slot.unread()
            entries += [
                Entry(slot.sequence, len(slot.cached) + offset, token, sampled=offset == len(unread) - 1)
                for offset, token in enumerate(unread[: BATCH_TOKENS - len(entries)])
            ]
        if not self._engine.decode(entries):
            self._make_room()
            return
        self.tokens_decoded += len(entries)
        slots = {slot.sequence: slot for slot in self._slots}
        for row, entry in enumerate(entries):
            slots[entry.sequence].cached.append(entry.token)
            if entry.sampled:
                self._extend(slots[entry.sequence], row)

    def _extend(self, slot: _Slot, row: int) -> None:
        generation = slot.generation
        assert generation
        token = self._engine.sample(generation.sampler, row)
        if not self._engine.ends_reply(token):
            generation.tokens.append(token)
            generation.reply += self._engine.piece(token)
            generation.reply_tokens += 1
            enough = generation.enough and generation.enough(generation.reply.decode(errors="replace"))
            if not enough and generation.reply_tokens < generation.limit:
                return
        slot.generation = None
        self._cache_is_full = False
        generation.done.set_result(None)

    def _make_room(self) -> None:
        """Drops the oldest finished conversation, or else sends the newest generation back to wait."""
        finished = [slot for slot in self._slots if slot.cached and not slot.generation]
        slot = finished[0] if finished else self._busy()[-1]
        if slot.generation:
            if len(self._busy()) == 1:
                raise SkilltuneError("llama.cpp's cache cannot hold one conversation")
            self._waiting.appendleft(slot.generation)
            self._cache_is_full = True
        self._engine.forget(slot.sequence)
        slot.cached, slot.generation = [], None
