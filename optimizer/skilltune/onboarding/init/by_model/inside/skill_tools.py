"""The function that a skill's writer calls. It only notes a request, which the host carries out once the code ends."""

from __future__ import annotations

__all__ = ["deliver"]

_deliveries: list[dict[str, object]] = []


def deliver(
    description: str, body: str, references: dict[str, str] | None = None, run_with: dict[str, str] | None = None
) -> None:
    """Hands in the whole skill, in place of any earlier delivery."""
    tables = {"references": dict(references or {}), "run_with": dict(run_with or {})}
    texts = [description, body, *(text for table in tables.values() for item in table.items() for text in item)]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("deliver() takes text, and dicts of text")
    _deliveries[:] = [{"description": description, "body": body, **tables}]


def take_requests() -> object:
    return {"draft": _deliveries.pop() if _deliveries else None}
