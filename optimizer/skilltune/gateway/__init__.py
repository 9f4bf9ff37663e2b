"""Lets code in the sandbox call a model, while the host keeps the keys and the count."""

from skilltune.gateway.account import Account, NeedsModelError
from skilltune.gateway.connection import Gateway

__all__ = ["Account", "Gateway", "NeedsModelError"]
