"""What `ask` gives."""

from pydantic import JsonValue

from skilltune.frozen import Frozen
from skilltune.models import Message, Usage


class Answer(Frozen):
    """The result of `skilltune ask`."""

    answered: bool
    answer: JsonValue
    problem: str  # why there is none, or the error that followed it
    transcript: tuple[Message, ...]
    trace: dict[int, tuple[str, ...]]  # by the place of the reply in the transcript
    usage: Usage
    seconds: float
