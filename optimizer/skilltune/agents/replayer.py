"""An agent that only runs code that another has written."""

from collections.abc import Sequence

from skilltune.agents.base import Attempt, Turn
from skilltune.agents.code_agent import observation
from skilltune.models import Message, Usage
from skilltune.sandbox import Session


class Replayer:
    def __init__(self, turns: Sequence[str]) -> None:
        self._turns = turns

    def attempt(self, skill: str, prompt: str, session: Session) -> Attempt:
        messages = [Message(role="user", content=prompt)]
        turns = []
        for code in self._turns:
            execution = session.run(code)
            turns.append(Turn(code=code, execution=execution))
            messages.append(Message(role="assistant", content=f"```python\n{code}\n```"))
            messages.append(Message(role="user", content=observation(execution)))
            if execution.submitted or not execution.alive:
                break
        return Attempt(transcript=tuple(messages), turns=tuple(turns), usage=Usage())
