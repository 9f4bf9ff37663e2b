"""The built-in agent: it writes Python, reads the output, and goes on."""

from skilltune.agents.base import Attempt, Turn
from skilltune.agents.fences import ends_with_code, extract_code
from skilltune.models import ContextOverflowError, Hints, Message, Model, Usage
from skilltune.sandbox import Execution, Session

INSTRUCTIONS = """\
You solve tasks by writing Python. Reply with one ```python code block. It is run, and you see its output. \
Variables and files last between replies. Print the answer last, or pass it to submit(). \
When the answer has been printed, reply without code."""

NO_CODE = "Nothing was run. Reply with a ```python code block that prints the answer."

# A small model often answers in prose. Any example would cure that, and be credited for teaching our protocol.
FIRST_REPLY_OPENS = "```python"


class CodeAgent:
    def __init__(self, model: Model, *, max_turns: int) -> None:
        self._model = model
        self._max_turns = max_turns

    def attempt(self, skill: str, prompt: str, session: Session) -> Attempt:
        messages = [
            Message(role="system", content=f"{INSTRUCTIONS}\n\n{skill}".strip()),
            Message(role="user", content=prompt),
        ]
        turns: list[Turn] = []
        usage = Usage()
        for turns_left in reversed(range(self._max_turns)):
            opening = "" if turns else FIRST_REPLY_OPENS
            hints = Hints(opening=opening, enough=ends_with_code, may_continue=turns_left > 0)
            try:
                reply = self._model.complete(messages, hints)
            except ContextOverflowError:
                return Attempt(transcript=tuple(messages), turns=tuple(turns), usage=usage, overflowed=True)
            usage += reply.usage
            # Providers refuse an empty message, which is what a reply spent wholly on reasoning leaves.
            messages.append(Message(role="assistant", content=reply.text or "(no reply)"))
            code = extract_code(reply.text)
            if code is None:
                if turns and turns[-1].execution.answered:
                    break
                messages.append(Message(role="user", content=NO_CODE))
                continue
            execution = session.run(code)
            turns.append(Turn(code=code, execution=execution))
            messages.append(Message(role="user", content=observation(execution)))
            if execution.submitted or not execution.alive or _is_stuck(turns):
                break
        return Attempt(transcript=tuple(messages), turns=tuple(turns), usage=usage)


def observation(execution: Execution) -> str:
    parts = [f"Output:\n{execution.output.rstrip()}"] if execution.output.strip() else []
    if error := execution.error:
        parts.append(f"Error:\n{error.traceback.strip() or f'{error.kind}: {error.message}'}")
    return "\n\n".join(parts) or "The code ran and printed nothing."


def _is_stuck(turns: list[Turn]) -> bool:
    """The same code gave the same result twice, so another turn would only cost tokens."""
    return len(turns) > 1 and turns[-1] == turns[-2]
