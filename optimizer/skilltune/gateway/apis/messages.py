"""Anthropic's Messages API, which Claude Code speaks."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from skilltune.gateway.apis.base import Api, Endpoint, StreamError, as_completion, inline_only, with_value
from skilltune.models.base import Provider
from skilltune.models.litellm_adapter.catalogue import anthropic_access
from skilltune.models.litellm_adapter.library import Json
from skilltune.models.litellm_adapter.translation import Translation, anthropic_usage, from_anthropic_messages

_RUN_BY_THE_PROGRAM = re.compile(r"custom|(bash|text_editor|memory|computer)_\d+")
_BLOCKS = (
    *("text", "image", "document", "search_result", "thinking", "redacted_thinking", "compaction"),
    *("tool_use", "tool_result", "tool_reference"),
)
_ENDINGS = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "content_filter"}
_LEAST_THINKING = 1024


class Messages(Api):
    """Anthropic's Messages API."""

    name = "messages"
    path = "/v1/messages"
    fields = (
        *("model", "messages", "system", "tools", "tool_choice", "stream", "metadata", "cache_control"),
        *("max_tokens", "thinking", "output_config", "output_format", "context_management"),
        *("temperature", "top_p", "top_k", "stop_sequences"),
    )
    headers = r"anthropic-(beta|version|dangerous-direct-browser-access)|x-app|x-claude-code-.*"
    setting_paths = {"reply_tokens": "max_tokens", "effort": "output_config.effort", "temperature": "temperature"}  # noqa: RUF012
    thinking_budget_path = "thinking.budget_tokens"

    def translate(self, body: Json, path: str) -> Translation:
        return from_anthropic_messages(body)

    def endpoint(self, provider: Provider, path: str) -> Endpoint | None:
        if provider.name != "anthropic":
            return None
        base, key = anthropic_access(provider.address)
        url = f"{base.rstrip('/').removesuffix(self.path)}{self.path}{'?beta=true' if 'beta=true' in path else ''}"
        return Endpoint(url, {"anthropic-version": "2023-06-01", **key}) if key else None

    def confined(self, body: Json) -> Json:
        body = inline_only(body, "system", _BLOCKS)
        if tools := body.get("tools"):
            body = body | {
                "tools": [each for each in tools if _RUN_BY_THE_PROGRAM.fullmatch(each.get("type") or "custom")]
            }
        messages = (with_value(message, "tools", None) for message in body["messages"])
        return body | {"messages": [inline_only(message, "content", _BLOCKS) for message in messages]}

    def addressed(self, body: Json, provider: Provider, changes: Mapping[str, Any]) -> Json:
        body = super().addressed(body, provider, changes)
        if "effort" in changes:  # a message may set it anew for what follows
            path, effort = self.setting_paths["effort"], changes["effort"]
            body["messages"] = [with_value(m, path, effort) if self.asked(m).effort else m for m in body["messages"]]
        limit = changes.get("reply_tokens")
        if limit and (self.thinking_budget(body) or 0) >= limit:  # which the API refuses
            fits = limit > _LEAST_THINKING
            body = with_value(body, "thinking.budget_tokens", limit - 1) if fits else with_value(body, "thinking", None)
        return body

    def piece(self, event: Json) -> str:
        delta = event.get("delta") or {}
        return delta.get("text") or delta.get("thinking") or delta.get("partial_json") or ""

    def ends_streaming(self, event: Json) -> bool:
        is_call = (event.get("content_block") or {}).get("type") == "tool_use"
        return is_call or event.get("type") in ("message_delta", "error")

    def assembled(self, events: Sequence[Json]) -> Json:
        reply: Json = {}
        blocks: dict[int, Json] = {}
        for event in events:
            match event.get("type"):
                case "error":
                    raise StreamError(event["error"])
                case "message_start":
                    reply = event["message"]
                case "content_block_start":
                    blocks[event["index"]] = dict(event["content_block"])
                case "content_block_delta":
                    block = blocks[event["index"]]
                    for key in event["delta"].keys() & {"text", "thinking", "partial_json"}:
                        block[key] = block.get(key, "") + event["delta"][key]
                case "message_delta":
                    counted = {key: value for key, value in (event.get("usage") or {}).items() if value is not None}
                    reply = reply | event["delta"] | {"usage": (reply.get("usage") or {}) | counted}
                case "message_stop":
                    return reply | {"content": list(blocks.values())}
        raise ValueError("the stream ended before message_stop")

    def completion(self, reply: Json) -> Json:
        blocks = reply["content"]
        calls = [
            (block["id"], block["name"], block.get("partial_json") or json.dumps(block["input"], ensure_ascii=False))
            for block in blocks
            if block["type"] == "tool_use"
        ]
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        ending = _ENDINGS.get(reply.get("stop_reason") or "", "stop")
        return as_completion(reply, text, calls, ending, anthropic_usage(reply.get("usage") or {}))
