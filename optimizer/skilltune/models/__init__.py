"""Chat models: hosted ones through litellm, and local ones through llama.cpp."""

from pathlib import Path

from skilltune.models.base import (
    NO_HINTS,
    Address,
    ContextOverflowError,
    ConversationMark,
    CostBounded,
    Hints,
    Message,
    Model,
    ModelSettings,
    PreparedCall,
    Price,
    ReasoningEffort,
    Reply,
    Sent,
    Usage,
)
from skilltune.models.faults import DeclinedError, ProviderError, RefusedRequestError
from skilltune.models.handoff import is_handed_off
from skilltune.models.hosted import HostedModel
from skilltune.models.local import full_name, is_local, open_local_model
from skilltune.models.pricing import price_note
from skilltune.models.tokens import TOKENIZER, count_tokens

__all__ = [
    "NO_HINTS",
    "TOKENIZER",
    "Address",
    "ContextOverflowError",
    "ConversationMark",
    "CostBounded",
    "DeclinedError",
    "Hints",
    "Message",
    "Model",
    "ModelSettings",
    "PreparedCall",
    "Price",
    "ProviderError",
    "ReasoningEffort",
    "RefusedRequestError",
    "Reply",
    "Sent",
    "Usage",
    "count_tokens",
    "full_name",
    "is_handed_off",
    "is_local",
    "note_on",
    "open_model",
]


def open_model(settings: ModelSettings, root: Path, *, serves_a_program: bool = False) -> Model:
    """The model that the settings name. The path of a GGUF file is relative to `root`."""
    if is_local(settings.model):
        return open_local_model(settings, root)
    return HostedModel(settings, serves_a_program=serves_a_program)


def note_on(settings: ModelSettings) -> str | None:
    """What the user should know of a model's settings before it is called."""
    if is_local(settings.model) and settings.reasoning_effort:
        return f"Not used, since {settings.model} is a local model: reasoning_effort."
    return price_note(settings)
