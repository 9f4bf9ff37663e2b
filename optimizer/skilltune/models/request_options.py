"""The form of request that a model accepts, which is learnt from its refusals."""

import re
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Literal, NamedTuple, Self

from skilltune.frozen import Frozen
from skilltune.models.base import CallSettings, Hints, Message
from skilltune.models.caching import Marks, mark_prefixes, refuses_marks

_NO_SYSTEM_ROLE = re.compile(
    r"(system|developer)\W+(role|message|prompt|instruction)|role\b.{0,60}\bsystem|roles must alternate", re.I
)
_NO_EFFORT = re.compile(
    r"effort|(thinking|reasoning)\W.{0,40}(not |un)support|not support.{0,20}(thinking|reasoning)", re.I
)
_TOO_LONG = re.compile(r"max\w*_tokens|maxOutputTokens|maximum tokens")
_SYSTEM_FIRST = re.compile(r"system.{0,40}(beginning|first|start)|role .system. after", re.I)


class Adjustment(NamedTuple):
    """A change to the options that a model's refusal calls for, and what the user is told of it."""

    change: dict[str, Any]
    notice: str


class RequestOptions(Frozen):
    """The options that a model is known to accept, and the request that they make of a conversation."""

    temperature: float | None
    effort: str | None = None
    reply_tokens: int
    reply_range: tuple[int, int]  # within which that limit may move
    cache_marks: Marks | None
    limit_name: Literal["max_tokens", "max_completion_tokens"] | None = "max_tokens"  # None sends no limit
    has_system_role: bool = True
    has_late_system_role: bool = True

    @property
    def settings(self) -> CallSettings:
        limit = self.reply_tokens if self.limit_name else None
        return CallSettings(reply_tokens=limit, effort=self.effort, temperature=self.temperature)

    def for_passing(self, *, is_limited: bool) -> Self:
        """For a program's own request, whose form is not ours to adjust. Only its settings are."""
        settled = {"cache_marks": None, "has_system_role": False, "has_late_system_role": False}
        return self.model_copy(update=settled | {"limit_name": "max_completion_tokens" if is_limited else None})

    def request(self, messages: Sequence[Message], hints: Hints) -> dict[str, Any]:
        chat = [deepcopy(message.native or message.model_dump()) for message in messages]  # litellm alters them
        if not self.has_late_system_role:
            chat[1:] = [each | {"role": "user"} if each["role"] == "system" else each for each in chat[1:]]
        if not self.has_system_role:
            chat = _as_the_users(chat)
        caching = mark_prefixes(chat, self.cache_marks, may_continue=hints.may_continue) if self.cache_marks else {}
        tools = {"tools": deepcopy(list(hints.tools)), "tool_choice": hints.tool_choice} if hints.tools else {}
        limit: dict[str, int] = {self.limit_name: self.reply_tokens} if self.limit_name else {}
        return {"messages": chat, "temperature": self.temperature, **limit, **tools, **caching}

    def after_refusal(self, complaint: str) -> Adjustment | None:
        if self.temperature is not None and "temperature" in complaint.lower():
            return Adjustment({"temperature": None}, "it rejects this temperature, so its own default is used")
        if self.effort and _NO_EFFORT.search(complaint) and "/responses" not in complaint:
            return Adjustment({"effort": None}, "it rejects this reasoning effort, so its own default is used")
        if self.reply_tokens > (first := self.reply_range[0]) and _TOO_LONG.search(complaint):
            lower = max(first, self.reply_tokens // 2)
            change = {"reply_tokens": lower, "reply_range": (first, lower)}
            return Adjustment(change, f"it refuses a longer reply than {lower:,} tokens")
        if self.limit_name == "max_tokens" and "max_completion_tokens" in complaint:
            return Adjustment({"limit_name": "max_completion_tokens"}, "it takes its limit as max_completion_tokens")
        if self.cache_marks and refuses_marks(complaint):
            return Adjustment({"cache_marks": None}, f"it rejects {self.cache_marks}, so prompts go unmarked")
        if self.has_late_system_role and _SYSTEM_FIRST.search(complaint):
            return Adjustment({"has_late_system_role": False}, "it takes a system message only at the start")
        if self.has_system_role and _NO_SYSTEM_ROLE.search(complaint):
            return Adjustment(
                {"has_system_role": False}, "it has no system role, so the user's message holds the skill"
            )
        return None

    def after_reasoning_to_the_limit(self) -> Adjustment | None:
        higher = min(2 * self.reply_tokens, self.reply_range[1])
        if higher <= self.reply_tokens or not self.limit_name:
            return None
        return Adjustment(
            {"reply_tokens": higher}, f"its reasoning used up the reply, which may now be {higher:,} tokens"
        )


def _as_the_users(chat: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Makes system messages the user's, and joins neighbours, since such models insist that roles alternate."""
    merged: list[dict[str, Any]] = []
    for message in chat:
        role = "user" if message["role"] == "system" else message["role"]
        if merged and merged[-1]["role"] == role != "tool" and "tool_calls" not in message:
            merged[-1]["content"] += f"\n\n{message['content']}"
        else:
            merged.append(message | {"role": role})
    return merged
