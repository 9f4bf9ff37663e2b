"""The queue of conversations, as files that only their owner can read.

    runs/handoff/COMMAND.lock     held for as long as the command lives
    runs/handoff/COMMAND/TICKET/  a conversation, which is over once its folder has gone or that lock is free

A worker starts a process for every reply, so this module imports little.
"""

import hashlib
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from skilltune.errors import InputError
from skilltune.liveness import holding, is_held

POLL_SECONDS = 0.1
_OVER = ".over"


class Mailbox:
    """One conversation's messages and replies, numbered from 1. Once it is over, a write raises `FileNotFoundError`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ticket = folder.name

    @classmethod
    def create(cls, command: Path, role: str) -> Self:
        """A new conversation of the command with that folder. Its ticket is random, so that it tells nothing."""
        mailbox = cls(command / _with_check(secrets.token_hex(5)))
        mailbox.folder.mkdir()
        mailbox._write("role", role)
        return mailbox

    @property
    def is_open(self) -> bool:
        return self.folder.exists() and is_held(_lock_of(self.folder.parent))

    @property
    def role(self) -> str | None:
        return self._read("role")

    @property
    def turn(self) -> int:
        """The number of the first message without a reply. It may not have been sent yet."""
        turn = 1
        while (self.folder / f"reply-{turn}").exists():
            turn += 1
        return turn

    def message(self, turn: int) -> str | None:
        return self._read(f"message-{turn}")

    def reply(self, turn: int) -> str | None:
        return self._read(f"reply-{turn}")

    def put_message(self, turn: int, text: str) -> None:
        self._write(f"message-{turn}", text)

    def put_reply(self, turn: int, text: str) -> None:
        """Raises `FileExistsError` if the message has a reply already."""
        self._write(f"reply-{turn}", text)

    @property
    def worker_seen_at(self) -> float | None:
        """When its worker last ran a command; None until one has taken it."""
        return self._touched_at("seen")

    def note_worker(self) -> None:
        (self.folder / "seen").touch()

    def was_offered_within(self, seconds: float) -> bool:
        return time.time() - (self._touched_at("offered") or 0) < seconds

    def note_offer(self) -> None:
        (self.folder / "offered").touch()

    def close(self) -> None:
        """Ends the conversation. The renaming does so at one stroke, also for a worker who is writing."""
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder.rename(self.folder.with_suffix(_OVER)), ignore_errors=True)

    def _write(self, name: str, text: str) -> None:
        """A link makes the file appear whole, and only once."""
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
            draft.write(text.encode(errors="replace"))
        os.link(draft.name, self.folder / name)
        with suppress(FileNotFoundError):  # a reply may end the conversation at once
            Path(draft.name).unlink()

    def _read(self, name: str) -> str | None:
        with suppress(FileNotFoundError):
            return (self.folder / name).read_bytes().decode()
        return None

    def _touched_at(self, name: str) -> float | None:
        with suppress(FileNotFoundError):
            return (self.folder / name).stat().st_mtime
        return None


class Queue:
    """The conversations of all the commands that are running in one workspace."""

    def __init__(self, runs: Path) -> None:
        self.runs = runs
        self._folder = runs / "handoff"

    @contextmanager
    def joined(self) -> Iterator[Path]:
        """Yields a folder for the conversations of this command, and removes it afterwards."""
        self._folder.mkdir(parents=True, exist_ok=True)
        self._folder.chmod(0o700)
        (self._folder / ".gitignore").write_text("*\n")
        self.commands()
        command = self._folder / secrets.token_hex(6)
        # The lock comes before the folder, which others would otherwise take for a killed command's.
        with holding(_lock_of(command)):
            command.mkdir()
            try:
                yield command
            finally:
                _remove(command)

    def commands(self) -> list[Path]:
        """The folders of the commands that are running. What a killed one left is removed."""
        running = []
        for command in self._folder.glob("*/"):
            if is_held(_lock_of(command)):
                running.append(command)
            else:
                _remove(command)
        return running

    def conversations(self) -> list[Mailbox]:
        """Those under way, in the order of their tickets, which is no order."""
        found = []
        for command in self.commands():
            with suppress(FileNotFoundError):  # it has just ended
                found += [Mailbox(each) for each in command.iterdir() if (each / "message-1").exists()]
        return sorted((each for each in found if not each.ticket.endswith(_OVER)), key=lambda each: each.ticket)

    def find(self, ticket: str) -> Mailbox | None:
        """The ticket's conversation, or None if it is over."""
        if not re.fullmatch("[0-9a-f]{12}", ticket) or _with_check(ticket[:-2]) != ticket:
            raise InputError(f"{ticket!r:.40} is not a ticket; copy the command exactly as it was given")
        return next((each for each in self.conversations() if each.ticket == ticket), None)


def _with_check(digits: str) -> str:
    """Adds two check digits, so that a miscopied ticket is not taken for one whose conversation is over."""
    return digits + hashlib.sha256(digits.encode()).hexdigest()[:2]


def _lock_of(command: Path) -> Path:
    return command.with_suffix(".lock")


def _remove(command: Path) -> None:
    shutil.rmtree(command, ignore_errors=True)
    _lock_of(command).unlink(missing_ok=True)
