"""The model named "handoff": it queues each conversation for a worker of the user's own coding agent."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from skilltune.errors import InfrastructureError, SkilltuneError, StoppedError
from skilltune.handoff.queue import POLL_SECONDS, Mailbox
from skilltune.handoff.worker import as_text
from skilltune.models import clock
from skilltune.models.base import NO_HINTS, Hints, Message, PreparedCall, Reply, Usage
from skilltune.models.tokens import count_tokens

LONGEST_SILENCE = 15 * 60  # seconds in which a worker that owes a reply runs no command; then it has gone
MOST_WORKERS = 5  # for one piece of work, so that one that no worker can finish does not use them up all night
BETWEEN_NOTICES = 300  # seconds
LONG_REPLY_TOKENS = 8192  # held against budget.tokens, since nothing bounds a worker's reply

WAITING = "Waiting for a worker to answer as the {role}. `skilltune handoff --wait` gives the prompt to start one with."
GIVEN_UP = f"{MOST_WORKERS} workers in turn left the same conversation before it was over"


def is_handed_off(name: str) -> bool:
    return name == "handoff"


class WorkerGoneError(InfrastructureError):
    """A worker left in mid-conversation. That says nothing of the work, which a fresh one can begin again."""


class HandoffModel:
    """Answers for one role, such as the agent, through the workers that `skilltune handoff` serves."""

    def __init__(self, folder: Path, role: str, say: Callable[[str], None]) -> None:
        """`folder` is this command's in the queue. `say` tells the user what is being waited for."""
        self._folder = folder
        self._role = role
        self._say = say
        self._mailboxes: dict[ExitStack, Mailbox] = {}  # by the conversation's mark
        self._last_notice = -math.inf

    def complete(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> Reply:
        return self.prepare(messages, hints).send(hints)

    def prepare(self, messages: Sequence[Message], hints: Hints = NO_HINTS) -> PreparedCall:
        prompt = Usage(prompt_tokens=sum(count_tokens(message.content) for message in messages), dollars=None)
        most = prompt + Usage(reply_tokens=LONG_REPLY_TOKENS)
        return PreparedCall(prompt, most, partial(self._send, messages, prompt))

    def close(self) -> None:
        """There is nothing to close: the folder is the command's."""

    def _send(self, messages: Sequence[Message], prompt: Usage, hints: Hints) -> Reply:
        with ExitStack() as only_this_call:
            mark = hints.conversation or only_this_call
            text, waited = (self._go_on if mark in self._mailboxes else self._begin)(mark, messages, hints)
        return Reply(text=text, usage=prompt + Usage(reply_tokens=count_tokens(text), waited=waited))

    def _begin(self, mark: ExitStack, messages: Sequence[Message], hints: Hints) -> tuple[str, float]:
        """The first reply, and the seconds until its worker came. Until then, another can take a worker's place."""
        began = clock.now()
        for _ in range(MOST_WORKERS):
            mailbox = Mailbox.create(self._folder, self._role)
            mark.callback(mailbox.close)
            with suppress(WorkerGoneError):
                text, taken_at = self._exchange(mailbox, messages, hints)
                self._mailboxes[mark] = mailbox
                mark.callback(self._mailboxes.pop, mark)
                return text, taken_at - began
        raise SkilltuneError(GIVEN_UP)

    def _go_on(self, mark: ExitStack, messages: Sequence[Message], hints: Hints) -> tuple[str, float]:
        """A later reply. The worker remembers the conversation up to its own last reply."""
        known = max((place for place, each in enumerate(messages, 1) if each.role == "assistant"), default=0)
        return self._exchange(self._mailboxes[mark], messages[known:], hints)[0], 0.0

    def _exchange(self, mailbox: Mailbox, messages: Sequence[Message], hints: Hints) -> tuple[str, float]:
        """Sends messages and waits for the reply. Also gives the last time at which the conversation had no worker."""
        turn, seen_at = mailbox.turn, mailbox.worker_seen_at
        sent = taken_at = heard_at = clock.now()
        with suppress(FileNotFoundError):
            mailbox.put_message(turn, as_text(mailbox.ticket, ((each.role, each.content) for each in messages)))
        while (reply := mailbox.reply(turn)) is None:
            # A caller for whom nothing at all is enough has stopped waiting.
            if hints.enough and hints.enough(""):
                raise StoppedError("the wait for a worker was called off")
            if not mailbox.folder.exists() or (seen_at and clock.now() - heard_at > LONGEST_SILENCE):
                mailbox.close()
                self._say(f"A worker for the {self._role} left before its conversation was over.")
                raise WorkerGoneError("the worker left before its conversation was over")
            if (latest := mailbox.worker_seen_at) is None:
                self._notify(taken_at - sent)
            elif latest != seen_at:
                seen_at, heard_at = latest, clock.now()
            time.sleep(POLL_SECONDS)
            taken_at = taken_at if seen_at else clock.now()
        return reply, taken_at

    def _notify(self, waited: float) -> None:
        """Tells the user of the first wait for a worker, and now and then of a long one."""
        is_first = self._last_notice == -math.inf
        if is_first or min(waited, clock.now() - self._last_notice) >= BETWEEN_NOTICES:
            self._last_notice = clock.now()
            self._say(WAITING.format(role=self._role))
