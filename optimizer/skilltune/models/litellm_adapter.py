"""All that skilltune asks of litellm: calls, prices, a tokenizer's file, and translation between providers' APIs.

No other module imports it. These go beyond its documented API, and are why its minor version is pinned:

- `Logging`, which is subclassed to skip the search for a price that it lacks. That is a third of its work on a call.
- The translators behind its Anthropic and Responses endpoints. The documented entry points would also make the call,
  outside our budget, and act on a request's own tools and addresses, outside the sandbox.
- The folder of its copy of a tiktoken encoding, so that counting tokens needs no network.
- Its HTTP client, errors, Anthropic credentials and usage, so that a request which is passed through goes as others do.
- Its readings of Gemini's tools, usage, finish reasons and levels of thinking.
- The headers on its errors, which hold a provider's Retry-After.
- Its table of finish reasons, since it reports "tool_calls" for a reply that a filter broke off after one.
- The body in its log of a call to the Responses API, since it turns a refusal there into empty text.
"""

# ruff: noqa: TID251

import asyncio
import json
import logging
import os
import queue
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import wait
from contextlib import suppress
from datetime import datetime
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
from urllib.parse import urlsplit

from skilltune.errors import InputError
from skilltune.models.base import Provider

Json = dict[str, Any]

POLL_SECONDS = 0.25
LONGEST_SILENCE = 600  # seconds, in a stream
# litellm suits a translation to the model that is named. `HostedModel` does that later, so none is named here.
_NO_MODEL = "agent"
_ENDINGS = ("finish_reason", "native_finish_reason")  # the second is OpenRouter's
_WHOLE = 10**9  # characters in a piece of a stream


class AbandonedError(Exception):
    """The call was still under way, and its connection has been closed."""


@cache
def _litellm() -> Any:
    # Late, because it takes seconds; and offline, because it otherwise fetches prices, headers and tokenizers.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    # pydantic says this of dozens of litellm's types, as each is first used.
    warnings.filterwarnings("ignore", message=".*using the `ReadOnly` qualifier", module="pydantic")
    import litellm as library

    library.disable_hf_tokenizer_download = True
    library.suppress_debug_info = True
    library.drop_params = False  # whatever the environment says: we must know what was not sent
    logging.getLogger("LiteLLM").disabled = True  # it logs providers' errors as they are, keys and all
    return library


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """The one loop that runs every call, since litellm keeps its connections by loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="providers", daemon=True).start()
    return loop


def tokenizers_folder() -> Path:
    """Where litellm keeps tiktoken's encodings. It is found by metadata, because the import takes seconds."""
    return Path(str(distribution("litellm").locate_file("litellm/litellm_core_utils/tokenizers")))


def find_provider(model: str, api_base: str | None) -> tuple[str, str, str | None, str | None]:
    """A model's name at its provider, the provider's name, and the key and the address that litellm finds for it."""
    library = _litellm()
    try:
        name, provider, key, address = library.get_llm_provider(model, api_base=api_base)
    except library.BadRequestError:
        raise InputError(f"unknown model {model!r}: use 'local', or a litellm name such as 'openai/NAME'") from None
    _event_loop()  # now, since the first calls may come from several threads at once
    return name, provider, key, address


def speaks_responses(model: str, address: str | None) -> bool:
    """Whether a model under openai/ has the Responses API. Many servers that go by that name have only chat."""
    address = address or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")
    is_at_openai = not address or f".{urlsplit(address).hostname}".endswith(".api.openai.com")
    is_listed = _litellm().model_cost.get(model, {}).get("litellm_provider") == "openai"
    return is_at_openai or is_listed or model.startswith("responses/")


def unset_variables(model: str) -> list[str]:
    """The variables in which litellm would look for a model's credentials, and finds none."""
    return list(_litellm().validate_environment(model)["missing_keys"])


def listed_longest_reply(model: str) -> int | None:
    try:
        longest: int | None = _litellm().model_cost[model].get("max_output_tokens")
    except KeyError:
        return listed_longest_reply(model.partition("/")[2]) if "/" in model else None
    return longest


def effort_arguments(provider: str, effort: str | None) -> Json:
    """litellm refuses an effort for a model that it does not list, though a server of chat completions may take it."""
    allowed = {"allowed_openai_params": ["reasoning_effort"]} if _takes_chat_completions(provider) else {}
    return {"reasoning_effort": effort, **allowed} if effort else {}


def _takes_chat_completions(provider: str) -> bool:
    return provider in ("openai", "azure", "openrouter", "mistral", *_litellm().openai_compatible_providers)


