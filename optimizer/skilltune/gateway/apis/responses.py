"""OpenAI's Responses API, which Codex speaks."""

import json
from collections.abc import Sequence

from skilltune.gateway.apis.base import Api, Endpoint, StreamError, as_completion, inline_only
from skilltune.gateway.apis.chat import OPENAI_HEADERS, SHARED_FIELDS, openai_endpoint
from skilltune.models.base import Provider
from skilltune.models.litellm_adapter.catalogue import speaks_responses
from skilltune.models.litellm_adapter.library import Json
from skilltune.models.litellm_adapter.translation import Translation, from_openai_responses

_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "apply_patch_call", "tool_search_call")
_ITEMS = (
    *("message", "agent_message", "reasoning", "compaction", "compaction_trigger", "configuration_update"),
    *("additional_tools", "tool_search_output", *_CALLS, *(f"{call}_output" for call in _CALLS)),
)
_PARTS = ("input_text", "output_text", "reasoning_text", "refusal", "input_image", "input_file", "encrypted_content")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "error")


class Responses(Api):
    """OpenAI's Responses API."""

    name = "responses"
    path = "/v1/responses"
    fields = (
        *SHARED_FIELDS,
        *("input", "instructions", "include", "text", "max_output_tokens"),
        *("truncation", "context_management", "client_metadata"),
    )
    headers = rf"{OPENAI_HEADERS}|x-codex-.*|x-openai-(internal-codex-.*|subagent)|originator|(session|thread)[-_]id"
    setting_paths = {"reply_tokens": "max_output_tokens", "effort": "reasoning.effort", "temperature": "temperature"}  # noqa: RUF012

    def translate(self, body: Json, path: str) -> Translation:
        return from_openai_responses(body)

    def endpoint(self, provider: Provider, path: str) -> Endpoint | None:
        is_served = provider.name == "openai" and speaks_responses(provider.model, provider.address)
        return openai_endpoint(provider, "responses") if is_served else None

    def confined(self, body: Json) -> Json:
        body = _own_tools_only(body)
        if isinstance(body["input"], str):
            return body
        # One with neither a type nor a role refers to an item that the provider has stored.
        known = (item for item in body["input"] if item.get("type", item.get("role") and "message") in _ITEMS)
        items = [_own_tools_only(item) for item in known]
        for key in ("content", "output"):
            items = [inline_only(item, key, _PARTS, "input_text") for item in items]
        return body | {"input": items}

    def piece(self, event: Json) -> str:
        return delta if isinstance(delta := event.get("delta"), str) else ""

    def ends_streaming(self, event: Json) -> bool:
        # Codex keeps each item that is done, and would go on from half a reply.
        is_said = event.get("type") == "response.output_item.done" and event["item"].get("type") != "reasoning"
        return is_said or event.get("type") in _LAST_EVENTS or (event.get("item") or {}).get("type") in _CALLS

    def assembled(self, events: Sequence[Json]) -> Json:
        last = next((event for event in events if event.get("type") in _LAST_EVENTS), None)
        if last is None:
            raise ValueError("the stream ended before response.completed")
        if last["type"] == "error":
            raise StreamError(last.get("error") or last)
        done = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
        reply: Json = last["response"]
        return reply | {"output": reply.get("output") or done}

    def completion(self, reply: Json) -> Json:
        if reply.get("error"):
            raise StreamError(reply["error"])
        items, usage = reply["output"], reply.get("usage") or {}
        parts = [part for item in items if item["type"] == "message" for part in item["content"]]
        calls = [
            (item["call_id"], item.get("name", item["type"]), _given(item)) for item in items if item["type"] in _CALLS
        ]
        reason = (reply.get("incomplete_details") or {}).get("reason")
        is_refused = reason == "content_filter" or any(part["type"] == "refusal" for part in parts)
        counted = {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": usage.get("input_tokens_details"),
            "completion_tokens_details": usage.get("output_tokens_details"),
        }
        ending = "content_filter" if is_refused else "length" if reason else "stop"
        return as_completion(reply, "".join(part.get("text", "") for part in parts), calls, ending, counted)


def _own_tools_only(holder: Json) -> Json:
    """A request, an item or a namespace, with only the tools that the program runs."""
    if not holder.get("tools"):
        return holder
    own = (
        tool
        for tool in holder["tools"]
        if tool.get("type") in ("function", "custom", "namespace", "local_shell", "apply_patch")
        or (tool.get("type"), tool.get("execution")) == ("tool_search", "client")
    )
    return holder | {"tools": [_own_tools_only(tool) for tool in own]}


def _given(call: Json) -> str:
    """A call's arguments. Those of a custom tool are as a translation has them."""
    given = call.get("arguments") or call.get("action") or call.get("operation") or {"content": call.get("input", "")}
    return given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
