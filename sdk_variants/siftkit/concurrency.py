"""Running many independent jobs so that one failure does not lose the rest."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_THREADS = 4


def run_all(
    call: str,
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    name: Callable[[Job], object],
    threads: int = _THREADS,
) -> list[Result | Exception]:
    """Return each job's result or error, in order. Errors give one warning, or are raised if nothing succeeded."""
    # Threads that share a queue, since a pool's future for each job costs a tenth of a quick search.
    waiting = deque(enumerate(jobs))
    done: dict[int, Result | Exception] = {}

    def drain() -> None:
        with suppress(IndexError):
            while True:
                place, job = waiting.popleft()
                try:
                    done[place] = work(job)
                except Exception as error:
                    done[place] = error

    helpers = [threading.Thread(target=drain, daemon=True) for _ in range(min(threads, len(jobs)) - 1)]
    try:
        for helper in helpers:
            helper.start()
        drain()
    finally:
        # After Ctrl-C, no more jobs are begun.
        waiting.clear()
    for helper in helpers:
        helper.join()
    outcomes = [done[place] for place in range(len(jobs))]
    errors = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
    if errors and len(errors) == len(jobs):
        raise errors[0]
    if errors:
        failed = [name(job) for job, outcome in zip(jobs, outcomes, strict=True) if isinstance(outcome, Exception)]
        message = f"{call}: {len(errors)} of {len(jobs)} failed, {failed!r:.300}; the first with: {errors[0]}"
        warnings.warn(message, stacklevel=3)
    return outcomes


def with_failures(count: object, outcomes: Sequence[object]) -> str:
    """Return a count for the trace, and how many jobs failed if any did."""
    failed = sum(isinstance(outcome, Exception) for outcome in outcomes)
    return f"{count} ({failed} failed)" if failed else str(count)
