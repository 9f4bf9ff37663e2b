"""Keeps the models' addresses and keys out of a report, wherever an error or a transcript quotes them."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import parse_qsl, urlsplit

from skilltune.workspace import Config

HIDDEN = "[hidden]"
SHORTEST = 8  # anything shorter would also match ordinary words

_NAME_OF_A_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|API_BASE|BASE_URL")
# A report is often written where the run's keys are no longer set, so the common shapes are known by sight too.
_SHAPE_OF_A_KEY = re.compile(r"\b(?:(?:sk-|gsk_|xai-|hf_|gh[pousr]_|github_pat_|AIza)[\w-]{20,}|AKIA[A-Z0-9]{16})")


class Redactor:
    def __init__(self, config: Config, also: Iterable[str] = ()) -> None:
        addresses = filter(None, (config.agent.api_base, config.proposer.api_base))
        passed = config.sandbox.env
        secrets = {
            *also,
            *(part for address in addresses for part in _parts(address)),
            *(value for name, value in os.environ.items() if name in passed or _NAME_OF_A_SECRET.search(name)),
        }
        self._secrets = sorted((secret for secret in secrets if len(secret) >= SHORTEST), key=len, reverse=True)
        self._done: dict[str, str] = {}  # a night's rollouts repeat the same few errors

    def __call__(self, text: str) -> str:
        """Call it before a text is shortened or split, which could leave half of a secret."""
        if text not in self._done:
            self._done[text] = self._hide(text)
        return self._done[text]

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return _SHAPE_OF_A_KEY.sub(HIDDEN, text)


def _parts(address: str) -> Iterator[str]:
    """Errors quote the host alone as often as the whole address."""
    yield address.rstrip("/")
    try:
        parts = urlsplit(address)
    except ValueError:
        return
    yield from (parts.netloc.rpartition("@")[2], parts.username or "", parts.password or "")
    yield from (value for _, value in parse_qsl(parts.query))
    if parts.hostname and parts.hostname not in ("localhost", "127.0.0.1"):
        yield parts.hostname
