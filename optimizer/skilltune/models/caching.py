"""Marks the part of a prompt that later calls share, for the providers that cache only what is marked.

Gemini, OpenAI's models before GPT-5.6 and servers such as vLLM find a shared prefix themselves, and get no marks.
"""

import hashlib
import json
import re
from itertools import takewhile
from typing import Any, Literal

Marks = Literal["cache_control", "prompt_cache_breakpoint"]  # Anthropic's field, and OpenAI's
Chat = list[dict[str, Any]]

FIRST_WITH_BREAKPOINTS = (5, 6)  # earlier GPT models refuse the field
_TAKE_BREAKPOINTS = ("openai", "azure", "azure_ai", "openrouter", "litellm_proxy")
_GPT_VERSION = re.compile(r"\bgpt-(\d)(?:\.(\d+))?(?!\d)")  # one digit, since Azure spells 3.5 as gpt-35
# A proxy may refuse the field by its name, or the list of parts that carries it.
_REFUSAL = re.compile(r"cache_control|prompt_cache|\bcontent\b.{0,60}\bstring\b", re.I)


def marks_for(provider: str, model: str) -> Marks | None:
    if provider == "anthropic" or "claude" in model.lower():
        return "cache_control"
    version = _GPT_VERSION.search(model.lower())
    is_new = version and (int(version[1]), int(version[2] or 0)) >= FIRST_WITH_BREAKPOINTS
    return "prompt_cache_breakpoint" if is_new and provider in _TAKE_BREAKPOINTS else None


def refuses_marks(complaint: str) -> bool:
    return bool(_REFUSAL.search(complaint))


def mark_prefixes(chat: Chat, marks: Marks, *, may_continue: bool) -> dict[str, Any]:
    """Marks the messages in place, and gives the further fields of the request.

    Every task shares the system prompt, and a next turn shares the whole conversation. A write to the cache costs more
    than a plain prompt, so the end is not marked where no call will follow.
    """
    system = list(takewhile(lambda message: message["role"] == "system", chat))
    replies = [place for place, message in enumerate(chat) if place and message["role"] == "assistant"]
    if marks == "cache_control":
        # Anthropic reads only up to a mark, so a last turn repeats the mark that the turn before it had.
        turn = chat[-1:] if may_continue else [chat[place - 1] for place in replies[-1:]]
        for message in system[-1:] + turn:
            _mark(message, {marks: {"type": "ephemeral"}})
        return {}
    fields: dict[str, Any] = {}
    if system:  # the key sends the calls that share it to one cache
        fields["prompt_cache_key"] = hashlib.sha256(json.dumps(system).encode()).hexdigest()[:32]
        _mark(system[-1], {marks: {"mode": "explicit"}})
    if not (may_continue or replies):  # otherwise OpenAI marks the end itself, and reads what it marked before
        fields["prompt_cache_options"] = {"mode": "explicit"}
    return {"extra_body": fields} if fields else {}


def _mark(message: dict[str, Any], mark: dict[str, Any]) -> None:
    content = message.get("content")
    if message["role"] == "tool":
        message |= mark
    elif content:  # an empty part is refused
        *others, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
        message["content"] = [*others, last | mark]
