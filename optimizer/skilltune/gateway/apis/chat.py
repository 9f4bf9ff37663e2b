"""OpenAI's chat completions, which mini-swe-agent and most providers speak."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from skilltune.gateway.apis.base import Api, Endpoint, StreamError, inline_only, with_value
from skilltune.gateway.chat_completions import PATH, as_stream
from skilltune.models.base import CallSettings, Provider
from skilltune.models.litellm_adapter.library import Json
from skilltune.models.litellm_adapter.translation import Translation

OPENAI_HEADERS = "openai-beta|x-client-request-id"
SHARED_FIELDS = (
    *("model", "tools", "tool_choice", "parallel_tool_calls", "stream", "stream_options", "store"),
    *("reasoning", "temperature", "top_p", "top_logprobs", "user", "safety_identifier"),
    *("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"),
)
# Those that take the API as it is, with a bearer's key. litellm knows the address of each but the first two.
_ADDRESSES = {"openai": "https://api.openai.com/v1", "openrouter": "https://openrouter.ai/api/v1"}
PROVIDERS = (
    *(*_ADDRESSES, "hosted_vllm", "litellm_proxy", "lm_studio", "llamafile"),
    *("cerebras", "deepinfra", "deepseek", "groq", "moonshot", "together_ai", "xai", "zai"),
)
_TEXTS = ("content", "refusal", "reasoning_content", "reasoning")
_NEWER_LIMIT = "max_completion_tokens"


class ChatCompletions(Api):
    """OpenAI's chat completions, with tools."""

    name = "chat completions"
    path = PATH
    fields = (
        *SHARED_FIELDS,
        *("messages", "max_tokens", _NEWER_LIMIT, "reasoning_effort", "verbosity", "response_format", "n"),
        *("top_k", "stop", "seed", "frequency_penalty", "presence_penalty", "logit_bias", "logprobs"),
        *("usage", "thinking"),  # OpenRouter's and DeepSeek's
    )
    headers = OPENAI_HEADERS
    setting_paths = {"reply_tokens": "max_tokens", "effort": "reasoning_effort", "temperature": "temperature"}  # noqa: RUF012

    def translate(self, body: Json, path: str) -> Translation:
        return Translation(body, as_stream if body.get("stream") else json.dumps)

    def endpoint(self, provider: Provider, path: str) -> Endpoint | None:
        is_served = provider.name in PROVIDERS and not provider.model.startswith("responses/")
        return openai_endpoint(provider, "chat/completions") if is_served else None

    def confined(self, body: Json) -> Json:
        if tools := body.get("tools"):
            own = (tool for tool in tools if tool.get("type") in ("function", "custom"))
            # A proxy may read a further key as a provider's tool.
            own = ({key: tool[key] for key in ("type", tool["type"], "cache_control") if key in tool} for tool in own)
            body = with_value(body, "tools", list(own) or None)
        kinds = ("text", "refusal", "image_url", "input_audio", "file")
        return body | {"messages": [inline_only(message, "content", kinds) for message in body["messages"]]}

    def asked(self, body: Json) -> CallSettings:
        limit = body.get(_NEWER_LIMIT) or body.get("max_tokens")
        effort = (body.get("reasoning") or {}).get("effort") or body.get("reasoning_effort")
        return super().asked(body | {"max_tokens": limit, "reasoning_effort": effort})

    def addressed(self, body: Json, provider: Provider, changes: Mapping[str, Any]) -> Json:
        sent = super().addressed(body, provider, changes)
        # OpenAI's reasoning models refuse the older name.
        takes_newer = _NEWER_LIMIT in body or (provider.name == "openai" and "max_tokens" not in body)
        if "reply_tokens" in changes and takes_newer:
            sent = with_value(sent, _NEWER_LIMIT, sent.pop("max_tokens", None))
        if "effort" in changes and "reasoning" in body:  # OpenRouter's form, which takes an effort or a budget
            sent = with_value(sent, "reasoning.effort", sent.pop("reasoning_effort", None))
            sent = with_value(sent, "reasoning.max_tokens", None)
        return with_value(sent, "stream_options.include_usage", True) if body.get("stream") else sent

    def is_wanted(self, event: Json, body: Json) -> bool:
        """The last chunk has the usage and no choice, which trips a program that did not ask for it."""
        return event.get("choices") != [] or bool((body.get("stream_options") or {}).get("include_usage"))

    def piece(self, event: Json) -> str:
        delta = _choice(event).get("delta") or {}
        arguments = ((call.get("function") or {}).get("arguments") for call in delta.get("tool_calls") or ())
        return "".join(filter(None, [*map(delta.get, _TEXTS), *arguments]))

    def ends_streaming(self, event: Json) -> bool:
        choice = _choice(event)
        return bool(event.get("error") or choice.get("finish_reason") or (choice.get("delta") or {}).get("tool_calls"))

    def assembled(self, events: Sequence[Json]) -> Json:
        # litellm's builder loses a refusal and a provider's own reason for ending, and is slow on a long stream.
        whole: Json = {key: value for event in events for key, value in event.items() if value is not None}
        if whole.get("error"):
            raise StreamError(whole["error"])
        choices = [_choice(event) for event in events]
        if not (last := next((choice for choice in choices if choice.get("finish_reason")), None)):
            raise ValueError("the stream ended before a finish_reason")
        deltas, calls = [choice.get("delta") or {} for choice in choices], dict[int, Json]()
        for part in (part for delta in deltas for part in delta.get("tool_calls") or ()):
            call = calls.setdefault(part.get("index", 0), {"id": part.get("id"), "type": "function", "function": {}})
            for key in ("name", "arguments"):
                call["function"][key] = call["function"].get(key, "") + ((part.get("function") or {}).get(key) or "")
        texts = {key: text for key in _TEXTS if (text := "".join(delta.get(key) or "" for delta in deltas))}
        message = {"role": "assistant", **texts, "tool_calls": list(calls.values()) or None}
        endings: Json = {key: last[key] for key in ("finish_reason", "native_finish_reason") if key in last}
        return whole | {"object": "chat.completion", "choices": [{"message": message, **endings}]}

    def completion(self, reply: Json) -> Json:
        if reply.get("error"):
            raise StreamError(reply["error"])
        return reply


def openai_endpoint(provider: Provider, path: str) -> Endpoint | None:
    """Reads the variables that litellm does. Without a key or an address, it is left to say which is missing."""
    prefix, env = provider.name.upper(), os.environ
    given = provider.address or env.get(f"{prefix}_BASE_URL") or env.get(f"{prefix}_API_BASE")
    base, key = given or _ADDRESSES.get(provider.name), provider.key or env.get(f"{prefix}_API_KEY")
    if not base or not (key or (given and provider.name == "openai")):
        return None
    headers = {"authorization": f"Bearer {key or 'none'}"}
    if provider.name == "openai":
        account = {"openai-organization": env.get("OPENAI_ORGANIZATION") or env.get("OPENAI_ORG_ID")}
        account["openai-project"] = env.get("OPENAI_PROJECT_ID")
        headers |= {name: value for name, value in account.items() if value}
    return Endpoint(f"{base.rstrip('/').removesuffix(f'/{path}')}/{path}", headers)


def _choice(chunk: Json) -> Json:
    return next(iter(chunk.get("choices") or ()), {})
