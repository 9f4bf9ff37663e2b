"""Makes text from users and models safe to show."""


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would otherwise obey."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)
