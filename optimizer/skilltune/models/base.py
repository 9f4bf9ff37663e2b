"""What every model takes and gives."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from typing import Annotated, Any, Literal, NamedTuple, Protocol, runtime_checkable
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, InstanceOf, PlainSerializer

from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.frozen import Frozen
from skilltune.models.secrets import without_credentials


def _is_web_address(address: str) -> str:
    if not address.startswith(("http://", "https://")):
        raise ValueError("should begin with http:// or https://")
    try:
        parts = urlsplit(address)
        is_whole = parts.hostname and parts.port != 0
    except ValueError:  # its message quotes the address, which may hold a password
        is_whole = False
    if not is_whole:
        raise ValueError("has no host, or a wrong port; in a password, write / as %2F, ? as %3F and # as %23")
    return address


# Whatever is stored or printed goes through JSON.
Address = Annotated[str, AfterValidator(_is_web_address), PlainSerializer(without_credentials, when_used="json")]

ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
_Rate = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]


class Price(Frozen):
    """Dollars for a million tokens."""

    prompt: _Rate
    reply: _Rate
    cached: _Rate | None = None  # of a prompt, read from the provider's cache
    cache_write: _Rate | None = None


class ModelSettings(Frozen):
    """Which model to call, where, and with what settings."""

    model: str = Field(min_length=1)
    api_base: Address | None = None
    # Left unset, a hosted model uses its provider's default: some reasoning models reject any other.
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_reply_tokens: int | None = Field(default=None, gt=0)
    context_tokens: int | None = Field(default=None, gt=0)  # only Ollama lets a request choose it
    reasoning_effort: ReasoningEffort | None = None
    price: Price | None = None


class CallSettings(Frozen):
    """The settings in one request. None is a setting that it leaves to the provider."""

    reply_tokens: int | None = Field(default=None, gt=0)
    effort: str | None = Field(default=None, pattern=r"^[a-z]{1,12}$")
    temperature: float | None = Field(default=None, allow_inf_nan=False)


class Sent(CallSettings):
    """How a hosted model was really called, which may not be as the config or an agent program asked."""

    api: str
    route: Literal["direct", "translated", "passed through"] = "direct"  # the last two are for a program's request
    thinking_budget: int | None = None  # in tokens; older models take one in place of an effort
    changed: tuple[str, ...] = ()  # the fields in which one that was passed through differed from the program's

    @property
    def in_words(self) -> str:
        limit = self.reply_tokens and f"{self.reply_tokens:,}"
        thinking = {"effort": self.effort} if self.effort or self.thinking_budget is None else {}
        if self.thinking_budget is not None:  # Gemini takes -1 for as much as the model likes
            thinking["thinking budget"] = "dynamic" if self.thinking_budget < 0 else f"{self.thinking_budget:,}"
        settings = {**thinking, "reply limit": limit, "temperature": self.temperature}
        listed = ", ".join(f"{name} {'unset' if value is None else value}" for name, value in settings.items())
        return f"{self.api} API, {self.route}; {listed}"


class Message(Frozen):
    """One turn of a conversation."""

    role: Literal["system", "user", "assistant"]
    content: str
    # A call of a tool, or its result, in the form of chat completions. A hosted model gets it in place of the text.
    native: dict[str, Any] | None = Field(default=None, exclude=True, repr=False)


class Usage(Frozen):
    """Tokens and their price. `dollars` is None where the price is unknown, which is not the same as free."""

    prompt_tokens: int = 0
    reply_tokens: int = 0
    dollars: float | None = 0.0
    cached_tokens: int = Field(default=0, exclude=True)  # of the prompt's, read from the provider's cache
    # Seconds lost to the provider's faults and to limits. It is summed here so that a rollout's time can leave it out.
    waited: float = Field(default=0.0, exclude=True)

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.reply_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            reply_tokens=self.reply_tokens + other.reply_tokens,
            dollars=None if self.dollars is None or other.dollars is None else self.dollars + other.dollars,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            waited=self.waited + other.waited,
        )


class Reply(Frozen):
    """What a model answered, and what that cost."""

    text: str
    usage: Usage
    cut_short: bool = False  # by a hosted model's limit on a reply
    native: dict[str, Any] | None = None  # as in `Message`, if it calls tools
    sent: Sent | None = None  # by a hosted model


class Provider(NamedTuple):
    """A hosted model's provider, and what the config says of how to reach it."""

    name: str  # as litellm has it
    model: str  # without that name
    address: str | None  # without the credentials and the query
    key: str | None  # where litellm finds one
    headers: Mapping[str, str]
    query: str
    secrets: Collection[str]  # what its replies could quote


class OriginalRequest(ABC):
    """An agent program's own request, which is sent in place of the messages if the provider speaks its API."""

    api: str
    received: int  # characters of the latest try's reply
    has_begun: bool  # the program has had some of a reply

    @abstractmethod
    def reaches(self, provider: Provider) -> bool: ...

    @abstractmethod
    def as_billed(self) -> str:
        """A text with at least as many bytes as the request has tokens."""

    @abstractmethod
    def send(
        self, provider: Provider, settings: CallSettings, seconds: float, called_off: Callable[[], bool]
    ) -> tuple[dict[str, Any], Sent]:
        """Makes one try, and gives the reply as a chat completion. Raises as a call through litellm does."""


class BrokenStreamError(InfrastructureError):
    """A program has had part of a reply that then failed, so only the program can ask again."""


class ConversationMark(ExitStack):
    """Marks calls as one conversation, which ends with the `with` block. A call without a mark is a whole one.

    The hand-off gives each conversation to one worker, so within it the messages may only grow.
    """


class Hints(Frozen):
    """The form that a reply should take. Only local models need the first two, and only hosted ones take tools."""

    opening: str = ""  # the reply begins with this
    json_schema: dict[str, Any] | None = None
    enough: Callable[[str], bool] | None = None  # the caller will read no further than this text
    is_wanted: Callable[[], bool] | None = None  # asked before each try, since the caller may be gone by then
    may_continue: bool = False  # the conversation is worth keeping cached
    conversation: InstanceOf[ConversationMark] | None = Field(default=None, exclude=True)
    tools: tuple[dict[str, Any], ...] = ()  # functions, in the form of chat completions
    tool_choice: str | dict[str, Any] | None = None
    asked: CallSettings | None = None  # by an agent program; the config's settings come first
    allowance: tuple[float, float] = (math.inf, math.inf)  # the most tokens and dollars that it may ask a reply to cost
    original: InstanceOf[OriginalRequest] | None = Field(default=None, exclude=True)


NO_HINTS = Hints()


class ContextOverflowError(SkilltuneError):
    """The conversation does not fit the model's context."""

    waited = 0.0  # as in `Usage`


class Model(Protocol):
    """A chat model that several threads may call at once."""

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        """Answer the conversation.

        Raises `ContextOverflowError`, `InfrastructureError` for a fault that may pass, and `SkilltuneError`
        for one that will not.
        """

    def close(self) -> None: ...


class PreparedCall(NamedTuple):
    """One try at a call, not yet sent, with bounds on its cost."""

    least: Usage  # about: a cached prompt and a short reply
    most: Usage
    send: Callable[[Hints], Reply]


@runtime_checkable
class CostBounded(Protocol):
    """A model that can bound the cost of a call beforehand, which limits on tokens and dollars need."""

    def prepare(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> PreparedCall: ...
