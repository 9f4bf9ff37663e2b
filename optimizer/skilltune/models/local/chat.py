"""A GGUF file as a chat model."""

import json
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from llama_cpp.llama_chat_format import Jinja2ChatFormatter
from llama_cpp.llama_grammar import json_schema_to_gbnf

from skilltune.errors import InputError, SkilltuneError
from skilltune.models.base import (
    NO_HINTS,
    ContextOverflowError,
    Hints,
    Message,
    ModelSettings,
    PreparedCall,
    Reply,
    Usage,
)
from skilltune.models.local.batcher import Batcher
from skilltune.models.local.engine import Engine
from skilltune.models.local.prompt_group import Generation, shared_length

# Small models fall into loops, which only this limit ends.
DEFAULT_REPLY_TOKENS = 512
_loaded: dict[Path, tuple[Engine, Batcher]] = {}
_users: Counter[Path] = Counter()
_lock = threading.Lock()


class LocalModel:
    """A chat model that llama.cpp runs in this process."""

    def __init__(self, path: Path, settings: ModelSettings) -> None:
        self._settings = settings
        self._open = ExitStack()
        self._engine, self.batcher = self._open.enter_context(loaded(path))
        template = self._engine.chat_template()
        if not template:
            self.close()
            raise InputError("this model has no chat template; use an instruction-tuned one", file=path)
        first, last = self._engine.boundary_texts()
        self._format = Jinja2ChatFormatter(template, bos_token=first, eos_token=last)

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        prompt = self._tokenize(messages, hints.opening)
        room = self._engine.context_tokens - len(prompt)
        if room <= 0:
            raise ContextOverflowError(
                f"{len(prompt)} tokens do not fit the local model's {self._engine.context_tokens}"
            )
        schema = hints.json_schema
        grammar = json_schema_to_gbnf(json.dumps(schema), list(schema.get("properties", ()))) if schema else None
        generation = Generation(
            tokens=list(prompt),
            prefix=self._prefix(messages[0], prompt),
            goes_on=any(message.role == "assistant" for message in messages),
            may_continue=hints.may_continue,
            limit=min(room, self._settings.max_reply_tokens or DEFAULT_REPLY_TOKENS),
            sampler=self._engine.new_sampler(self._settings.temperature or 0.0, grammar),
            enough=hints.enough,
            reply=hints.opening.encode(),
        )
        # An interrupted wait leaves the sampler in use, so it is freed only after a whole reply.
        self.batcher.generate(generation)
        self._engine.free_sampler(generation.sampler)
        return Reply(
            text=generation.reply.decode(errors="replace"),
            usage=Usage(prompt_tokens=len(prompt), reply_tokens=generation.reply_tokens),
        )

    def prepare(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> PreparedCall:
        prompt, limit = len(self._tokenize(messages, hints.opening)), self._settings.max_reply_tokens
        least, most = (Usage(prompt_tokens=prompt, reply_tokens=n) for n in (1, limit or DEFAULT_REPLY_TOKENS))
        return PreparedCall(least, most, partial(self.complete, messages))

    def close(self) -> None:
        self._open.close()

    def _tokenize(self, messages: Sequence[Message], opening: str = "") -> list[int]:
        chat: Any = [message.model_dump() for message in messages]
        try:
            return self._engine.tokenize(self._format(messages=chat).prompt + opening)
        except (TemplateError, ValueError) as error:
            raise SkilltuneError(f"{self._settings.model}: its chat template refuses our prompt: {error}") from None

    def _prefix(self, first: Message, prompt: list[int]) -> tuple[int, ...]:
        """The part of the prompt that is the same whatever the user says."""
        if first.role != "system":
            return ()
        others = [self._tokenize([first, Message(role="user", content=text)]) for text in "a1"]
        return tuple(prompt[: shared_length(prompt, *others)])


@contextmanager
def loaded(path: Path) -> Iterator[tuple[Engine, Batcher]]:
    """Loads a file's weights once, however many sections of the config name them.

    The batcher is shared too, since two would fight for the same cores.
    """
    file = path.resolve()
    with _lock:
        if file not in _loaded:
            engine = Engine(path)
            _loaded[file] = engine, Batcher(engine)
        _users[file] += 1
    try:
        yield _loaded[file]
    finally:
        with _lock:
            _users[file] -= 1
            if not _users[file]:
                engine, batcher = _loaded.pop(file)
                batcher.close()
                engine.close()
