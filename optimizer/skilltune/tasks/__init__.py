"""Task suites: their format, their splits, and how an answer is compared."""

from skilltune.tasks.load import TaskPosition, load_tasks, with_task
from skilltune.tasks.match import match_answer
from skilltune.tasks.splits import assign_splits, tasks_needed_for
from skilltune.tasks.task import SPLITS, Split, Task

__all__ = [
    "SPLITS",
    "Split",
    "Task",
    "TaskPosition",
    "assign_splits",
    "load_tasks",
    "match_answer",
    "tasks_needed_for",
    "with_task",
]
