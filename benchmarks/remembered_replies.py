"""Spares a model at temperature 0 from answering the same conversation twice."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from skilltune.models import NO_HINTS, Hints, Message, Model, ModelSettings, Reply
from skilltune.workspace import replace_files


class RememberingModel:
    """A model whose replies are kept in a folder, which gives every method the same start to beat.

    A remembered reply is still a rollout to every budget.
    """

    def __init__(self, folder: Path, model: Model, settings: ModelSettings) -> None:
        self._folder, self._model, self._settings = folder, model, settings
        folder.mkdir(parents=True, exist_ok=True)

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        if self._settings.temperature:
            return self._model.complete(messages, hints)
        asked = repr((self._settings, messages, hints.opening, hints.json_schema))
        file = self._folder / hashlib.sha256(asked.encode()).hexdigest()
        if not file.exists():
            replace_files(self._folder, {file.name: self._model.complete(messages, hints).model_dump_json().encode()})
        return Reply.model_validate_json(file.read_bytes())

    def close(self) -> None:
        self._model.close()
