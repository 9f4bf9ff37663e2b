"""The three APIs that agent programs speak, each translated to and from chat completions by litellm."""

import json
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from skilltune.gateway import chat_completions
from skilltune.gateway.chat_completions import EVENTS
from skilltune.gateway.server import Response
from skilltune.models.transport import litellm

Json = dict[str, Any]
# litellm suits a translation to the model that is named. `HostedModel` does that later, so none is named here.
_NO_MODEL = "agent"
_BRIDGE = "responses.litellm_completion_transformation"
_WHOLE = 10**9  # characters in a piece of a stream


class Translation(NamedTuple):
    request: Json
    respond: Callable[[Json], Response]  # with a chat completion


def _chat(body: Json) -> Translation:
    return Translation(body, chat_completions.as_stream if body.get("stream") else _whole)


def _messages(body: Json) -> Translation:
    adapter = _part("llms.anthropic.messages.adapters.transformation").LiteLLMAnthropicMessagesAdapter()
    asked = _only(body, "messages", "system", "tools", "tool_choice", "output_format", "output_config")
    request, long_names = adapter.translate_anthropic_to_openai(
        asked | {"model": _NO_MODEL}, preserve_midturn_system=True
    )

    def respond(completion: Json) -> Response:
        message = adapter.translate_openai_response_to_anthropic(litellm().ModelResponse(**completion), long_names)
        if not body.get("stream"):
            return _whole(message)
        events = _part("llms.anthropic.messages.native.fake_stream_iterator").FakeAnthropicMessagesStreamIterator
        return Response(200, b"".join(events(message)).decode(), EVENTS)

    return Translation(request, respond)


def _responses(body: Json) -> Translation:
    if body.get("previous_response_id") or body.get("conversation"):
        raise ValueError("no response is stored, so send the whole conversation as `input`")
    bridge = _part(f"{_BRIDGE}.transformation").LiteLLMCompletionResponsesConfig
    # Codex lists some tools among the messages, and others only once the model has searched for them.
    listed = _part("responses.additional_tools").hoist_additional_tools(
        body["input"], body.get("tools"), drop_params=True
    )
    found = _part(f"{_BRIDGE}.client_tool_search").bridge_client_tool_search(listed.input, listed.tools, ())
    asked = _only(body, "instructions", "tool_choice", "text") | {"tools": list(found.tools)}
    request = bridge.transform_responses_api_request_to_chat_completion_request(_NO_MODEL, found.input, asked)

    def respond(completion: Json) -> Response:
        response = bridge.transform_chat_completion_response_to_responses_api_response(found.input, asked, completion)
        if not body.get("stream"):
            return Response(200, response.model_dump_json(exclude_none=True))
        events = _part("responses.streaming_iterator").build_synthetic_response_events(
            transformed=response, logging_obj=None, chunk_size=_WHOLE
        )
        sent = (json.loads(event.model_dump_json(exclude_none=True)) for event in events)
        return Response(200, "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in sent), EVENTS)

    return Translation(request, respond)


FORMATS: Mapping[str, Callable[[Json], Translation]] = {
    chat_completions.PATH: _chat,
    "/v1/messages": _messages,
    "/v1/responses": _responses,
}


def _part(name: str) -> Any:
    return import_module(f"{litellm().__name__}.{name}")


def _only(body: Json, *keys: str) -> Json:
    return {key: body[key] for key in keys if body.get(key) is not None}


def _whole(body: Json) -> Response:
    return Response(200, json.dumps(body))
