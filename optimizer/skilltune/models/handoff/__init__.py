"""The hand-off: a command queues its model calls, and the user's own coding agent answers them."""

HANDOFF = "handoff"


def is_handed_off(name: str) -> bool:
    return name == HANDOFF
