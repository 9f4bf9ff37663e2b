"""Keeps the two ends of a stream of any length."""

import codecs


class CappedOutput:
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
        """At most `limit` characters, the marker included."""
        if self._length <= self._limit:
            return self._head
        marker = f"\n[... cut from {self._length} characters ...]\n"
        half = (self._limit - len(marker)) // 2
        return self._head[:half] + marker + self._tail[-half:] if half > 0 else self._head
