"""Any model that litellm can reach."""

import os
import re
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from skilltune.errors import InfrastructureError, InputError, SkilltuneError
from skilltune.models.base import NO_HINTS, ContextOverflowError, Hints, Message, ModelSettings, Reply, Usage
from skilltune.models.tokens import count_tokens

RETRY_WAITS = (0.5, 2.0, 8.0)
TIMEOUT_SECONDS = 300
DEFAULT_REPLY_TOKENS = 4096

_REFUSALS = {
    400: "the request was refused",
    401: "the API key is missing or wrong",
    403: "the API key may not use this model",
    404: "the model or its address was not found",
}
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")


class HostedModel:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._litellm = _import_litellm()
        try:
            _, provider, key, _ = self._litellm.get_llm_provider(settings.model, api_base=settings.api_base)
        except self._litellm.BadRequestError:
            raise InputError(
                f"unknown model {settings.model!r}: use 'local', or a litellm name such as 'openai/NAME'"
            ) from None
        # The OpenAI client insists on a key even for a self-hosted server that wants none.
        keyless = settings.api_base and provider == "openai" and not (key or os.environ.get("OPENAI_API_KEY"))
        self._api_key = "none" if keyless else None

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        for wait in RETRY_WAITS:
            try:
                return self._ask(messages)
            except InfrastructureError:
                time.sleep(wait)
        return self._ask(messages)

    def close(self) -> None:
        """litellm owns its connections."""

    def _ask(self, messages: Sequence[Message]) -> Reply:
        try:
            response = self._litellm.completion(
                model=self._settings.model,
                messages=[message.model_dump() for message in messages],
                api_base=self._settings.api_base,
                api_key=self._api_key,
                temperature=self._settings.temperature,
                max_tokens=self._settings.max_reply_tokens or DEFAULT_REPLY_TOKENS,
                timeout=TIMEOUT_SECONDS,
                max_retries=0,  # or litellm retries unseen, on top of ours
            )
        except Exception as error:  # litellm's errors have no common base
            raise self._explain(error) from None
        choice = response.choices[0] if response.choices else None
        # Through UTF-8, because JSON can spell half of a surrogate pair and the store cannot.
        text = ((choice and choice.message.content) or "").encode(errors="replace").decode()
        # Spending the whole allowance on reasoning is the model's own doing, so it is scored.
        if not text and not (choice and choice.finish_reason == "length"):
            raise InfrastructureError(f"{self._settings.model}: the reply was empty")
        return Reply(text=text, usage=self._usage(response, messages, text))

    def _usage(self, response: Any, messages: Sequence[Message], text: str) -> Usage:
        reported = getattr(response, "usage", None)
        if reported and reported.prompt_tokens:
            return Usage(
                prompt_tokens=reported.prompt_tokens,
                reply_tokens=reported.completion_tokens,
                dollars=response._hidden_params.get("response_cost") if self._price(1, 1) is not None else None,
            )
        # litellm reads missing usage as free.
        prompt_tokens, reply_tokens = sum(count_tokens(m.content) for m in messages), count_tokens(text)
        return Usage(
            prompt_tokens=prompt_tokens, reply_tokens=reply_tokens, dollars=self._price(prompt_tokens, reply_tokens)
        )

    def _price(self, prompt_tokens: int, reply_tokens: int) -> float | None:
        try:
            parts = self._litellm.cost_per_token(self._settings.model, prompt_tokens, reply_tokens)
        except Exception:  # litellm raises a bare Exception for an unpriced model
            return None
        return float(sum(parts)) or None

    def _explain(self, error: Exception) -> SkilltuneError:
        detail = _without_secrets(" ".join(str(error).split()))[:300]
        if isinstance(error, self._litellm.ContextWindowExceededError):
            return ContextOverflowError(f"{self._settings.model}: {detail}")
        status = 401 if "missing credentials" in detail.lower() else getattr(error, "status_code", 0)
        if status in _REFUSALS and not isinstance(error, self._litellm.ContentPolicyViolationError):
            return SkilltuneError(f"{self._settings.model}: {_REFUSALS[status]} ({detail})")
        return InfrastructureError(f"{self._settings.model}: {detail}")


def _without_secrets(text: str) -> str:
    """Providers quote a rejected key back in their error."""
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(name):
            text = text.replace(value, f"${name}")
    return text


@cache
def _import_litellm() -> Any:
    # Late, because it takes seconds; and offline, because it otherwise fetches prices and tokenizers.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    import litellm

    litellm.disable_hf_tokenizer_download = True
    litellm.suppress_debug_info = True
    return litellm
