"""The functions that a researcher calls. They only note a request, which the host carries out once the code ends."""

from __future__ import annotations

__all__ = ["check_edit", "deliver", "trials", "try_task"]

trials: list[dict[str, object]] = []

_tries: list[dict[str, str]] = []
_reviews: list[dict[str, object]] = []


def try_task(task: str, code: str) -> None:
    """Grades the code as an agent's whole answer to a training task, under the files as they stand."""
    _tries.append({"task": str(task), "code": str(code)})


def check_edit(rewrite: bool = False) -> None:
    """Makes all the checks of `deliver`, and delivers nothing."""
    _ask_for_review(None, rewrite)


def deliver(reason: str, rewrite: bool = False) -> None:
    """Hands in, as one edit, all that has changed in project/ since the last delivery."""
    _ask_for_review(str(reason), rewrite)


def take_requests() -> object:
    requests = {"tries": _tries[:], "review": _reviews[0] if _reviews else None}
    _tries.clear()
    _reviews.clear()
    return requests


def set_trials(results: list[dict[str, object]]) -> None:
    trials[:] = results


def _ask_for_review(reason: str | None, rewrite: bool) -> None:
    if _reviews and _reviews[0]["reason"] is not None:
        raise RuntimeError("one delivery a reply: it takes the files as they stand when this code ends")
    _reviews[:] = [{"reason": reason, "rewrite": bool(rewrite)}]
