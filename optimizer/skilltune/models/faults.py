"""What a provider's error means: wait, try again, or stop."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.models.base import ContextOverflowError, Reply, Usage
from skilltune.models.litellm_adapter.calls import headers_of, is_filtered, is_overflow
from skilltune.models.litellm_adapter.catalogue import unset_variables

Kind = Literal[
    "limited",  # the provider asks for fewer calls
    "unavailable",  # it serves nobody at present
    "unreachable",  # no connection was made
    "failed",  # the fault may lie with the provider, or with this one request
    "declined",  # it will never answer this request, though it will others
    "adapted",  # the request has been changed to suit the model, and can be sent at once
]

_REFUSALS = {
    403: "the API key may not use this model",
    404: "the model or its address was not found",
}
_NO_KEY = re.compile(r"missing credentials|missing \w+ api key|api key not valid|unable to locate credentials", re.I)
# These come with the status of a rate limit, a bad request or a bad key, and no waiting cures them.
_NO_QUOTA = re.compile(
    r"insufficient_quota|credit.balance|(spend|usage).limit|insufficient (balance|credits)"
    r"|credits are depleted|spend(ing)? cap|\blimit: 0,|quotaId\W+\w+PerDay"  # Gemini
    r"|key limit exceeded|free-models-per-day",  # OpenRouter
    re.I,
)
# litellm knows only some of the words for a filter and for an overflow, and only from some providers.
_FILTERED = re.compile(
    r"content filtering policy"  # Anthropic
    r"|violating our usage policy|limited access to this content|\b(cyber|bio)_policy|_policy_violation"  # OpenAI
    r"|requires moderation|flagged_input",  # OpenRouter
    re.I,
)
_OVERFLOWED = re.compile(r"context_length_exceeded|maximum context length|exceeds the context (length|window)", re.I)
# vLLM, SGLang, TGI and OpenRouter refuse a prompt that would fit, if the longest reply allowed would not fit after it.
_COUNTS_THE_REPLY = re.compile(
    r"(in|for) the (completion|output)\b|requested \d+ output tokens|your request has \d+ input|than max_model_len"
    r"|tokens \+ `max_new_tokens`"
)
# So do Anthropic's older models, whose API insists on a limit.
_PROMPT_AND_CONTEXT = re.compile(r"exceed context limit: (\d+) \+ \d+ > (\d+)")
_LEAST_ROOM = 2048  # tokens, as thinking takes 1,024
_TEMPLATE_REFUSED = re.compile(r"system message must be at the beginning", re.I)  # llama.cpp gives it a 500
# OpenRouter holds credit for each call under way, and answers 402 to one more.
_CREDIT_IS_HELD = re.compile(r"in.flight (requests|budget)|in_flight_budget")
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")  # Gemini sends no Retry-After
_OVER_THE_RATE_BY_ITSELF = re.compile(r"request too large", re.I)
_NEVER_SENT = re.compile(r"Connect(or\w*)?(Error|Timeout)|ConnectionRefused|gaierror|ProxyError")
_PASSING = (408, 409, 424, 425, 429, 498, 499)
_GAVE_UP_WAITING = (408, 499, 504, 524)  # a gateway did, while the model behind it may have gone on


class ProviderError(InfrastructureError):
    """One try failed, and another may not."""

    def __init__(self, cause: str, kind: Kind = "failed", billed: Usage | None = None, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.kind = kind
        self.billed = billed or Usage()  # what it may have cost
        self.retry_after = retry_after
        self.if_repeated: Reply | None = None  # the answer, should it prove to be no accident


class DeclinedError(InfrastructureError):
    """A provider's filter refused a request, or broke off the reply. An edit can be the cause."""


class RefusedRequestError(SkilltuneError):
    """The provider finds fault with the request itself."""


def status_of(error: BaseException) -> int | None:
    """The HTTP status of the provider's own answer, if there was one. litellm makes one up where there was none."""
    answered = (getattr(link, "response", None) for link in _chain(error) if type(link).__name__ == "HTTPStatusError")
    if response := next(answered, None):
        return int(response.status_code)
    stated = getattr(error, "status_code", None)
    return stated if isinstance(stated, int) and stated not in (408, 500) else None


