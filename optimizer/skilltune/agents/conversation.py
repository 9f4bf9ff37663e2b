"""Keeps the record of an attempt while it is being made."""

from collections.abc import Sequence
from typing import Literal, Self

from skilltune.agents.base import Attempt, Onlooker, Turn
from skilltune.models import ContextOverflowError, ConversationMark, Hints, Message, Model, Usage
from skilltune.sandbox import Execution, Session


class Conversation:
    """An agent's messages, the code that it has run, and what its model has cost so far.

    An agent that asks a model does so within a `with` block, whose end tells the model that no more will come.
    """

    def __init__(self, sandbox: Session, *opening: Message, onlooker: Onlooker | None = None) -> None:
        self.messages = list(opening)
        self.turns: list[Turn] = []
        self.usage = Usage()
        self._sandbox = sandbox
        self._trace: dict[int, tuple[str, ...]] = {}
        self._onlooker = onlooker
        self._mark = ConversationMark()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._mark.close()

    def ask(self, model: Model, hints: Hints, messages: Sequence[Message] = ()) -> str:
        """The model's next reply, which the caller has yet to `say`. `messages` are sent in place of all."""
        try:
            reply = model.complete(messages or self.messages, hints.model_copy(update={"conversation": self._mark}))
        except ContextOverflowError as overflow:
            self.usage += Usage(waited=overflow.waited)
            raise
        self.usage += reply.usage
        return reply.text

    def say(self, role: Literal["user", "assistant"], text: str) -> None:
        # Providers refuse an empty message, which is what a reply spent wholly on reasoning leaves.
        self.messages.append(Message(role=role, content=text or "(no reply)"))
        if self._onlooker:
            self._onlooker.said(self.messages[-1])

    def run(self, code: str) -> Execution:
        """Runs code on behalf of the latest message."""
        execution = self._sandbox.run(code)
        if execution.trace:
            place = len(self.messages) - 1
            self._trace[place] = (*self._trace.get(place, ()), *execution.trace)
            if self._onlooker:
                self._onlooker.traced(execution.trace)
        # Kept apart, so that nothing that an agent decides can depend on it.
        execution = execution.model_copy(update={"trace": ()})
        self.turns.append(Turn(code=code, execution=execution))
        return execution

    def result(self, *, overflowed: bool = False, words: str = "", ending: Execution | None = None) -> Attempt:
        return Attempt(
            transcript=tuple(self.messages),
            turns=tuple(self.turns),
            usage=self.usage,
            trace=self._trace,
            overflowed=overflowed,
            words=words,
            ending=ending,
        )
