"""Keeps the models' addresses and keys out of a report, wherever an error or a transcript quotes them."""

import os
from collections.abc import Iterable

from skilltune.models.secrets import SHORTEST, hide, known_secrets
from skilltune.workspace import Config


class Redactor:
    """Hides a config's secrets, and `also` other texts, in whatever it is called on."""

    def __init__(self, config: Config, also: Iterable[str] = ()) -> None:
        passed = (value for name, value in os.environ.items() if name in config.sandbox.env)
        addresses = (own.api_base for own in (*config.agent.models.values(), config.judge, config.sandbox.model) if own)
        secrets = {*also, *passed, *known_secrets(*addresses, config.proposer.api_base)}
        self._secrets = [secret for secret in secrets if len(secret) >= SHORTEST]
        self._done: dict[str, str] = {}  # a night's rollouts repeat the same few errors

    def __call__(self, text: str) -> str:
        """The text with its secrets hidden.

        Call it before text is shortened or split, which could leave half of one.
        """
        if text not in self._done:
            self._done[text] = hide(text, self._secrets)
        return self._done[text]