def explain(error: Exception, name: str, detail: str, most: Usage, serves_a_program: bool) -> SkilltuneError:
    """Our error for one of litellm's. `detail` is its text without secrets, and `most` the call's greatest cost."""
    kinds = " ".join(kind.__name__ for link in _chain(error) for kind in type(link).__mro__)
    said = _words_of(error)
    # First, since the error may quote the prompt, which can hold any of the words below.
    if any(map(is_filtered, _chain(error))) or _FILTERED.search(said):
        return ProviderError(f"{name}: its content filter declined ({detail})", "declined")
    status = 401 if _NO_KEY.search(said) else 400 if _TEMPLATE_REFUSED.search(said) else status_of(error)
    if status == 402 and _CREDIT_IS_HELD.search(said):
        status = 429
    wait = float(delay[1]) if (delay := _RETRY_DELAY.search(said)) else retry_after(headers_of(error))
    if status == 402 or (status in (400, 403, 429) and _NO_QUOTA.search(said)):
        return SkilltuneError(f"{name}: the account's credit or quota is spent ({detail})")
    if status == 429 and _OVER_THE_RATE_BY_ITSELF.search(said):
        return SkilltuneError(f"{name}: one call is over the account's rate limit; lower max_reply_tokens ({detail})")
    if status == 429:
        return ProviderError(f"{name}: rate limited ({detail})", "limited", retry_after=wait)
    if any(map(is_overflow, _chain(error))) or _OVERFLOWED.search(said) or status == 413:
        return ContextOverflowError(f"{name}: {detail}")
    if status == 401:
        return SkilltuneError(f"{name}: {_about_the_key(name, serves_a_program)} ({detail})")
    if status and 300 <= status < 500 and status not in _PASSING:
        refusal = RefusedRequestError if status in (400, 422) else SkilltuneError
        return refusal(f"{name}: {_REFUSALS.get(status, 'the request was refused')} ({detail})")
    if status in (503, 529):
        return ProviderError(f"{name}: overloaded or down ({detail})", "unavailable", retry_after=wait)
    if status and status >= 400:
        billed = most if status in _GAVE_UP_WAITING else None
        return ProviderError(f"{name}: status {status} ({detail})", billed=billed, retry_after=wait)
    if _NEVER_SENT.search(kinds) and "ServerDisconnected" not in kinds:
        return ProviderError(f"{name}: cannot connect ({detail})", "unreachable")
    return ProviderError(f"{name}: the reply was cut off or malformed ({detail})", billed=most)


def has_no_room_for_the_limit(error: Exception) -> bool:
    """Whether a server found its context too small for the prompt and the limit on the reply together."""
    return status_of(error) in (400, 422) and bool(_COUNTS_THE_REPLY.search(_words_of(error)))


def room_for_the_reply(error: Exception) -> int | None:
    """A limit that fits after the prompt, if the error gives the sizes. It is rounded down, since each is recorded."""
    sizes = _PROMPT_AND_CONTEXT.search(_words_of(error))
    room = int(sizes[2]) - int(sizes[1]) if sizes else 0
    return 1 << (room.bit_length() - 1) if room >= _LEAST_ROOM else None


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a provider asks us to wait. A date is read against its own clock, since ours may be wrong."""
    given = {name.lower(): value.strip() for name, value in headers.items()}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", given.get(name, "")):
            return float(given[name]) * unit
    until, now = _date(given.get("retry-after", "")), _date(given.get("date", "")) or datetime.now(UTC)
    return max(0.0, (until - now).total_seconds()) if until else 0.0


def _about_the_key(model: str, serves_a_program: bool) -> str:
    if not (unset := unset_variables(model)):
        return "the API key is missing or wrong"
    cure = 'with a subscription and no key, use the model "handoff" (see `skilltune handoff --help`)'
    also = " and remove agent.preset and agent.command, since a program cannot use it" if serves_a_program else ""
    return f"the API key is missing or wrong (not set: {', '.join(unset)}); {cure}{also}"


def _date(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(text)
        return date if date.tzinfo else date.replace(tzinfo=UTC)
    return None


def _words_of(error: BaseException) -> str:
    return " ".join(f"{link} {getattr(link, 'body', '')}" for link in _chain(error))


def _chain(error: BaseException) -> Iterator[BaseException]:
    seen: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in seen:
        yield link
        seen.append(link)
        link = link.__cause__ or link.__context__
