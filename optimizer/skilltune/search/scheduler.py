"""Lets several trials wait for their rollouts at once, and still be repeatable.

A trial is a generator that yields where it would wait. Trials go on in the order in which they began to wait, whatever
the order in which their answers come, so the course of a search does not depend on timing.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from skilltune.search.settings import SearchSettings
from skilltune.skill import Candidate

Answer = TypeVar("Answer")
Pausable = Generator[None, None, Answer]
"""Work that lets other trials go on while it waits. `yield from` gives its answer."""


class InFlight(NamedTuple):
    """What a paused trial is waiting for."""

    candidate: Candidate
    tasks: Sequence[int]  # none while it waits for a proposer


class Scheduler:
    """Runs as many trials side by side as it takes to keep the agent busy, on one thread."""

    def __init__(self, concurrency: int, settings: SearchSettings) -> None:
        self.in_flight: deque[InFlight] = deque()  # one for each paused trial
        self._most_rollouts = settings.queue_ahead * concurrency if concurrency > settings.one_trial_fills else 0

    def wait(self, answer: Callable[[], Answer], candidate: Candidate, tasks: Sequence[int] = ()) -> Pausable[Answer]:
        """Pauses the trial until the older ones have had their turn, and then blocks on `answer`."""
        self.in_flight.append(InFlight(candidate, tasks))
        yield
        self.in_flight.popleft()
        return answer()

    def run(self, trials: Iterable[Pausable[object] | None]) -> Iterator[None]:
        """Starts the next trial whenever there is room, and yields each time that one ends.

        None in place of a trial means that there is none to start until a paused one has gone on; if none is paused,
        it is the end.
        """
        upcoming, paused = iter(trials), deque[Pausable[object]]()
        while (trial := next(upcoming, None) if self._has_room() else None) or paused:
            trial = trial or paused.popleft()
            try:
                next(trial)
                paused.append(trial)
            except StopIteration:
                yield

    def _has_room(self) -> bool:
        return not self.in_flight or sum(len(each.tasks) or 1 for each in self.in_flight) < self._most_rollouts
