"""All that a worker is shown: its conversation, a page at a time, and always the one command to run next.

A worker is a coding agent with a shell, whose every command costs it a turn, times out after about two minutes, and
is cut off at about 30,000 characters.
"""

import shlex
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from skilltune.errors import InputError
from skilltune.handoff.queue import POLL_SECONDS, Queue

PAGE_CHARS = 24_000
OVER = "The conversation is over. Run no more commands."

_PROMPT = """\
You stand in for a language model in one conversation. Run this shell command, and do as it prints until it says \
that the conversation is over. Use no other command, tool or file. Then answer only "done".

{command}"""

_OPENING = """\
You are the assistant in the conversation below. Write each reply as you would in a chat, and send it with the \
command at the end. Code in a reply is run for you, elsewhere: run none yourself, and read no files."""

_HOW_TO_REPLY = """\
Send your reply, and get the next message, with:

{command} <<'END_OF_REPLY'
your reply
END_OF_REPLY"""


def prompt_for(launcher: str, ticket: str) -> str:
    """What to tell a fresh worker."""
    return _PROMPT.format(command=_command(launcher, "take", ticket))


def as_text(ticket: str, messages: Iterable[tuple[str, str]]) -> str:
    """Messages, each a role and its text, under headings that no message can forge, since none knows the ticket."""
    return "\n".join(f"{_heading(ticket, role)}\n{text}" for role, text in messages)


class Worker:
    """Carries out the commands of the worker with one ticket. Each gives the text to print."""

    def __init__(self, queue: Queue, ticket: str, launcher: str, seconds: float) -> None:
        """`seconds` is the longest that a command waits for a message."""
        self._mailbox = queue.find(ticket)
        self._ticket = ticket
        self._launcher = launcher
        self._seconds = seconds

    def take(self) -> str:
        if self._mailbox and self._mailbox.turn > 1:
            raise InputError(
                "this conversation has a worker already; if that is you, go on with the last command that you were "
                "given, and otherwise stop"
            )
        return self.read()

    def reply(self, turn: int, text: str) -> str:
        """Sends the reply to a message, and waits for the next. The same command twice sends it once."""
        if not (mailbox := self._mailbox):
            return OVER
        if not text.strip():
            raise InputError("the reply is empty, so nothing was sent; give it on standard input, or name its file")
        if mailbox.message(turn) is None and mailbox.is_open:
            raise InputError(f"there is no message {turn}, so nothing was sent; run: {self._command('read')}")
        with suppress(FileNotFoundError):
            try:
                mailbox.note_worker()
                mailbox.put_reply(turn, text)
            except FileExistsError:
                if mailbox.reply(turn) not in (text, None):
                    raise InputError(
                        f"message {turn} has another reply already, so this one was not sent; if that was not yours, "
                        f"stop, and otherwise run: {self._command('read')}"
                    ) from None
        return self.read()

    def read(self, page: int = 1) -> str:
        """A page of the message that awaits a reply, once there is one."""
        mailbox, deadline = self._mailbox, time.monotonic() + self._seconds
        with suppress(FileNotFoundError):
            while mailbox and mailbox.is_open:
                if (text := mailbox.message(turn := mailbox.turn)) is not None:
                    mailbox.note_worker()
                    return self._page(turn, text, page)
                if time.monotonic() >= deadline:
                    return (
                        f"Your reply was sent, and the next message is not ready. Wait with:\n\n{self._command('read')}"
                    )
                time.sleep(POLL_SECONDS)
        return OVER

    def _page(self, turn: int, text: str, page: int) -> str:
        pages = list(_pages(text))
        if page > len(pages):
            raise InputError(f"the message ends at page {len(pages)}")
        opening = [_OPENING, ""] if turn == page == 1 else []
        before = [_heading(self._ticket, f"page {page} of {len(pages)}")] if page > 1 else []
        if page < len(pages):
            end = f"end of page {page} of {len(pages)}"
            next_step = f"The message goes on. Read the rest before you reply:\n\n{self._command('read', page + 1)}"
        else:
            end, next_step = "end", _HOW_TO_REPLY.format(command=self._command("reply", turn))
        return "\n".join(
            [*opening, *before, pages[page - 1].removesuffix("\n"), _heading(self._ticket, end), next_step]
        )

    def _command(self, name: str, *numbers: int) -> str:
        return _command(self._launcher, name, self._ticket, *map(str, numbers))


def _command(launcher: str, *arguments: str) -> str:
    return shlex.join([launcher, "handoff", *arguments])


def _heading(ticket: str, title: str) -> str:
    return f"=== {title} [{ticket[:6]}] ==="


def _pages(text: str) -> Iterator[str]:
    """Breaks a text after a line, unless that would leave most of a page empty."""
    while len(text) > PAGE_CHARS:
        end = text.rfind("\n", PAGE_CHARS // 2, PAGE_CHARS) + 1 or PAGE_CHARS
        yield text[:end]
        text = text[end:]
    yield text
