"""Makes text from users and models safe to show, and short enough."""

from collections.abc import Sequence

MOST_NAMED = 10


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would otherwise obey."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else "")
