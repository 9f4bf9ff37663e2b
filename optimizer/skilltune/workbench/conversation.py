"""The conversation in which a model works at a workbench, bounded by its turns and its time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Generic

from skilltune.agents.code_agent import observation
from skilltune.agents.replies import ends_with_code, extract_code
from skilltune.models import ContextOverflowError, ConversationMark, Hints, Message, Model, Reply, clock
from skilltune.models.handoff import WorkerGoneError
from skilltune.privacy import hide_private
from skilltune.sandbox.execution import clipped
from skilltune.workbench.bench import Requests, Workbench
from skilltune.workspace.config import ProposerSection

LONGEST_MESSAGE = 23_000  # characters
LAST_TURNS = 4  # in which it is told to deliver
LAST_SHARE_OF_TIME = 0.25
OUTPUT_KEPT = 300  # characters of each old output, once the conversation has outgrown the context

_UNDONE = (
    "The sandbox was restarted. Your variables are gone, and so are this code's changes to files and its requests."
)
_CUT_SHORT = "Your reply reached the limit on its length, and nothing was run. Write less in each, such as one file."
_UNDELIVERED = (
    "Nothing was run, and only what you deliver() is kept. Go on with a ```python block, or reply without code to end."
)


class BenchConversation(ABC, Generic[Requests]):
    """Runs a model's code, reply after reply. A subclass carries out its requests, among them one named `deliver`."""

    def __init__(
        self,
        model: Callable[[], Model],
        bench: Workbench[Requests],
        limits: ProposerSection,
        seconds_left: Callable[[], float] = lambda: math.inf,
    ) -> None:
        """`limits` gives the turns and the seconds. `seconds_left` are those of the whole command."""
        self.bench = bench
        self.seconds = min(limits.seconds, seconds_left())
        self._model = model
        self._max_turns = limits.max_turns
        self._seconds_left_in_all = seconds_left
        self._mark = ConversationMark()
        self._deadline = clock.now() + self.seconds

    @abstractmethod
    def answers(self, requests: Requests) -> Iterable[str]:
        """Carries out what one piece of code asked for, and says what came of it."""

    @abstractmethod
    def has_delivered(self) -> bool:
        """Whether a reply without code ends the conversation at once. If not, the model is reminded first."""

    def is_last(self, reply: str) -> bool:
        """Whether this reply ends the conversation, whatever code it holds."""
        return False

    def is_over(self) -> bool:
        """Whether nothing more is wanted of the model. A call that is under way then raises `StoppedError`."""
        return False

    @property
    def seconds_left(self) -> float:
        return min(self._deadline - clock.now(), self._seconds_left_in_all())

    def converse(self, instructions: str, opening: str) -> str:
        """Runs the model's code until it is done, and gives its last words, or else why it was stopped."""
        messages = [Message(role="system", content=instructions), Message(role="user", content=opening)]
        was_reminded = False
        with ExitStack() as ending:
            ending.callback(lambda: self._mark.close())
            for turns_left in reversed(range(self._max_turns)):
                reply = self._ask(messages, Hints(enough=self._is_enough, may_continue=turns_left > 0))
                code = extract_code(reply.text)
                if self.is_last(reply.text):
                    return reply.text
                if reply.cut_short:
                    told = _CUT_SHORT
                elif code:
                    told, was_reminded = self._run(code), False
                elif was_reminded or self.has_delivered():
                    return reply.text
                else:
                    told, was_reminded = _UNDELIVERED, True
                if self.is_over():
                    return "nothing more was wanted"
                if self.seconds_left <= 0:
                    return f"its {self.seconds:.0f} seconds ran out"
                messages += [
                    Message(role="assistant", content=reply.text or "(no reply)"),
                    Message(role="user", content=f"{told}\n\n{self._what_is_left(turns_left)}"),
                ]
        return "its turns ran out"

    def _is_enough(self, reply: str) -> bool:
        return self.is_over() or ends_with_code(reply)

    def _what_is_left(self, turns: int) -> str:
        is_late = turns <= LAST_TURNS or self.seconds_left < LAST_SHARE_OF_TIME * self.seconds
        urging = " Deliver now: work that is not delivered is lost." if is_late else ""
        return f"[Replies left: {turns}. Minutes left: {self.seconds_left / 60:.0f}.{urging}]"

    def _ask(self, messages: list[Message], hints: Hints) -> Reply:
        def complete() -> Reply:
            return self._model().complete(messages, hints.model_copy(update={"conversation": self._mark}))

        try:
            reply = complete()
        except WorkerGoneError:  # a fresh one is shown the whole conversation, and the sandbox is as it was left
            self._mark.close()
            self._mark = ConversationMark()
            reply = complete()
        except ContextOverflowError:
            outputs = messages[3:-1:2]
            if all(len(output.content) <= OUTPUT_KEPT for output in outputs):
                raise
            messages[3:-1:2] = [Message(role="user", content=clipped(each.content, OUTPUT_KEPT)) for each in outputs]
            reply = complete()
        self._deadline += reply.usage.waited
        return reply

    def _run(self, code: str) -> str:
        """Runs the code and then its requests, and says what came of both."""
        execution, requests = self.bench.run(code)
        answers = clipped(_UNDONE if requests is None else "\n\n".join(self.answers(requests)), LONGEST_MESSAGE // 2)
        shown = clipped(observation(execution), LONGEST_MESSAGE - len(answers))
        return hide_private(f"{shown}\n\n{answers}".strip())