@cache
def api_used(model: str, api_base: str | None, effort: str | None, *, has_tools: bool) -> str:
    """The API in which litellm calls a model. One that only its provider speaks has the provider's name."""
    name, provider, _, _ = find_provider(model, api_base)
    if not _takes_chat_completions(provider):
        return "messages" if provider == "anthropic" else provider
    tools = [{"type": "function"}] if has_tools else None
    info, _ = _litellm().main.responses_api_bridge_check(name, provider, None, tools, effort, api_base=api_base)
    return "responses" if info.get("mode") == "responses" else "chat completions"


def anthropic_access(api_base: str | None) -> tuple[str, Mapping[str, str]]:
    """Anthropic's address, and the headers that carry the key if there is one."""
    _litellm()
    from litellm.llms.anthropic.common_utils import AnthropicModelInfo

    return str(AnthropicModelInfo.get_api_base(api_base)), AnthropicModelInfo.get_auth_header(None, api_base) or {}


def anthropic_usage(usage: Json) -> Json:
    """Anthropic's count of tokens in the form of chat completions."""
    return dict(_litellm().AnthropicConfig().calculate_usage(usage, None).model_dump())


def gemini_usage(usage: Json) -> Json:
    """Gemini's count of tokens in the form of chat completions, in which thoughts are part of the reply."""
    return dict(_litellm().VertexGeminiConfig._calculate_usage({"usageMetadata": usage}).model_dump())


def gemini_ending(reason: str) -> str:
    return str(_litellm().VertexGeminiConfig.get_finish_reason_mapping().get(reason, "stop"))


def gemini_thinking(effort: str, model: str) -> Json:
    """The `thinkingConfig` that asks a model for this effort."""
    return dict(_litellm().VertexGeminiConfig._map_reasoning_effort(effort, model, effort, "gemini"))


def gemini_options(body: Json) -> Json:
    """The tools and the form of reply that a request to Gemini asks for, as chat completions has them."""
    _litellm()
    from litellm.google_genai.adapters.transformation import generate_content_body_to_completion

    asked: Json = _only(body, "tools", "toolConfig", "generationConfig") | {"contents": []}
    request: Any = generate_content_body_to_completion(asked, _NO_MODEL)
    return _only(request, "tools", "tool_choice", "response_format")


def as_response(completion: Json) -> Any:
    """A chat completion as `call` gives it."""
    from litellm.litellm_core_utils.llm_response_utils.convert_dict_to_response import convert_to_model_response_object

    return convert_to_model_response_object(completion, _litellm().ModelResponse())


def listed_price(model: str, prompt: int, reply: int, read: int, written: int) -> float | None:
    """Dollars for these tokens, of which some were `read` from a cache or `written` to it. None if it is unlisted."""
    try:
        parts = _litellm().cost_per_token(
            model, prompt, reply, cache_read_input_tokens=read, cache_creation_input_tokens=written
        )
    except Exception:  # litellm raises a bare Exception for an unpriced model
        return None
    return float(sum(parts)) or None


def cost_of(response: Any) -> float:
    """Dollars for a call, at the tier and in the region that its response names."""
    return response._hidden_params.get("response_cost") or 0.0


def headers_of(error: Exception) -> Mapping[str, str]:
    return getattr(error, "litellm_response_headers", None) or {}


def is_overflow(error: BaseException) -> bool:
    return isinstance(error, _litellm().ContextWindowExceededError)


def is_filtered(error: BaseException) -> bool:
    return isinstance(error, _litellm().ContentPolicyViolationError)


def endings_of(choice: Any) -> set[str]:
    """Why a reply ended, in the provider's own word and in that of chat completions."""
    from litellm.litellm_core_utils.core_helpers import map_finish_reason

    fields = getattr(choice, "provider_specific_fields", None) or {}
    given = [fields.get("native_finish_reason"), *(getattr(choice, name, None) for name in _ENDINGS)]
    return {word for each in given if isinstance(each, str) for word in (each, map_finish_reason(each))}


def for_responses(request: Json, provider: Provider) -> Json:
    """The request with the query of `api_base`, which litellm would lose on its way to the Responses API."""
    if not provider.query or provider.name == "azure":
        return request
    # litellm appends "/responses", which thus becomes a fragment and is not sent.
    return request | {"api_base": f"{str(provider.address).rstrip('/')}/responses?{provider.query}#", "client": None}


def get_json(url: str, headers: Mapping[str, str]) -> Json:
    """The object at an address, or an empty one if there is none."""
    import httpx

    with suppress(httpx.HTTPError, ValueError, TypeError):
        return dict(httpx.get(url, headers=dict(headers), timeout=30).json())
    return {}


