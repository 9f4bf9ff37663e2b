"""The time that budgets and waits go by. Tests put another in its place."""

import time

MOMENT = 0.25  # seconds; no wait is longer without a look at whether the run has been stopped


def now() -> float:
    return time.monotonic()


def doze_until(then: float) -> None:
    """Returns by that time, and perhaps long before."""
    time.sleep(min(MOMENT, max(0.0, then - now())))
