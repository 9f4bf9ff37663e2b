"""Threads that take work in the order in which it is handed in."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

from skilltune.execution.meter import Meter

SECONDS_TO_FINISH = 3  # for the work under way, after an interruption

Result = TypeVar("Result")


class Queue:
    """Leaving it drops what has not begun, and waits for the rest."""

    def __init__(self, threads: int, meter: Meter) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="rollout")
        self._meter = meter
        self._unfinished: list[Future[Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if is_interrupted := isinstance(error, KeyboardInterrupt):
            self._meter.stop("interrupted")
        self._pool.shutdown(wait=False, cancel_futures=True)
        begun = [future for future in self._unfinished if not future.cancelled()]
        wait(begun, SECONDS_TO_FINISH if is_interrupted else None)

    def add(self, work: Sequence[Callable[[], Result]]) -> Callable[[], list[Result]]:
        """Returns the call that waits for the results."""
        self._unfinished = [future for future in self._unfinished if not future.done()]
        futures = []
        for piece in work:
            futures.append(self._pool.submit(piece))
            self._unfinished.append(futures[-1])
        return lambda: [future.result() for future in futures]
