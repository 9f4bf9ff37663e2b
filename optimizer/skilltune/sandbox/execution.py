"""What came of running a piece of code."""

import codecs
from typing import Annotated

from pydantic import Field, JsonValue

from skilltune.frozen import Frozen

# The worker keeps well within these, but the code can change the worker.
TraceLines = Annotated[tuple[Annotated[str, Field(max_length=500)], ...], Field(max_length=200)]


class CodeError(Frozen):
    """An exception that the code raised, or a limit that it broke."""

    kind: str
    """An exception's class name, or Timeout, MemoryLimit, DiskLimit, ProcessLimit or Crash."""
    message: str
    traceback: str = ""
    """The code's own lines and the last frame, without paths that vary between runs."""

    @property
    def summary(self) -> str:
        """Its kind and the start of its message, on one line."""
        return f"{self.kind}: {' '.join(self.message.split()):.300}".removesuffix(": ")


class Execution(Frozen):
    """The output, error and answer of one call to a session."""

    output: str
    """Standard output and error of every process, cut to its head and tail."""
    error: CodeError | None
    submitted: bool
    """This code called `submit`."""
    answered: bool
    """The session has an answer so far."""
    answer: JsonValue
    """The submitted value, else the last object that any run printed or evaluated. A run that raises withdraws it."""
    printed: tuple[str, ...] = ()
    """Texts that stand for the answer too: what the code wrote to standard output, whole and in part."""
    called: frozenset[str]
    """The watched names that any run reached."""
    called_directly: frozenset[str]
    """Those that the code called itself, and not from inside the symbol's own package."""
    returned: frozenset[str] = frozenset()
    """Those that gave a result at least once, and did not only raise."""
    alive: bool
    trace: TraceLines = ()
    """What the SDK logged meanwhile. It is for people, and never for the agent."""


class CappedOutput:
    """Keeps the two ends of a stream of any length."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._head = ""
        self._tail = ""
        self._length = 0

    def add(self, chunk: bytes) -> None:
        text = self._decoder.decode(chunk)
        self._length += len(text)
        self._head += text[: self._limit - len(self._head)]
        self._tail = (self._tail + text)[-self._limit :]

    def text(self) -> str:
        """The stream so far, in at most `limit` characters with the marker."""
        if self._length <= self._limit:
            return self._head
        marker = f"\n[... cut from {self._length} characters ...]\n"
        half = (self._limit - len(marker)) // 2
        return self._head[:half] + marker + self._tail[-half:] if half > 0 else self._head


def clipped(text: str, most: int) -> str:
    """The text's two ends, with its length between them if it is longer than `most` characters."""
    output = CappedOutput(most)
    output.add(text.encode(errors="replace"))
    return output.text()
