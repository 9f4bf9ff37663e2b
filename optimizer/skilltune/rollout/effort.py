"""Counts what an attempt took, in the same way for every kind of agent: by watching its calls to the model."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile

from skilltune.agents import Attempt
from skilltune.models import NO_HINTS, Hints, Message, Model, Reply, Sent, Usage, count_tokens
from skilltune.store import Effort

_Said = Counter[tuple[str, str]]  # messages, by role and text


class CountingModel:
    """The agent's model for one rollout. It counts the calls, and each token the first time that it is billed.

    The provider's own figures are used, so hidden reasoning and a program's tools are in them. Only what a call
    repeats is taken off.
    """

    def __init__(self, model: Callable[[], Model]) -> None:
        self.sent: dict[Sent, None] = {}  # each form of call, in order
        self._model = model
        self._calls: list[tuple[_Said, int, int]] = []  # each one's prompt, its tokens, and those that may come back
        self._heard: _Said = Counter()
        self._tokens = 0
        self._lock = threading.Lock()  # a program may make several calls at once

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        reply = self._model().complete(messages, hints)
        prompt, billed = _said(messages), reply.usage.prompt_tokens
        with self._lock:
            self._tokens += max(0, billed - self._repeated(prompt, billed)) + reply.usage.reply_tokens
            self._calls.append((prompt, billed, reply.usage.reply_tokens if hints.asked else 0))
            self._heard |= prompt
            if reply.sent:
                self.sent[reply.sent] = None
        return reply

    def close(self) -> None:
        """The model is not ours."""

    def effort(self, attempt: Attempt, in_sandbox: Usage, *, sees_every_call: bool) -> Effort:
        """`in_sandbox` is what its code spent on a model. A user's function may call a model that we do not see."""
        transcript, turns = attempt.transcript, len(self._calls) - attempt.side_calls
        # The last output reaches no model here, but a client would show it to one.
        tokens = self._tokens + _length(_said(takewhile(lambda last: last.role != "assistant", reversed(transcript))))
        if not (turns and sees_every_call):
            turns = max(turns or len(attempt.turns), 1)
            tokens = max(tokens, _length(_said(transcript)))
        dollars = (attempt.usage + in_sandbox).dollars if self._calls or sees_every_call else None
        return Effort(turns=turns, tokens=tokens + in_sandbox.tokens, dollars=dollars)

    def _repeated(self, prompt: _Said, billed: int) -> int:
        """The tokens of the call that a prompt continues, and of whatever else in it was said before."""
        if not self._calls:
            return 0
        continued, before, written = next((call for call in self._calls[::-1] if call[0] <= prompt), (_Said(), 0, 0))
        replies = _Said({(role, text): times for (role, text), times in prompt.items() if role == "assistant"})
        # A program sends hidden reasoning back. It shows only as tokens that no new message accounts for.
        with_reasoning = min(before + written, billed - _length(prompt - continued - replies)) if written else 0
        return max(with_reasoning, before + _length((prompt & self._heard | replies) - continued))


def _said(messages: Iterable[Message]) -> _Said:
    return Counter((message.role, message.content) for message in messages)


def _length(said: _Said) -> int:
    return sum(times * count_tokens(text) for (_, text), times in said.items())
