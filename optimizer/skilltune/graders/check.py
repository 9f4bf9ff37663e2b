"""Grades a task that has a `check` and no answer to compare with."""

from skilltune.agents.base import Attempt
from skilltune.graders.base import Grader
from skilltune.tasks import Task


class CheckGrader(Grader):
    """Leaves the whole score to the task's check, which is run under every grader."""

    def takes(self, task: Task) -> bool:
        return task.check is not None

    def match(self, task: Task, attempt: Attempt) -> float:
        return 1.0

    def reads_answer(self, task: Task) -> bool:
        return "answer" in (task.check or "")