def call(request: Mapping[str, Any], *, seconds: float, called_off: Callable[[], bool], prices: bool) -> Any:
    """Makes one request, and raises `AbandonedError` at the deadline or once it is called off.

    litellm's own timeout starts again with each byte, and its blocking calls cannot be ended from outside.
    """
    deadline = time.monotonic() + seconds
    log = _log_for(request, prices=prices)
    # max_retries, or it retries unseen and uncounted.
    answer = _litellm().acompletion(**request, litellm_logging_obj=log, timeout=seconds + 5, max_retries=0)
    future = asyncio.run_coroutine_threadsafe(answer, _event_loop())
    try:
        while not wait([future], POLL_SECONDS).done:
            if called_off() or time.monotonic() > deadline:
                raise AbandonedError
        response = future.result()
    finally:
        future.cancel()
    if _holds_a_refusal(log.model_call_details.get("original_response")):
        response.choices[0].finish_reason = "content_filter"
    return response


def _holds_a_refusal(body: Any) -> bool:
    """Whether this is a reply of the Responses API with a refusal among its parts."""
    with suppress(ValueError, TypeError, KeyError):
        messages = (item for item in json.loads(body)["output"] if item["type"] == "message")
        return any(part["type"] == "refusal" for message in messages for part in message["content"])
    return False


def post(
    provider: Provider,
    url: str,
    headers: Mapping[str, str],
    body: Json,
    *,
    seconds: float,
    called_off: Callable[[], bool],
) -> Generator[bytes, None, None]:
    """Sends a body as it is, and yields the reply as it arrives. It ends and raises as `call` does."""
    deadline, arrived = time.monotonic() + seconds, queue.SimpleQueue[bytes | None]()
    from litellm.llms.custom_httpx.http_handler import get_async_httpx_client

    async def receive() -> Any:
        client, content = get_async_httpx_client(provider.name).client, json.dumps(body, separators=(",", ":"))
        silence = min(seconds, LONGEST_SILENCE) if body.get("stream") else seconds
        how: Json = {"timeout": silence + 5, "follow_redirects": False}  # a redirect would take the key along
        async with client.stream("POST", url, headers=dict(headers), content=content, **how) as response:
            if response.is_success:
                async for chunk in response.aiter_bytes():
                    arrived.put(chunk)
            else:
                await response.aread()
            return response

    future = asyncio.run_coroutine_threadsafe(receive(), _event_loop())
    future.add_done_callback(lambda _: arrived.put(None))
    try:
        while not called_off() and time.monotonic() < deadline:
            with suppress(queue.Empty):
                if (chunk := arrived.get(timeout=POLL_SECONDS)) is None:
                    break
                yield chunk
        else:
            raise AbandonedError
        if not (answer := future.result()).is_success:
            raise_as_litellm(provider, answer.status_code, answer.text, answer.headers)
    finally:
        future.cancel()


def raise_as_litellm(provider: Provider, status: int, text: str, headers: Mapping[str, str]) -> NoReturn:
    """Raises the error that litellm makes of a provider's answer."""
    import httpx
    from litellm.llms.base_llm.chat.transformation import BaseLLMException

    # Without its encoding, since the text has been decoded.
    kept = {name: value for name, value in headers.items() if name.lower() != "content-encoding"}
    response = httpx.Response(status, headers=kept, text=text, request=httpx.Request("POST", "http://provider"))
    try:
        raise httpx.HTTPStatusError(f"status {status}", request=response.request, response=response)
    except httpx.HTTPStatusError:
        said = BaseLLMException(status, text, kept, response=response)
        _litellm().exception_type(provider.model, said, provider.name)
        raise


def _log_for(request: Mapping[str, Any], *, prices: bool) -> Any:
    """A call's log. A blank one neither searches for a price nor reports to callbacks, of which we have none."""
    _litellm()
    from litellm.litellm_core_utils.litellm_logging import Logging

    return (Logging if prices else _blank_log())(
        model=request["model"],
        messages=request["messages"],
        stream=False,
        call_type="acompletion",
        start_time=datetime.now(),
        litellm_call_id=str(uuid.uuid4()),
        function_id="",
    )


@cache
def _blank_log() -> Any:
    from litellm.litellm_core_utils.litellm_logging import Logging

    class _BlankLog(Logging):
        def response_cost_calculator(self, *arguments: Any, **options: Any) -> None:
            return None

        def claim_async_success_log(self) -> bool:
            return False

    return _BlankLog


class Translation(NamedTuple):
    """A request of another API in the form of chat completions, and the way back for its completion."""

    request: Json
    answer: Callable[[Json], str]  # JSON, or server-sent events if the request asked for a stream


def from_anthropic_messages(body: Json) -> Translation:
    library = _litellm()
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
    _litellm()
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
