"""Joins a session to the model of [sandbox.model]."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager

from skilltune.gateway.account import Account, Ration
from skilltune.gateway.chat_completions import paths, variables
from skilltune.gateway.server import new_key, serving
from skilltune.models import Model
from skilltune.sandbox import Policy, as_text
from skilltune.workspace import Config

DEFAULT_TOKENS = 200_000
SHARE_OF_THE_BUDGET = 0.1


class Gateway:
    def __init__(self, config: Config) -> None:
        self._section = config.sandbox.model
        self._budget = config.budget

    def account(self, model: Model | None = None) -> Account:
        """One session's account. Without the model, as in a free check, its calls are refused."""
        return Account(model, self._ration())

    @contextmanager
    def connected(self, policy: Policy, account: Account) -> Iterator[Policy]:
        """The policy for one session. At its end, raises any failure of a call that was not the code's own doing."""
        if self._section is None:
            yield policy
            return
        key = new_key()
        with serving(paths(account), key) as endpoint, closing(account):
            env = policy.env | variables(as_text(endpoint), key)
            yield policy.model_copy(update={"connect": policy.connect | {endpoint: endpoint}, "env": env})
        account.settle()

    def _ration(self) -> Ration:
        section, budget = self._section, self._budget
        if section is None:
            return Ration(calls=0, tokens=0)
        if section.tokens_per_rollout:
            return Ration(section.calls_per_rollout, section.tokens_per_rollout)
        tokens, dollars = (SHARE_OF_THE_BUDGET * (limit or math.inf) for limit in (budget.tokens, budget.dollars))
        return Ration(section.calls_per_rollout, min(DEFAULT_TOKENS, tokens), dollars)
