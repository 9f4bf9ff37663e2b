"""Describes an exception briefly, and in the same words on every run."""

from __future__ import annotations

import errno
import os
import sys

from .imports import suppress, when_imported

AGENT_FILE = "<turn "
CHECK_FILE = "<check>"
_WORKER_FILE = "<worker>"
_MOST_FRAMES = 6
_LONGEST_MESSAGE = 2000
_LONGEST_LINE = 200


class ErrorDescriber:
    """Remembers the code that has run, so as to quote its lines in a traceback."""

    def __init__(self) -> None:
        self._sources: dict[str, list[str]] = {}
        self._scratch = os.environ["HOME"]
        self._roots = sorted(sys.path, key=len, reverse=True)

    def remember(self, filename: str, code: str) -> None:
        lines = self._sources[filename] = [f"{line}\n" for line in code.split("\n")]
        entry = {filename: (len(code), None, lines, filename)}
        when_imported("linecache", lambda linecache: linecache.cache.update(entry))

    def describe(self, error: BaseException) -> dict[str, str]:
        kind = type(error).__name__
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
            kind = "DiskLimit"
        try:
            message = self._tidy(str(error))[:_LONGEST_MESSAGE]
        except BaseException:
            message = "<str() failed>"
        lines = []
        for filename, number, function in self._frames(error):
            lines.append(f'  File "{filename}", line {number}' + (f", in {function}" if function else ""))
            if source := self._line(filename, number).strip():
                lines.append(f"    {source[:_LONGEST_LINE]}")
        lines.append(f"{kind}: {message}" if message else kind)
        return {"kind": kind, "message": message, "traceback": self._tidy("\n".join(lines))}

    def _line(self, filename: str, number: int) -> str:
        if filename in self._sources:
            return "".join(self._sources[filename][number - 1 : number])
        # The code may have left no way to import.
        with suppress(Exception):
            import linecache

            return linecache.getline(filename, number)
        return ""

    def _frames(self, error: BaseException) -> list[tuple[str, int, str]]:
        frames: list[tuple[str, int, str]] = []
        step = error.__traceback__
        while step:
            code = step.tb_frame.f_code
            # What precedes the code's first frame is the worker's parser or event loop.
            if code.co_filename in self._sources or (frames and code.co_filename != _WORKER_FILE):
                frames.append((code.co_filename, step.tb_lineno or 0, code.co_name))
            step = step.tb_next
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            frames.append((error.filename, error.lineno, ""))
        own = [frame for frame in frames if frame[0] in self._sources]
        # Recursion repeats frames.
        return list(dict.fromkeys(own + frames[-1:]))[-_MOST_FRAMES:]

    def _tidy(self, text: str) -> str:
        for root in self._roots:
            text = text.replace(f"{root}/", "")
        return text.replace(self._scratch, ".").encode(errors="replace").decode()
