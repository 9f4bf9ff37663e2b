"""The tasks of one split whose score moved, or whose effort did."""

from typing import NamedTuple

from skilltune.store import RolloutRow
from skilltune.store.run_reader import RunRecord
from skilltune.tasks import Split, Task

NOTABLE_RATIO = 1.25  # of two rollouts' effort


class Move(NamedTuple):
    """One task's rollouts under the start and under the result."""

    task: Task
    before: RolloutRow
    after: RolloutRow

    @property
    def gain(self) -> float:
        return (self.after.score or 0) - (self.before.score or 0)

    @property
    def effort_ratio(self) -> float:
        before, after = self.before.effort, self.after.effort
        return after.size / before.size if before and after else 1

    @property
    def word(self) -> str:
        """The report's word for the move. With partial credit, a task can move without being fixed or broken."""
        if not self.gain:
            return "Cheaper" if self.effort_ratio < 1 else "Dearer"
        if self.gain > 0:
            return "Fixed" if self.after.status == "passed" else "Better"
        return "Broken" if self.before.status == "passed" else "Worse"


class Moves(NamedTuple):
    """The tasks of one split and model that got better and worse, and how many stayed level."""

    split: Split
    model: str | None  # None where there is only one
    tasks: int
    better: list[Move]  # the largest move first
    worse: list[Move]
    still_pass: int
    still_fail: int
    cheaper: list[Move]  # of those that still pass
    dearer: list[Move]


def find_moves(record: RunRecord, split: Split, model: str | None) -> Moves:
    tasks = {task.id: task for task in record.inputs.tasks}
    pairs = [
        Move(tasks[before.task], before, after) for before, after in record.pairs(split) if model in (None, after.model)
    ]
    pairs.sort(key=lambda move: -abs(move.gain))
    level = [move.after.status == "passed" for move in pairs if not move.gain]
    passing = [move for move in pairs if not (move.gain or move.task.is_request) and move.after.status == "passed"]
    passing.sort(key=lambda move: move.effort_ratio)
    return Moves(
        split=split,
        model=model,
        tasks=len(pairs),
        better=[move for move in pairs if move.gain > 0],
        worse=[move for move in pairs if move.gain < 0],
        still_pass=sum(level),
        still_fail=len(level) - sum(level),
        cheaper=[move for move in passing if move.effort_ratio <= 1 / NOTABLE_RATIO],
        dearer=[move for move in reversed(passing) if move.effort_ratio >= NOTABLE_RATIO],
    )
