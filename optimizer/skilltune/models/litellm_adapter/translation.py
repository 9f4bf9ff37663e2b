"""Turns the requests and replies of other APIs into chat completions, and back."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from skilltune.models.litellm_adapter.library import Json, loaded_litellm

# litellm suits a translation to the model that is named. `HostedModel` does that later, so none is named here.
_NO_MODEL = "agent"
_WHOLE = 10**9  # characters in a piece of a stream


def anthropic_usage(usage: Json) -> Json:
    """Anthropic's count of tokens in the form of chat completions."""
    return dict(loaded_litellm().AnthropicConfig().calculate_usage(usage, None).model_dump())


def gemini_usage(usage: Json) -> Json:
    """Gemini's count of tokens in the form of chat completions, in which thoughts are part of the reply."""
    return dict(loaded_litellm().VertexGeminiConfig._calculate_usage({"usageMetadata": usage}).model_dump())


def gemini_ending(reason: str) -> str:
    return str(loaded_litellm().VertexGeminiConfig.get_finish_reason_mapping().get(reason, "stop"))


def gemini_thinking(effort: str, model: str) -> Json:
    """The `thinkingConfig` that asks a model for this effort."""
    return dict(loaded_litellm().VertexGeminiConfig._map_reasoning_effort(effort, model, effort, "gemini"))


def gemini_options(body: Json) -> Json:
    """The tools and the form of reply that a request to Gemini asks for, as chat completions has them."""
    loaded_litellm()
    from litellm.google_genai.adapters.transformation import generate_content_body_to_completion

    asked: Json = _only(body, "tools", "toolConfig", "generationConfig") | {"contents": []}
    request: Any = generate_content_body_to_completion(asked, _NO_MODEL)
    return _only(request, "tools", "tool_choice", "response_format")


def as_response(completion: Json) -> Any:
    """A chat completion as `call` gives it."""
    from litellm.litellm_core_utils.llm_response_utils.convert_dict_to_response import convert_to_model_response_object

    return convert_to_model_response_object(completion, loaded_litellm().ModelResponse())


class Translation(NamedTuple):
    """A request of another API in the form of chat completions, and the way back for its completion."""

    request: Json
    answer: Callable[[Json], str]  # JSON, or server-sent events if the request asked for a stream


def from_anthropic_messages(body: Json) -> Translation:
    library = loaded_litellm()
    from litellm.llms.anthropic.messages.adapters.transformation import LiteLLMAnthropicMessagesAdapter
    from litellm.llms.anthropic.messages.native.fake_stream_iterator import FakeAnthropicMessagesStreamIterator

    adapter: Any = LiteLLMAnthropicMessagesAdapter()
    asked = _only(body, "messages", "system", "tools", "tool_choice", "output_format", "output_config")
    request, long_names = adapter.translate_anthropic_to_openai(
        asked | {"model": _NO_MODEL}, preserve_midturn_system=True
    )

    def answer(completion: Json) -> str:
        message = adapter.translate_openai_response_to_anthropic(library.ModelResponse(**completion), long_names)
        if not body.get("stream"):
            return json.dumps(message)
        return b"".join(FakeAnthropicMessagesStreamIterator(message)).decode()

    return Translation(request, answer)


def from_openai_responses(body: Json) -> Translation:
    if body.get("previous_response_id") or body.get("conversation"):
        raise ValueError("no response is stored, so send the whole conversation as `input`")
    loaded_litellm()
    from litellm.responses.additional_tools import hoist_additional_tools
    from litellm.responses.litellm_completion_transformation.client_tool_search import bridge_client_tool_search
    from litellm.responses.litellm_completion_transformation.transformation import LiteLLMCompletionResponsesConfig
    from litellm.responses.streaming_iterator import build_synthetic_response_events

    bridge: Any = LiteLLMCompletionResponsesConfig
    # Codex lists some tools among the messages, and others only once the model has searched for them.
    listed = hoist_additional_tools(body["input"], body.get("tools"), drop_params=True)
    found = bridge_client_tool_search(listed.input, listed.tools, ())
    asked = _only(body, "instructions", "tool_choice", "text") | {"tools": list(found.tools)}
    request = bridge.transform_responses_api_request_to_chat_completion_request(_NO_MODEL, found.input, asked)

    def answer(completion: Json) -> str:
        response = bridge.transform_chat_completion_response_to_responses_api_response(found.input, asked, completion)
        if not body.get("stream"):
            return str(response.model_dump_json(exclude_none=True))
        events = build_synthetic_response_events(transformed=response, logging_obj=None, chunk_size=_WHOLE)
        sent = (json.loads(event.model_dump_json(exclude_none=True)) for event in events)
        return "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in sent)

    return Translation(request, answer)


def _only(body: Json, *keys: str) -> Json:
    return {key: body[key] for key in keys if body.get(key) is not None}
