"""What a hosted model's calls cost: at most, at least, and in the event."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from skilltune.models.base import Message, ModelSettings, Usage
from skilltune.models.litellm_adapter import cost_of, listed_price
from skilltune.models.tokens import count_tokens

# For the chat template and whatever the server puts before our prompt.
TOKENS_ADDED_TO_A_CALL = 256
TOKENS_ADDED_TO_A_MESSAGE = 16
USUAL_BYTES_A_TOKEN = 4.5
SHORT_REPLY_TOKENS = 50
CACHE_WRITE_SURCHARGE = 0.25  # Anthropic's


class Pricing:
    """The cost of one model's calls, by the config's `price` or else by litellm's list."""

    def __init__(self, settings: ModelSettings) -> None:
        self._name = settings.model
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
            (self._usage(most, reply_tokens, written=written) for written in (0, most)),
            key=lambda usage: usage.dollars or 0,
        )
        return self._usage(likely, min(reply_tokens, SHORT_REPLY_TOKENS), read=likely), dearest

    def bill(self, response: Any, messages: Sequence[Message], written: str) -> Usage:
        """What a call cost. Tokens that the response does not report are counted here, or they would be free."""
        reported = getattr(response, "usage", None)
        details = getattr(reported, "prompt_tokens_details", None)
        prompt, reply = _count(reported, "prompt_tokens"), _count(reported, "completion_tokens")
        is_whole = prompt and reply
        if prompt:  # some leave reasoning out of the reply's tokens, but not out of the total
            reply = max(reply, _count(reported, "total_tokens") - prompt)
        usage = self._usage(
            prompt or sum(count_tokens(message.content) for message in messages),
            reply or count_tokens(written),
            read=min(prompt, _count(details, "cached_tokens")),
            written=min(prompt, _count(details, "cache_creation_tokens")),
        )
        if is_whole and self.goes_by_list and usage.dollars:  # the reply may name a dearer tier or region
            dollars = max(usage.dollars, cost_of(response))
            return usage.model_copy(update={"dollars": dollars})
        return usage

    def _usage(self, prompt: int, reply: int, *, read: int = 0, written: int = 0) -> Usage:
        """Prices tokens. `read` and `written` are the prompt's that came from the provider's cache, or went into it."""
        return Usage(prompt_tokens=prompt, reply_tokens=reply, dollars=self._dollars(prompt, reply, read, written))

    def _dollars(self, prompt: int, reply: int, read: int, written: int) -> float | None:
        if price := self._stated:
            fresh = prompt - read + CACHE_WRITE_SURCHARGE * written
            cached = price.prompt if price.cached is None else price.cached
            return (fresh * price.prompt + read * cached + reply * price.reply) / 1e6
        return listed_price(self._name, prompt, reply, read, written) if self._is_listed else None

    @cached_property
    def _is_listed(self) -> bool:
        """Whether litellm knows the price. It searches its whole list each time that it fails to find one."""
        return listed_price(self._name, 1000, 1000, 0, 0) is not None


def _count(holder: object, name: str) -> int:
    count = getattr(holder, name, 0)
    return max(0, count) if isinstance(count, int) else 0
