"""A user's function in place of the comparison with `expected`, and of the judge."""

from copy import deepcopy
from typing import SupportsFloat

from pydantic import JsonValue

from skilltune.api import parts
from skilltune.api.user_function import UserFunction, one_line
from skilltune.rollout.scoring import Grade, wrong_answer
from skilltune.tasks import Task


class OwnScorer:
    def __init__(self, function: UserFunction) -> None:
        self._function = function

    def takes(self, task: Task) -> bool:
        return task.expected is not None or task.is_judged

    def assess(self, task: Task, answer: JsonValue) -> Grade:
        where = f"on the task {task.id!r}"
        shown = parts.Task(id=task.id, prompt=task.prompt, expected=deepcopy(task.expected), rubric=task.rubric)
        given = self._function(where, shown, deepcopy(answer))
        score, reason = given if isinstance(given, tuple) and len(given) == 2 else (given, "")
        if not (isinstance(score, SupportsFloat) and isinstance(reason, str) and 0 <= float(score) <= 1):
            self._function.fail(f"returned {given!r:.60} {where}, not a score from 0 to 1, alone or with a reason")
        if (score := float(score)) == 1:
            return Grade("passed", 1.0)
        return Grade("partial" if score else "failed", score, one_line(reason) or wrong_answer(answer))
