"""What every agent takes and gives."""

from typing import Protocol

from skilltune.frozen import Frozen
from skilltune.models import Message, Usage
from skilltune.sandbox import Execution, Session


class Turn(Frozen):
    code: str
    execution: Execution


class Attempt(Frozen):
    transcript: tuple[Message, ...]
    turns: tuple[Turn, ...]  # those in which code ran
    usage: Usage
    overflowed: bool = False


class Agent(Protocol):
    def attempt(self, skill: str, prompt: str, session: Session) -> Attempt:
        """Works on a task in the session. An agent is never told how the task is scored."""
