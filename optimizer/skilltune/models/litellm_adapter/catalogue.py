"""What litellm knows of providers and models: their names, APIs, keys, limits and prices."""

import os
from collections.abc import Mapping
from functools import cache
from urllib.parse import urlsplit

from skilltune.errors import InputError
from skilltune.models.litellm_adapter.library import Json, event_loop, loaded_litellm


def find_provider(model: str, api_base: str | None) -> tuple[str, str, str | None, str | None]:
    """A model's name at its provider, the provider's name, and the key and the address that litellm finds for it."""
    library = loaded_litellm()
    try:
        name, provider, key, address = library.get_llm_provider(model, api_base=api_base)
    except library.BadRequestError:
        raise InputError(f"unknown model {model!r}: use 'local', or a litellm name such as 'openai/NAME'") from None
    event_loop()  # now, since the first calls may come from several threads at once
    return name, provider, key, address


def speaks_responses(model: str, address: str | None) -> bool:
    """Whether a model under openai/ has the Responses API. Many servers that go by that name have only chat."""
    address = address or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")
    is_at_openai = not address or f".{urlsplit(address).hostname}".endswith(".api.openai.com")
    is_listed = loaded_litellm().model_cost.get(model, {}).get("litellm_provider") == "openai"
    return is_at_openai or is_listed or model.startswith("responses/")


def unset_variables(model: str) -> list[str]:
    """The variables in which litellm would look for a model's credentials, and finds none."""
    return list(loaded_litellm().validate_environment(model)["missing_keys"])


def listed_longest_reply(model: str) -> int | None:
    try:
        longest: int | None = loaded_litellm().model_cost[model].get("max_output_tokens")
    except KeyError:
        return listed_longest_reply(model.partition("/")[2]) if "/" in model else None
    return longest


def effort_arguments(provider: str, effort: str | None) -> Json:
    """litellm refuses an effort for a model that it does not list, though a server of chat completions may take it."""
    allowed = {"allowed_openai_params": ["reasoning_effort"]} if _takes_chat_completions(provider) else {}
    return {"reasoning_effort": effort, **allowed} if effort else {}


def _takes_chat_completions(provider: str) -> bool:
    return provider in ("openai", "azure", "openrouter", "mistral", *loaded_litellm().openai_compatible_providers)


@cache
def api_used(model: str, api_base: str | None, effort: str | None, *, has_tools: bool) -> str:
    """The API in which litellm calls a model. One that only its provider speaks has the provider's name."""
    name, provider, _, _ = find_provider(model, api_base)
    if not _takes_chat_completions(provider):
        return "messages" if provider == "anthropic" else provider
    tools = [{"type": "function"}] if has_tools else None
    info, _ = loaded_litellm().main.responses_api_bridge_check(name, provider, None, tools, effort, api_base=api_base)
    return "responses" if info.get("mode") == "responses" else "chat completions"


def anthropic_access(api_base: str | None) -> tuple[str, Mapping[str, str]]:
    """Anthropic's address, and the headers that carry the key if there is one."""
    loaded_litellm()
    from litellm.llms.anthropic.common_utils import AnthropicModelInfo

    return str(AnthropicModelInfo.get_api_base(api_base)), AnthropicModelInfo.get_auth_header(None, api_base) or {}


def listed_price(model: str, prompt: int, reply: int, read: int, written: int) -> float | None:
    """Dollars for these tokens, of which some were `read` from a cache or `written` to it. None if it is unlisted."""
    try:
        parts = loaded_litellm().cost_per_token(
            model, prompt, reply, cache_read_input_tokens=read, cache_creation_input_tokens=written
        )
    except Exception:  # litellm raises a bare Exception for an unpriced model
        return None
    return float(sum(parts)) or None
