"""Any model that litellm can reach."""

import json
import os
import re
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from skilltune.errors import SkilltuneError
from skilltune.models import ollama
from skilltune.models.base import (
    NO_HINTS,
    BrokenStreamError,
    CallSettings,
    Hints,
    Message,
    ModelSettings,
    OriginalRequest,
    PreparedCall,
    Provider,
    Reply,
    Sent,
    Usage,
)
from skilltune.models.caching import marks_for
from skilltune.models.faults import (
    ProviderError,
    RefusedRequestError,
    explain,
    has_no_room_for_the_limit,
    room_for_the_reply,
    status_of,
)
from skilltune.models.litellm_adapter.calls import AbandonedError, call, endings_of, for_responses
from skilltune.models.litellm_adapter.catalogue import api_used, effort_arguments, find_provider, listed_longest_reply
from skilltune.models.litellm_adapter.translation import as_response
from skilltune.models.pricing import Pricing
from skilltune.models.reasoning import without_reasoning
from skilltune.models.request_options import Adjustment, RequestOptions
from skilltune.models.secrets import basic_token, hide, hide_only, known_secrets, secrets_sent_to, without_credentials

REPLY_TOKENS = 8192
REPLY_RANGE = (4096, 32_768)  # the limit falls if a model refuses it, and rises only for reasoning
LONGEST_REPLY = 128_000  # what is held of the budget for a program's request that sets no limit
SHORTEST_DEADLINE = 300  # seconds
SLOWEST_TOKENS_A_SECOND = 15

