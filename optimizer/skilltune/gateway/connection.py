"""Joins a session to the model of [sandbox.model]."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from skilltune.gateway.chat_completions import paths, variables
from skilltune.gateway.server import new_key, serving
from skilltune.gateway.session_meter import Quota, SessionMeter
from skilltune.models import Model
from skilltune.sandbox import Policy, as_text
from skilltune.workspace import Budget, Config

DEFAULT_TOKENS = 200_000
SHARE_OF_THE_BUDGET = 0.1


def share_of(budget: Budget) -> tuple[float, float]:
    """The tokens and the dollars that the sandbox may put at stake at once."""
    return SHARE_OF_THE_BUDGET * (budget.tokens or math.inf), SHARE_OF_THE_BUDGET * (budget.dollars or math.inf)


class Gateway:
    """Serves [sandbox.model] to the code that an agent writes, through an endpoint for each session."""

    def __init__(self, config: Config) -> None:
        self._section = config.sandbox.model
        self._budget = config.budget

    def new_meter(self, model: Model | None = None) -> SessionMeter:
        """One session's meter. Without the model, as in a free check, its calls are refused."""
        return SessionMeter(model, self._quota())

    @contextmanager
    def connected(self, policy: Policy, meter: SessionMeter) -> Iterator[Policy]:
        """The policy for one session. At its end, raises any failure of a call that was not the code's own doing."""
        if self._section is None:
            yield policy
            return
        key = new_key()
        with serving(paths(meter), key) as endpoint, meter.serving():
            env = policy.env | variables(as_text(endpoint), key)
            yield policy.model_copy(update={"connect": policy.connect | {endpoint: endpoint}, "env": env})
        meter.settle()

    def _quota(self) -> Quota:
        section, budget = self._section, self._budget
        if section is None:
            return Quota(calls=0, tokens=0)
        if section.tokens_per_rollout:
            return Quota(section.calls_per_rollout, section.tokens_per_rollout)
        tokens, dollars = share_of(budget)
        return Quota(section.calls_per_rollout, min(DEFAULT_TOKENS, tokens), dollars)
