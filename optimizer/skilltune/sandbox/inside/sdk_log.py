"""Collects what the SDK logs on `<package>.trace`, from every thread, for a person to read."""

from __future__ import annotations

from .imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_KEPT_AT_EACH_END = 50
_LONGEST_LINE = 300


class SdkLog:
    """The lines that an SDK has logged, less the middle of a flood."""

    def __init__(self, packages: list[str]) -> None:
        self._head: list[str] = []
        self._tail: list[str] = []
        self._count = 0
        self._lock: Any = None
        if packages:
            when_imported("logging", lambda logging: self._listen_to(logging, packages))

    def take(self) -> list[str]:
        """The lines since the last time."""
        if not self._count:
            return []
        with self._lock:
            left_out = self._count - len(self._head) - len(self._tail)
            lines = [*self._head, *([f"[... {left_out} lines left out ...]"] if left_out else []), *self._tail]
            self._head.clear()
            self._tail.clear()
            self._count = 0
        return lines

    def _listen_to(self, logging: Any, packages: list[str]) -> None:
        handler: Any = logging.Handler(logging.INFO)
        handler.emit, self._lock = self._add, handler.lock
        for package in packages:
            logger = logging.getLogger(f"{package}.trace")
            logger.setLevel(logging.INFO)
            logger.addHandler(handler)
            logger.propagate = False  # or the agent would read it after logging.basicConfig()

    def _add(self, record: Any) -> None:
        try:
            text = record.getMessage()
        except Exception:  # logging never raises into the code that called it
            text = "<the message could not be formatted>"
        line = " ".join(text[:_LONGEST_LINE].splitlines()).encode(errors="replace").decode()
        (self._head if len(self._head) < _KEPT_AT_EACH_END else self._tail).append(line)
        del self._tail[:-_KEPT_AT_EACH_END]
        self._count += 1
