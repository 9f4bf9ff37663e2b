"""Calls a provider through litellm, and reads how the call ended."""

import asyncio
import json
import queue
import time
import uuid
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import wait
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, NoReturn

from skilltune.models.base import Provider
from skilltune.models.litellm_adapter.library import Json, event_loop, loaded_litellm

POLL_SECONDS = 0.25
LONGEST_SILENCE = 600  # seconds, in a stream
_ENDINGS = ("finish_reason", "native_finish_reason")  # the second is OpenRouter's


class AbandonedError(Exception):
    """The call was still under way, and its connection has been closed."""


def cost_of(response: Any) -> float:
    """Dollars for a call, at the tier and in the region that its response names."""
    return response._hidden_params.get("response_cost") or 0.0


def headers_of(error: Exception) -> Mapping[str, str]:
    return getattr(error, "litellm_response_headers", None) or {}


def is_overflow(error: BaseException) -> bool:
    return isinstance(error, loaded_litellm().ContextWindowExceededError)


def is_filtered(error: BaseException) -> bool:
    return isinstance(error, loaded_litellm().ContentPolicyViolationError)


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
    answer = loaded_litellm().acompletion(**request, litellm_logging_obj=log, timeout=seconds + 5, max_retries=0)
    future = asyncio.run_coroutine_threadsafe(answer, event_loop())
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

    future = asyncio.run_coroutine_threadsafe(receive(), event_loop())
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
        loaded_litellm().exception_type(provider.model, said, provider.name)
        raise


def _log_for(request: Mapping[str, Any], *, prices: bool) -> Any:
    """A call's log. A blank one neither searches for a price nor reports to callbacks, of which we have none."""
    loaded_litellm()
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
