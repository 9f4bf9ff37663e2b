"""What a scan finds."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class PrivateData:
    """One key, or one piece of personal data. Only `what` and `line_number` may go into a message."""

    what: str  # such as "an e-mail address"
    content: bytes = field(repr=False)  # all that was scanned
    start: int
    end: int
    is_key: bool

    @property
    def value(self) -> bytes:
        return self.content[self.start : self.end]

    @property
    def line(self) -> bytes:
        """The line that it starts on, without the space around it."""
        first, last = self.content.rfind(b"\n", 0, self.start), self.content.find(b"\n", self.start)
        return self.content[first + 1 : last if last >= 0 else None].strip()

    @property
    def line_number(self) -> int:
        return self.content.count(b"\n", 0, self.start) + 1
