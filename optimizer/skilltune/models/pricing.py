"""What a hosted model's calls cost: at most, at least, and in the event."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from skilltune.models.base import Message, ModelSettings, Usage
from skilltune.models.litellm_adapter.calls import cost_of
from skilltune.models.litellm_adapter.catalogue import listed_price
from skilltune.models.local import is_local
from skilltune.models.tokens import count_tokens

# For the chat template and whatever the server puts before our prompt.
TOKENS_ADDED_TO_A_CALL = 256
TOKENS_ADDED_TO_A_MESSAGE = 16
USUAL_BYTES_A_TOKEN = 4.5
SHORT_REPLY_TOKENS = 50
# In multiples of a prompt's price. Those who report writes to their cache, Anthropic and OpenAI, charge alike.
CACHE_WRITE = 1.25
LONG_CACHE_WRITES = {"ephemeral_1h_input_tokens": 2.0, "ephemeral_12h_input_tokens": 2.5}  # a program may ask for them


class Pricing:
    """The cost of one model's calls, by the config's `price` or else by litellm's list."""

    def __init__(self, settings: ModelSettings) -> None:
        self._name = settings.model.replace("/responses/", "/")  # which picks the API, at the same price
        self._stated = settings.price

    @property
    def goes_by_list(self) -> bool:
        return not self._stated and self._is_listed

    def bounds(self, messages: Sequence[Message], reply_tokens: int) -> tuple[Usage, Usage]:
        """The least and the most that a call can cost. No tokenizer makes more tokens than there are bytes."""
        size = sum(len(message.content.encode(errors="replace")) for message in messages)
        likely = round(size / USUAL_BYTES_A_TOKEN)
        most = size + TOKENS_ADDED_TO_A_CALL + TOKENS_ADDED_TO_A_MESSAGE * len(messages)
        dearest = max(
            (self.usage(most, reply_tokens, written=written) for written in (0, most)),
            key=lambda usage: usage.dollars or 0,
        )
        return self.usage(likely, min(reply_tokens, SHORT_REPLY_TOKENS), read=likely), dearest

    def bill(self, response: Any, messages: Sequence[Message], written: str) -> Usage:
        """What a call cost. Tokens that the response does not report are counted here, or they would be free."""
        reported = getattr(response, "usage", None)
        details = getattr(reported, "prompt_tokens_details", None)
        prompt, reply = _count(reported, "prompt_tokens"), _count(reported, "completion_tokens")
        is_whole = prompt and reply
        if prompt:  # some leave reasoning out of the reply's tokens, but not out of the total
            reply = max(reply, _count(reported, "total_tokens") - prompt)
        read = min(prompt, _count(details, "cached_tokens"))
        usage = self.usage(
            prompt or sum(count_tokens(message.content) for message in messages),
            reply or count_tokens(written),
            read=read,
            written=min(prompt - read, _count(details, "cache_creation_tokens")),
        )
        if not usage.dollars:
            return usage
        lifetimes = getattr(details, "cache_creation_token_details", None)
        extra = sum(_count(lifetimes, name) * (times - CACHE_WRITE) for name, times in LONG_CACHE_WRITES.items())
        dollars = usage.dollars + ((self._dollars(round(extra), 0, 0, 0) or 0) if extra else 0)
        if is_whole and self.goes_by_list:  # the reply may name a dearer tier or region
            dollars = max(dollars, cost_of(response))
        return usage.model_copy(update={"dollars": dollars})

    def usage(self, prompt: int, reply: int, *, read: int = 0, written: int = 0) -> Usage:
        """Prices tokens. `read` and `written` are the prompt's that came from the provider's cache, or went into it."""
        dollars = self._dollars(prompt, reply, read, written)
        return Usage(prompt_tokens=prompt, reply_tokens=reply, cached_tokens=read, dollars=dollars)

    @cached_property
    def listed_cache_share(self) -> float:
        """What a cached token costs beside a fresh one, by litellm's list. It is 1 where the list does not say."""
        if not self._is_listed:
            return 1.0
        fresh, cached = (listed_price(self._name, 1000, 0, read, 0) for read in (0, 1000))
        return cached / fresh if fresh and cached else 1.0

    def _dollars(self, prompt: int, reply: int, read: int, written: int) -> float | None:
        if price := self._stated:
            reading = price.prompt * self.listed_cache_share if price.cached is None else price.cached
            writing = price.prompt * CACHE_WRITE if price.cache_write is None else price.cache_write
            fresh = prompt - read - written
            return (fresh * price.prompt + read * reading + written * writing + reply * price.reply) / 1e6
        return listed_price(self._name, prompt, reply, read, written) if self._is_listed else None

    @cached_property
    def _is_listed(self) -> bool:
        """Whether litellm knows the price. It searches its whole list each time that it fails to find one."""
        return listed_price(self._name, 1000, 1000, 0, 0) is not None


def price_note(settings: ModelSettings) -> str | None:
    """What the user should know if their price for a hosted model leaves out what a cached token costs."""
    price = settings.price
    if not price or price.cached is not None or not price.prompt or is_local(settings.model):
        return None
    share = Pricing(settings).listed_cache_share
    counted = (
        f"at {share:.0%} of `prompt`, as in litellm's list"
        if share < 1
        else "in full, which may be ten times what they cost"
    )
    return f"The price of {settings.model} has no `cached`, so tokens from the provider's cache are counted {counted}."


def _count(holder: object, name: str) -> int:
    count = getattr(holder, name, 0)
    return max(0, count) if isinstance(count, int) else 0
