"""What every model takes and gives."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Protocol

from pydantic import AfterValidator, Field

from skilltune.errors import SkilltuneError
from skilltune.frozen import Frozen


def _is_web_address(address: str) -> str:
    if not address.startswith(("http://", "https://")):
        raise ValueError("should begin with http:// or https://")
    return address


Address = Annotated[str, AfterValidator(_is_web_address)]


class ModelSettings(Frozen):
    model: str = Field(min_length=1)
    api_base: Address | None = None
    # Left unset, a hosted model uses its provider's default: some reasoning models reject any other.
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_reply_tokens: int | None = Field(default=None, gt=0)


class Message(Frozen):
    role: Literal["system", "user", "assistant"]
    content: str


class Usage(Frozen):
    """Tokens and their price. `dollars` is None where the price is unknown, which is not the same as free."""

    prompt_tokens: int = 0
    reply_tokens: int = 0
    dollars: float | None = 0.0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.reply_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            reply_tokens=self.reply_tokens + other.reply_tokens,
            dollars=None if self.dollars is None or other.dollars is None else self.dollars + other.dollars,
        )


class Reply(Frozen):
    text: str
    usage: Usage


class Hints(Frozen):
    """The form that a reply should take. Small local models need the help, and hosted ones ignore it."""

    opening: str = ""  # the reply begins with this
    json_schema: dict[str, Any] | None = None
    enough: Callable[[str], bool] | None = None  # the caller will read no further than this text
    may_continue: bool = False  # the conversation is worth keeping cached


NO_HINTS = Hints()


class ContextOverflowError(SkilltuneError):
    """The conversation does not fit the model's context."""


class Model(Protocol):
    """A chat model that several threads may call at once."""

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        """Answer the conversation.

        Raises `ContextOverflowError`, `InfrastructureError` for a fault that may pass, and `SkilltuneError`
        for one that will not.
        """

    def close(self) -> None: ...
