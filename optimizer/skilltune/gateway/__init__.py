"""Lets code in the sandbox call a model, while the host keeps the keys and the count."""

from skilltune.gateway.connection import Gateway
from skilltune.gateway.session_meter import NeedsModelError, SessionMeter

__all__ = ["Gateway", "NeedsModelError", "SessionMeter"]
