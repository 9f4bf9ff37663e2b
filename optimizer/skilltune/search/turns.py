"""Lets several trials wait for their answers at once, and still be repeatable.

A trial is a generator that yields where it would wait. Trials go on in the order in which they began to wait, whatever
the order in which their answers come, so the course of a search does not depend on timing.
"""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, TypeVar

from skilltune.skill import Candidate

# Up to here, the batches of one trial keep the model busy enough.
ONE_TRIAL_FILLS = 8
# Rollouts asked for, to each that can run. Some have ended and wait for an older trial's, and the rest queue.
AHEAD = 1.5

Answer = TypeVar("Answer")
Steps = Generator[None, None, Answer]


class Wait(NamedTuple):
    candidate: Candidate
    tasks: Sequence[int]  # none while it waits for a proposer


class Turns:
    def __init__(self, concurrency: int) -> None:
        self.waits: deque[Wait] = deque()  # one for each trial under way, but for the one whose turn it is
        self._most_rollouts = AHEAD * concurrency if concurrency > ONE_TRIAL_FILLS else 0

    def wait(self, answer: Callable[[], Answer], candidate: Candidate, tasks: Sequence[int] = ()) -> Steps[Answer]:
        self.waits.append(Wait(candidate, tasks))
        yield
        self.waits.popleft()
        return answer()

    def take(self, next_trial: Callable[[], Steps[object] | None], on_end: Callable[[], None]) -> None:
        """Starts trials while there is room, until `next_trial` has none and none is under way."""
        under_way: deque[Steps[object]] = deque()
        while (trial := next_trial() if self._has_room() else None) or under_way:
            trial = trial or under_way.popleft()
            try:
                next(trial)
                under_way.append(trial)
            except StopIteration:
                on_end()

    def _has_room(self) -> bool:
        return not self.waits or sum(len(wait.tasks) or 1 for wait in self.waits) < self._most_rollouts
