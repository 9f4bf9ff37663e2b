"""Notices what the agent's code prints, as objects and as text."""

from __future__ import annotations

import builtins
import sys
from types import FrameType

from .failures import AGENT_FILE
from .imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_MOST_KEPT = 20_000_000  # bytes, roughly
_COST_OF_A_PIECE = 50
_LONGEST_TEXT = 200_000
# What these write, they write for their caller. Any other module's output may be a log or a help page.
_WRITERS = ("json", "csv", "pprint")


class PrintRecorder:
    """Records what one run prints.

    A statement that writes to the stream itself shows its text, as `print` shows its last object.
    """

    def __init__(self) -> None:
        streams: Any = sys.stdout, sys.stderr
        self._stream, errors = streams
        self._write = self._stream.write
        self.clear()
        self._stream.write = self._note_write
        write_error: Callable[[str], int] = errors.write

        def note_error(text: str) -> int:
            self.used_stderr = True
            return write_error(text)

        errors.write = note_error
        vars(builtins)["print"] = self._noting(print, _printed)

    def clear(self) -> None:
        self.used_stderr = False
        self.echoed = ""
        self._pieces: list[str] = []
        self._size = 0
        self._object: list[object] = []
        self._own = slice(0, 0)  # the pieces of the last thing that the agent's code showed
        self._statement: object = None

    def last(self) -> list[object]:
        """What the agent's own code showed last, if anything."""
        text = "".join(self._pieces[self._own])
        return self._object or ([text.strip("\r\n")] if text.strip() else [])

    def texts(self) -> list[str]:
        """All that Python code wrote, and the part that the agent's own code wrote last."""
        texts = ("".join(pieces)[-_LONGEST_TEXT:] for pieces in (self._pieces, self._pieces[self._own]))
        return [text.encode(errors="replace").decode() for text in texts if text.strip()]

    def echo(self, text: str) -> None:
        """Shows the agent something that its code did not print."""
        with suppress(OSError, ValueError):
            self._write(text)
            self.echoed = text[-_LONGEST_TEXT:].encode(errors="replace").decode()

    def note_pprint(self) -> None:
        import pprint

        for name in ("pprint", "pp"):
            show = getattr(pprint, name)
            if not hasattr(show, "__wrapped__"):
                setattr(pprint, name, self._noting(show, _pretty_printed))

    def _note_write(self, text: str) -> int:
        written: int = self._write(text)
        if self._size > _MOST_KEPT:
            self._forget_half()
        place = len(self._pieces)
        self._pieces.append(text)
        self._size += len(text) + _COST_OF_A_PIECE
        if text.strip() and (caller := _agents_frame(sys._getframe().f_back)):
            statement = caller.f_code, caller.f_lineno
            goes_on = statement == self._statement or not self._begins_a_line(place)
            self._own = slice(self._own.start if goes_on else place, place + 1)
            self._object, self._statement = [], statement
        return written

    def _forget_half(self) -> None:
        half = len(self._pieces) // 2
        del self._pieces[:half]
        self._size = sum(map(len, self._pieces)) + _COST_OF_A_PIECE * len(self._pieces)
        self._own = slice(max(0, self._own.start - half), max(0, self._own.stop - half))

    def _before(self, place: int) -> str:
        """The last two characters that were written before a piece."""
        return "".join(piece[-2:] for piece in self._pieces[max(0, place - 4) : place])[-2:]

    def _begins_a_line(self, place: int) -> bool:
        return self._before(place)[-1:] in ("", "\n")

    def _noting(self, show: Callable[..., None], find: Callable[..., Any]) -> Callable[..., None]:
        """Wraps a printing function; `find` picks the objects and the stream out of its arguments."""

        def noting(*args: Any, **options: Any) -> None:
            start = len(self._pieces)
            show(*args, **options)
            objects, stream = find(args, options)
            if objects and (stream or sys.stdout) is self._stream and _agents_frame(sys._getframe().f_back):
                self._note_object(objects[-1], start, max(0, len(self._pieces) - 2) if find is _printed else start)

        for name in ("__module__", "__name__", "__qualname__", "__doc__"):
            setattr(noting, name, getattr(show, name, None) or getattr(noting, name))
        vars(noting)["__wrapped__"] = show
        return noting

    def _note_object(self, value: object, start: int, place: int) -> None:
        """Records a printed object, whose own text is at `place`. The call's first text is at `start`."""
        before, end = self._before(place), len(self._pieces)
        runs_on = (
            before[-1:].isalnum() or before.endswith("-") or (before[:1].isdigit() and before.endswith((".", ",")))
        )
        # After a label it stands for itself, but the 7 of `print(1, 7, sep="")` is part of 17.
        if runs_on and "".join(self._pieces[place : place + 1])[:1].isalnum():
            start = min(start, place)
            while not self._begins_a_line(start):
                start -= 1
            self._object, self._own = [], slice(start, end)
        else:
            self._object, self._own = [value], slice(place, end)
        self._statement = None


def _agents_frame(frame: FrameType | None) -> FrameType | None:
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _WRITERS:
        frame = frame.f_back
    return frame if frame and frame.f_code.co_filename.startswith(AGENT_FILE) else None


def _printed(args: tuple[object, ...], options: dict[str, object]) -> tuple[tuple[object, ...], object]:
    return args, options.get("file")


def _pretty_printed(args: tuple[object, ...], options: dict[str, object]) -> tuple[tuple[object, ...], object]:
    return args[:1], args[1] if len(args) > 1 else options.get("stream")
