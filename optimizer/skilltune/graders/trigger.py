"""Grades a request, which is a task with `should_trigger`."""

from skilltune.agents.base import Attempt
from skilltune.graders.base import PASSED, Grade, Grader
from skilltune.sandbox import Session
from skilltune.tasks import Task

NOT_LOADED = "the skill was not loaded"
FALSELY_LOADED = "the skill was loaded for an off-topic request"


class TriggerGrader(Grader):
    """Passes an agent that loaded the skill exactly if it should have, whatever else it did."""

    def takes(self, task: Task) -> bool:
        return task.is_request

    def grade(self, task: Task, attempt: Attempt, sandbox: Session) -> Grade:
        return PASSED

    def finish(self, task: Task, attempt: Attempt) -> Grade:
        if bool(attempt.loaded) == task.should_trigger:
            return PASSED
        return Grade("failed", problem=FALSELY_LOADED if attempt.loaded else NOT_LOADED)
