"""Tells whoever starts the workers how the queue stands, and gives out a prompt for each worker that is needed."""

import time
from contextlib import suppress
from typing import Literal

from skilltune.frozen import Frozen
from skilltune.handoff.launcher import write_launcher
from skilltune.handoff.queue import POLL_SECONDS, Mailbox, Queue
from skilltune.handoff.worker import prompt_for

# In seconds.
TO_ARRIVE = 180  # for a worker whose prompt was given out; then it is given out again
TO_GATHER = 2  # for the conversations that begin together, so that their workers can be started together


class QueueCounts(Frozen):
    """How many of a workspace's conversations wait for a worker, and how many have one."""

    waiting: int
    working: int

    def __str__(self) -> str:
        return f"Conversations: {self.waiting} waiting for a worker, {self.working} being worked on."

    @property
    def with_advice(self) -> str:
        return f"{self} `skilltune handoff` gives the workers' prompts." if self.waiting else str(self)


class WorkerNeeded(Frozen):
    """A conversation that needs a fresh worker. Its role is for choosing one, who is told only the prompt."""

    ticket: str
    role: str
    prompt: str


class Dispatch(QueueCounts):
    """The result of `skilltune handoff`, which is also its JSON."""

    state: Literal["running", "ended"]
    start: tuple[WorkerNeeded, ...]


def count_conversations(queue: Queue) -> QueueCounts | None:
    """None if no command is using the hand-off."""
    conversations = queue.conversations()
    waiting = sum(each.worker_seen_at is None for each in conversations)
    return QueueCounts(waiting=waiting, working=len(conversations) - waiting) if queue.commands() else None


def dispatch(queue: Queue, seconds: float) -> Dispatch:
    """Gives out the prompts that are due, after waiting up to `seconds` for one, or for the commands to end."""
    _wait(queue, seconds)
    start = []
    for mailbox in _due(queue):
        prompt = prompt_for(str(write_launcher(queue.runs)), mailbox.ticket)
        with suppress(FileNotFoundError):  # it has just ended
            mailbox.note_offer()
            start.append(WorkerNeeded(ticket=mailbox.ticket, role=mailbox.role or "", prompt=prompt))
    if counts := count_conversations(queue):
        return Dispatch(state="running", start=tuple(start), **dict(counts))
    return Dispatch(state="ended", start=(), waiting=0, working=0)


def describe_dispatch(found: Dispatch) -> str:
    if found.state == "ended":
        return "No command is using the hand-off: it has ended, or was not started. Its own output says which."
    prompts = [f"--- prompt for the {each.role}, ticket {each.ticket} ---\n{each.prompt}" for each in found.start]
    step = "Start a fresh worker for each prompt below, and tell it nothing else." if prompts else "Start none now."
    return "\n\n".join([f"{found}\n{step} Then run `skilltune handoff --wait` again.", *prompts])


def _due(queue: Queue) -> list[Mailbox]:
    untaken = (each for each in queue.conversations() if each.worker_seen_at is None)
    return [each for each in untaken if not each.was_offered_within(TO_ARRIVE)]


def _wait(queue: Queue, seconds: float) -> None:
    began, has_begun, due, gathered_at = time.monotonic(), False, 0, seconds
    while (waited := time.monotonic() - began) < min(seconds, gathered_at):
        if queue.commands():
            has_begun = True
        elif has_begun:  # else it may be starting, which takes long on a busy machine
            return
        if (now_due := len(_due(queue))) > due:
            due, gathered_at = now_due, waited + TO_GATHER
        time.sleep(POLL_SECONDS)
