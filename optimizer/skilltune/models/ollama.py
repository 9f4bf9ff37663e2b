"""Keeps Ollama from dropping part of a long conversation unseen, which only its own API lets a request forbid."""

import os
import re
from collections.abc import Mapping
from typing import Any

from skilltune.models.base import ModelSettings
from skilltune.models.litellm_adapter.calls import get_json
from skilltune.models.secrets import without_credentials

PROVIDERS = ("ollama", "ollama_chat")
FINGERPRINT = "fp_ollama"  # of its replies in OpenAI's API
CONTEXT_TOKENS = 32_768  # its own default can be 4,096; it lowers this to what the model can take
OLDEST = (0, 12, 6)  # that obeys `truncate` and `shift`
UNRELEASED = (0, 0, 0)  # the version of a build from source

TOO_OLD = "this Ollama drops part of a long conversation without saying so; upgrade it to 0.12.6 or later"
OUT_OF_REACH = (
    "it is Ollama behind a proxy, and drops part of a long conversation without saying so; "
    "make sure that its OLLAMA_CONTEXT_LENGTH is enough, or set api_base to Ollama itself"
)


def arguments(name: str, settings: ModelSettings) -> dict[str, Any]:
    """The arguments that make Ollama refuse a conversation that is too long."""
    return {
        "model": f"ollama_chat/{name}",  # "ollama/" would flatten it into one message
        "num_ctx": settings.context_tokens or CONTEXT_TOKENS,
        "extra_body": {"truncate": False, "shift": False},
    }


def own_address(provider: str, given: str | None) -> str:
    """Where its own API is, if no proxy stands in the way. This reads the variables that litellm does."""
    if provider in PROVIDERS:
        given = given or os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434"
    else:
        given = (
            given or os.environ.get(f"{provider.upper()}_BASE_URL") or os.environ.get(f"{provider.upper()}_API_BASE")
        )
    return re.sub(r"(/v1|/api/chat)?/*$", "", without_credentials(given or ""), count=1)


def version_at(address: str, headers: Mapping[str, str]) -> tuple[int, ...] | None:
    """None if Ollama's own API does not answer there."""
    version = re.match(r"(\d+)\.(\d+)\.(\d+)", str(get_json(f"{address}/api/version", headers).get("version")))
    return tuple(map(int, version.groups())) if version else None
