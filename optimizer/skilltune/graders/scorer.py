"""Grades with the function that a caller of the Python API brings."""

from copy import deepcopy
from typing import Self, SupportsFloat

from pydantic import JsonValue

from skilltune import api_types
from skilltune.graders.base import PASSED, Grade, Grader, GraderSetup, wrong_answer
from skilltune.tasks import Task
from skilltune.user_function import UserFunction, one_line


class ScorerGrader(Grader):
    """Takes the place of the comparison with `expected`, and of the judge."""

    def __init__(self, setup: GraderSetup, function: UserFunction) -> None:
        super().__init__(setup)
        self._function = function

    @classmethod
    def from_config(cls, setup: GraderSetup) -> Self | None:
        return cls(setup, setup.function) if setup.function else None

    def takes(self, task: Task) -> bool:
        return task.expected is not None or task.is_in_words

    def assess(self, task: Task, answer: JsonValue) -> Grade:
        where = f"on the task {task.id!r}"
        shown = api_types.Task(id=task.id, prompt=task.prompt, expected=deepcopy(task.expected), rubric=task.rubric)
        given = self._function(where, shown, deepcopy(answer))
        score, reason = given if isinstance(given, tuple) and len(given) == 2 else (given, "")
        if not (isinstance(score, SupportsFloat) and isinstance(reason, str) and 0 <= float(score) <= 1):
            self._function.fail(f"returned {given!r:.60} {where}, not a score from 0 to 1, alone or with a reason")
        if (score := float(score)) == 1:
            return PASSED
        return Grade("partial" if score else "failed", score, one_line(reason) or wrong_answer(answer))
