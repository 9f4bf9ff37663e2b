"""A GGUF file as a chat model."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from llama_cpp.llama_chat_format import Jinja2ChatFormatter
from llama_cpp.llama_grammar import json_schema_to_gbnf

from skilltune.errors import InputError
from skilltune.models.base import ContextOverflowError, Message, ModelSettings, Reply, Usage
from skilltune.models.local.batcher import Batcher, Generation
from skilltune.models.local.engine import Engine


class LocalModel:
    def __init__(self, path: Path, settings: ModelSettings) -> None:
        self._settings = settings
        self._engine = Engine(path)
        template = self._engine.chat_template()
        if not template:
            self._engine.close()
            raise InputError("this model has no chat template; use an instruction-tuned one", file=path)
        first, last = self._engine.boundary_texts()
        self._format = Jinja2ChatFormatter(template, bos_token=first, eos_token=last)
        self.batcher = Batcher(self._engine)

    def complete(
        self,
        messages: Sequence[Message],
        *,
        schema: dict[str, Any] | None = None,
        enough: Callable[[str], bool] | None = None,
    ) -> Reply:
        chat: Any = [message.model_dump() for message in messages]
        prompt = self._engine.tokenize(self._format(messages=chat).prompt)
        room = self._engine.context_tokens - len(prompt)
        if room <= 0:
            raise ContextOverflowError(
                f"{len(prompt)} tokens do not fit the local model's {self._engine.context_tokens}"
            )
        grammar = json_schema_to_gbnf(json.dumps(schema), list(schema.get("properties", ()))) if schema else None
        generation = Generation(
            tokens=list(prompt),
            limit=min(room, self._settings.max_reply_tokens),
            sampler=self._engine.new_sampler(self._settings.temperature or 0.0, grammar),
            enough=enough,
        )
        # An interrupted wait leaves the sampler in use, so it is freed only after a whole reply.
        self.batcher.generate(generation)
        self._engine.free_sampler(generation.sampler)
        return Reply(
            text=generation.reply.decode(errors="replace"),
            usage=Usage(prompt_tokens=len(prompt), reply_tokens=generation.reply_tokens),
        )

    def close(self) -> None:
        self.batcher.close()
        self._engine.close()