# A server failed partway through a reply, and says so only here: OpenRouter, vLLM, DeepSeek and Zhipu.
_BROKEN_OFF = {"error", "abort", "insufficient_system_resource", "network_error"}
_LITELLMS_WORDS = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception|Timeout)(?::| -)\s*)+|Traceback \(most.*")
_WANTS_RESPONSES = re.compile(r"(use|only supported in) /?v1/responses", re.I)


class HostedModel:
    """A model behind an HTTP API. A call is one try: `RetryingModel` adds the waiting and the retries."""

    def __init__(self, settings: ModelSettings, *, serves_a_program: bool = False) -> None:
        self._name = settings.model
        self._settings = settings
        self._serves_a_program = serves_a_program
        name, provider, key, address = find_provider(settings.model, settings.api_base)
        self._route: dict[str, Any] = {"model": settings.model} | _route(settings.api_base, provider, key)
        if provider in ollama.PROVIDERS:
            self._route |= ollama.arguments(name, settings)
        self._responses_name = f"{provider}/responses/{settings.model.removeprefix(f'{provider}/')}"
        self._pricing = Pricing(settings)
        self._in_errors = known_secrets(settings.api_base)
        self._in_replies = secrets_sent_to(provider, settings.api_base)
        self._provider = Provider(
            name=provider,
            model=name,
            address=address and without_credentials(address),
            key=key,
            headers=self._route.get("extra_headers", {}),
            query=urlsplit(settings.api_base or "").query,
            secrets=self._in_replies,
        )
        # By what a program asked for, and whether its request is passed through.
        self._options: dict[tuple[CallSettings | None, bool], RequestOptions] = {}
        self._takes_originals: dict[str, bool] = {}  # by API, once that is known
        self._has_met_ollama = False
        self._lock = threading.Lock()

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        return self.prepare(messages, hints).send(hints)

    def prepare(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> PreparedCall:
        original = hints.original
        if original and not original.has_begun:  # else a translation would follow half a stream
            is_taken = self._takes_originals.get(original.api, True) and original.reaches(self._provider)
            original = original if is_taken else None
        with self._lock:
            if (key := (hints.asked, bool(original))) not in self._options:
                self._options[key] = self._first_options(hints, is_passed=bool(original))
            options = self._options[key]
        billed = [Message(role="user", content=original.as_billed())] if original else _as_billed(messages, hints)
        least, most = self._pricing.bounds(billed, options.reply_tokens)
        return PreparedCall(least, most, partial(self._send, messages, original, options, most))

    def close(self) -> None:
        """There is nothing to close: litellm owns its connections."""

    def _first_options(self, hints: Hints, *, is_passed: bool) -> RequestOptions:
        """The config's settings, else those that a program asks for, else our defaults."""
        settings, asked = self._settings, hints.asked or CallSettings()
        limit, reply_range, is_limited = REPLY_TOKENS, REPLY_RANGE, True
        if fixed := settings.max_reply_tokens:
            limit = min(fixed, asked.reply_tokens or fixed)
            reply_range = (limit, limit)
        elif asked.reply_tokens or is_passed:
            wanted, (tokens, dollars) = asked.reply_tokens or LONGEST_REPLY, hints.allowance
            if not is_passed:  # the program chose its limit for another model
                wanted = min(wanted, listed_longest_reply(settings.model) or wanted)
            cost = self._pricing.bounds([], wanted)[1].dollars
            affordable = min(tokens, wanted * dollars / cost) if cost else tokens
            limit = round(min(wanted, max(REPLY_TOKENS, affordable)))
            reply_range, is_limited = (min(REPLY_RANGE[0], limit), limit), bool(asked.reply_tokens) or limit < wanted
        options = RequestOptions(
            temperature=asked.temperature if settings.temperature is None else settings.temperature,
            effort=settings.reasoning_effort or asked.effort,
            reply_tokens=limit,
            reply_range=reply_range,
            cache_marks=marks_for(self._provider.name, settings.model),
        )
        return options.for_passing(is_limited=is_limited) if is_passed else options

    def _send(
        self,
        messages: Sequence[Message],
        original: OriginalRequest | None,
        options: RequestOptions,
        most: Usage,
        hints: Hints,
    ) -> Reply:
        # A program's limit would have us wait for hours on a connection that is dead.
        longest = self._settings.max_reply_tokens or min(options.reply_tokens, REPLY_RANGE[1])
        seconds = max(SHORTEST_DEADLINE, longest / SLOWEST_TOKENS_A_SECOND)
        with self._lock:
            route, provider = self._route, self._provider

        def called_off() -> bool:
            """A caller for whom nothing at all is enough has stopped waiting."""
            return bool(hints.enough and hints.enough(""))

        try:
            if original:
                completion, sent = original.send(provider, options.settings, seconds, called_off)
                response, self._takes_originals[original.api] = as_response(completion), True
            else:
                api = api_used(route["model"], route.get("api_base"), options.effort, has_tools=bool(hints.tools))
                request = route | options.request(messages, hints) | effort_arguments(provider.name, options.effort)
                if api == "responses":
                    request = for_responses(request, provider)
                response = call(request, seconds=seconds, called_off=called_off, prices=self._pricing.goes_by_list)
                sent = Sent(api=api, route="translated" if hints.asked else "direct", **dict(options.settings))
        except BrokenStreamError:
            raise
        except AbandonedError:
            failure: SkilltuneError = ProviderError(f"{self._name}: no whole reply in {seconds:.0f} s", billed=most)
        except Exception as error:  # litellm's errors have no common base
            if options.limit_name and has_no_room_for_the_limit(error):
                # Without a limit the reply gets the rest of the context, which is less, so `most` still holds.
                return self._send(messages, original, options.model_copy(update={"limit_name": None}), most, hints)
            if (room := room_for_the_reply(error)) and room < options.reply_tokens:
                lower = {"reply_tokens": room, "reply_range": (room, room)}
                return self._send(messages, original, options.model_copy(update=lower), most, hints)
            if original:
                failure = self._explain_passed(error, original, options)
            else:
                failure = self._explain(error, options, most, route["model"])
        else:
            if provider.name in ollama.PROVIDERS or getattr(response, "system_fingerprint", "") == ollama.FINGERPRINT:
                self._guard_against_truncation(provider, self._pricing.bill(response, messages, ""))
            return self._read(response, _as_billed(messages, hints), options, hints, sent)
        raise failure  # out here, so that it does not carry the provider's own words along

    def _read(
        self, response: Any, messages: Sequence[Message], options: RequestOptions, hints: Hints, sent: Sent
    ) -> Reply:
        choice = response.choices[0] if response.choices else None
        message, endings = getattr(choice, "message", None), endings_of(choice)
        whole, apart = (_text(getattr(message, part, None)) for part in ("content", "reasoning_content"))
        text = without_reasoning(whole)
        calling = _calling(message, text) if hints.tools else ""
        usage = self._pricing.bill(response, messages, calling or apart + whole)
        # Whatever came before such an ending is half a reply, and must be neither run nor scored.
        if "content_filter" in endings or getattr(message, "refusal", None):
            raise ProviderError(f"{self._name}: its content filter declined", "declined", usage)
        if endings & _BROKEN_OFF:
            raise ProviderError(f"{self._name}: the provider failed partway through the reply", billed=usage)
        reply = Reply(
            text=hide_only(text, self._in_replies),
            usage=usage,
            cut_short="length" in endings,
            native=json.loads(hide_only(calling, self._in_replies)) if calling else None,
            sent=sent,
        )
        if reply.cut_short:
            details = getattr(getattr(response, "usage", None), "completion_tokens_details", None)
            reasoned = any([apart, getattr(details, "reasoning_tokens", 0), text != whole, not text.strip()])
            if reasoned and (adjustment := options.after_reasoning_to_the_limit()):
                raise self._adjust(adjustment, options, usage)
        elif not (text.strip() or calling or (choice and sent.route == "passed through")):  # a program has its own cure
            fault = ProviderError(f"{self._name}: the reply was empty", billed=usage)
            if choice and any(earlier.role == "assistant" for earlier in messages):
                fault.if_repeated = reply  # a model that has done its task may have nothing to add
            raise fault
        return reply

    def _guard_against_truncation(self, used: Provider, billed: Usage) -> None:
        """Checks an Ollama at its first reply, and moves to its own API. Raises if that reply cannot be trusted."""
        with self._lock:
            if not self._has_met_ollama:
                address, key = ollama.own_address(used.name, used.address), self._route.get("api_key")
                version = ollama.version_at(
                    address, used.headers or ({"Authorization": f"Bearer {key}"} if key else {})
                )
                if version and ollama.UNRELEASED < version < ollama.OLDEST:
                    raise SkilltuneError(f"{self._name}: {ollama.TOO_OLD}")
                self._has_met_ollama = True
                if used.name in ollama.PROVIDERS:
                    return
                if not version:
                    raise ProviderError(f"{self._name}: {ollama.OUT_OF_REACH}", "adapted", billed)
                kept = {name: self._route[name] for name in ("api_key", "extra_headers") if name in self._route}
                api_base = f"{address}/api/chat?{used.query}".removesuffix("?")
                self._route = kept | {"api_base": api_base} | ollama.arguments(used.model, self._settings)
                self._provider = used._replace(name="ollama_chat")
            if used is not self._provider:
                notice = f"it is Ollama, whose own API is now used, with context_tokens = {self._route['num_ctx']}"
                raise ProviderError(f"{self._name}: {notice}", "adapted", billed)

    def _explain(self, error: Exception, options: RequestOptions, most: Usage, sent_to: str) -> SkilltuneError:
        detail = _LITELLMS_WORDS.sub("", " ".join(hide(_text(str(error)), self._in_errors).split()))
        failure = explain(error, self._name, detail.strip()[:300] or "no cause given", most, self._serves_a_program)
        # litellm makes this change by itself only at OpenAI's own address.
        if _WANTS_RESPONSES.search(detail) and "responses/" not in sent_to:
            self._route = self._route | {"model": self._responses_name}
            return ProviderError(f"{self._name}: it asks for the Responses API, which is now used", "adapted")
        if isinstance(failure, RefusedRequestError) and (adjustment := options.after_refusal(detail)):
            return self._adjust(adjustment, options, Usage())
        return failure

    def _explain_passed(self, error: Exception, original: OriginalRequest, options: RequestOptions) -> SkilltuneError:
        # A program's limit is far above what a reply that broke off can have cost.
        written = min(options.reply_tokens, original.received + REPLY_TOKENS)
        _, lost = self._pricing.bounds([Message(role="user", content=original.as_billed())], written)
        failure = self._explain(error, options, lost, self._route["model"])
        if original.received and isinstance(failure, ProviderError):  # a filter, too, may break off what is paid for
            failure.billed = lost
        is_refused = isinstance(failure, RefusedRequestError) or status_of(error) in (404, 405)
        # A server that has never taken one may speak only a part of the API.
        if is_refused and not self._takes_originals.setdefault(original.api, False):
            return ProviderError(f"{failure}; so the program's requests are now translated", "adapted")
        return failure

    def _adjust(self, adjustment: Adjustment, used: RequestOptions, billed: Usage) -> ProviderError:
        with self._lock:
            for key, options in self._options.items():
                if options is used:  # else another call has learnt something since, which is tried first
                    self._options[key] = used.model_copy(update=adjustment.change)
        return ProviderError(f"{self._name}: {adjustment.notice}", "adapted", billed)


def _as_billed(messages: Sequence[Message], hints: Hints) -> list[Message]:
    """The conversation with its tools and their calls as text, since they are paid for as that."""
    tools = [Message(role="system", content=json.dumps(hints.tools))] if hints.tools else []
    return tools + [
        Message(role=each.role, content=json.dumps(each.native, ensure_ascii=False)) if each.native else each
        for each in messages
    ]


def _calling(message: Any, text: str) -> str:
    """As JSON, a reply that calls tools. Some providers want its reasoning back with the results."""
    if not getattr(message, "tool_calls", None):
        return ""
    return _text(json.dumps(message.model_dump(exclude_none=True) | {"content": text or None}, ensure_ascii=False))


def _route(address: str | None, provider: str, key: str | None) -> dict[str, Any]:
    """The arguments that send a call to `api_base`.

    litellm takes neither a password nor, for most providers, a query as part of an address.
    """
    if not address:
        return {}
    route: dict[str, Any] = {"api_base": without_credentials(address)}
    if token := basic_token(address):
        route["extra_headers"] = {"Authorization": f"Basic {token}"}
    query = urlsplit(address).query
    if provider != "openai":
        return route | {"api_base": route["api_base"] + (query and f"?{query}")}
    # The OpenAI client insists on a key even for a self-hosted server that wants none.
    route["api_key"] = key or os.environ.get("OPENAI_API_KEY") or "none"
    if query:
        from openai import AsyncOpenAI

        route["client"] = AsyncOpenAI(
            base_url=route["api_base"], api_key=route["api_key"], default_query=dict(parse_qsl(query)), max_retries=0
        )
    return route


def _text(content: object) -> str:
    """Text that can be stored: JSON can spell half of a surrogate pair, and UTF-8 cannot."""
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""
