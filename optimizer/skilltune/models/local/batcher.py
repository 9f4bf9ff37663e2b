"""One thread that serves every caller of a local model."""

import threading
from collections import deque

from skilltune.errors import SkilltuneError
from skilltune.models.local.engine import BATCH_TOKENS, Engine
from skilltune.models.local.prompt_group import Generation, PromptGroup

MOST_SKILLS = 2  # paired rollouts alternate between two


class Batcher:
    """Takes generations from any thread, and decodes them in batches, grouped by their system prompt."""

    def __init__(self, engine: Engine) -> None:
        self.tokens_decoded = 0
        self._engine = engine
        self._groups: list[PromptGroup] = []  # least recently used first
        self._arrivals: deque[Generation] = deque()
        self._stopped: Exception | None = None
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._serve, name="llama", daemon=True)
        self._thread.start()

    def generate(self, generation: Generation) -> None:
        """Blocks until the reply is whole."""
        with self._changed:
            if self._stopped:
                raise self._stopped
            self._arrivals.append(generation)
            self._changed.notify()
        generation.done.result()

    def close(self) -> None:
        with self._changed:
            self._stopped = self._stopped or SkilltuneError("the local model was closed")
            self._changed.notify()
        self._thread.join()
        for group in self._groups:
            group.close()

    def _serve(self) -> None:
        try:
            while self._wait_for_work():
                while self._arrivals and (group := self._group_for(self._arrivals[0])):
                    group.waiting.append(self._arrivals.popleft())
                # The fuller group goes first: a step costs less a token the more conversations it holds.
                self.tokens_decoded += max(self._groups, key=lambda group: len(group.unfinished())).step()
        except Exception as error:  # handed to the callers below, who would otherwise wait for ever
            self._stopped = error
        with self._changed:
            for generation in self._unfinished():
                generation.done.set_exception(self._stopped)

    def _wait_for_work(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self._unfinished())
            return not self._stopped

    def _unfinished(self) -> list[Generation]:
        return [*self._arrivals, *(generation for group in self._groups for generation in group.unfinished())]

    def _group_for(self, generation: Generation) -> PromptGroup | None:
        """The group that takes a generation. None while every group is busy with another system prompt."""
        group = next((group for group in self._groups if group.prefix == generation.prefix), None)
        if group is None:
            group = next((group for group in self._open_to(generation) if not group.unfinished()), None)
            if group is None:
                return None
            group.turn_to(generation, self._groups)
        self._groups.remove(group)
        self._groups.append(group)
        return group

    def _open_to(self, generation: Generation) -> list[PromptGroup]:
        """The groups that may be reused. A short prompt, as a judge's, is soon read again, and pushes out no skill."""
        long = [group for group in self._groups if len(group.prefix) > BATCH_TOKENS]
        if len(generation.prefix) > BATCH_TOKENS and len(long) == MOST_SKILLS:
            return long
        short = [group for group in self._groups if group not in long]
        # A prompt with no system part, such as a first "are you there", is not worth a group of its own.
        if not short or (len(self._groups) < MOST_SKILLS and all(group.prefix for group in self._groups)):
            short.insert(0, PromptGroup(self._engine))
            self._groups.insert(0, short[0])
        return short
