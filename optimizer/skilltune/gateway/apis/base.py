"""What the gateway must know of an API, to translate a request or to pass it through."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from skilltune.models.base import CallSettings, Provider
from skilltune.models.litellm_adapter.library import Json
from skilltune.models.litellm_adapter.translation import Translation

_NAMES_A_PLACE = re.compile(r"(url|uri|file_?id|file_data)$", re.IGNORECASE)
# By a word of an error's type or code: the status that it has outside a stream.
_STATUSES = {"overloaded": 529, "slow_down": 503, "rate_limit": 429, "quota": 429, "invalid": 400, "context": 400}


class Endpoint(NamedTuple):
    """Where a provider serves an API, and the headers that carry the key."""

    url: str
    headers: Mapping[str, str]


class StreamError(Exception):
    """A provider reported a failure inside a stream."""

    def __init__(self, error: Json) -> None:
        super().__init__(error)
        self.body = {"type": "error", "error": error}
        kind = f"{error.get('type')} {error.get('code')}"
        stated = error["code"] if isinstance(error.get("code"), int) else 500
        self.status: int = next((status for word, status in _STATUSES.items() if word in kind), stated)


class Api(ABC):
    """One API. What it passes on is listed, since a field that we do not know may send the provider to the web."""

    name: ClassVar[str]
    path: ClassVar[str]  # a regular expression
    fields: ClassVar[Collection[str]]  # of a body
    headers: ClassVar[str]  # a regular expression for their names, in lower case
    setting_paths: ClassVar[Mapping[str, str]]  # by each field of `CallSettings`: its keys in a body, with dots
    thinking_budget_path: ClassVar[str] = "reasoning.max_tokens"  # as OpenRouter has it in both of OpenAI's APIs

    @abstractmethod
    def translate(self, body: Json, path: str) -> Translation:
        """The request in the form of chat completions. The transcript reads it too."""

    @abstractmethod
    def endpoint(self, provider: Provider, path: str) -> Endpoint | None:
        """Where to pass a request through to, or None if the provider does not speak this API."""

    @abstractmethod
    def confined(self, body: Json) -> Json:
        """The body without the tools that a provider runs, and the parts that it would fetch."""

    @abstractmethod
    def piece(self, event: Json) -> str:
        """The text, reasoning or arguments that an event of a stream adds."""

    @abstractmethod
    def ends_streaming(self, event: Json) -> bool:
        """Whether the event begins a tool call or ends the reply. A program acts on those, so they are held back."""

    @abstractmethod
    def assembled(self, events: Sequence[Json]) -> Json:
        """The reply that a stream spells. Raises `StreamError`, or `ValueError` if it is unfinished."""

    @abstractmethod
    def completion(self, reply: Json) -> Json:
        """A reply as a chat completion, for the meter and the transcript."""

    def is_streamed(self, body: Json, path: str) -> bool:
        return bool(body.get("stream"))

    def is_wanted(self, event: Json, body: Json) -> bool:
        """Whether the program that sent this body expects the event."""
        return True

    def asked(self, body: Json) -> CallSettings:
        return CallSettings(**{name: _at(body, path) for name, path in self.setting_paths.items()})

    def thinking_budget(self, body: Json) -> int | None:
        budget = _at(body, self.thinking_budget_path)
        return budget if isinstance(budget, int) else None

    def addressed(self, body: Json, provider: Provider, changes: Mapping[str, Any]) -> Json:
        """The body for the provider's model, with these fields of `CallSettings` changed. None removes one."""
        for name, value in changes.items():
            body = with_value(body, self.setting_paths[name], value)
        return body | {"model": provider.model}


def with_value(body: Json, path: str, value: object) -> Json:
    key, _, rest = path.partition(".")
    value = with_value(body.get(key) or {}, rest, value) or None if rest else value
    return {name: each for name, each in body.items() if name != key} if value is None else body | {key: value}


def inline_only(holder: Json, key: str, kinds: Collection[str], text_kind: str = "text") -> Json:
    """The holder of some content, with a note in place of each part that is of another kind or names a place."""
    if not isinstance(parts := holder.get(key), list | dict):
        return holder

    def kept(part: Json) -> Json:
        part = inline_only(part, "content", kinds, text_kind)
        # A call's input is for the program, and may name what it likes.
        if part.get("type") in kinds and not names_a_place(part | {"input": None}):
            return part
        return {"type": text_kind, "text": f"[{part.get('type')} left out]"}

    return holder | {key: [kept(part) for part in parts] if isinstance(parts, list) else kept(parts)}


def names_a_place(value: object, key: str = "") -> bool:
    """Whether there is an address or a file's id anywhere in it."""
    if isinstance(value, dict):
        return any(names_a_place(each, name) for name, each in value.items())
    if isinstance(value, list):
        return any(names_a_place(each, key) for each in value)
    return isinstance(value, str) and bool(_NAMES_A_PLACE.search(key)) and not value.startswith("data:")


def as_completion(reply: Json, text: str, calls: Sequence[tuple[str, str, str]], ending: str, usage: Json) -> Json:
    """A chat completion. Each call is its id, its tool's name and its arguments."""
    made = [
        {"id": id_, "type": "function", "function": {"name": name, "arguments": given}} for id_, name, given in calls
    ]
    message = {"role": "assistant", "content": text, "tool_calls": made or None}
    return {"model": reply.get("model"), "choices": [{"message": message, "finish_reason": ending}], "usage": usage}


def _at(body: Json, path: str) -> Any:
    key, _, rest = path.partition(".")
    return _at(body.get(key) or {}, rest) if rest else body.get(key)
