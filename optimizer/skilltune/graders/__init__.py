"""The ways in which an attempt is scored. To add one, subclass `Grader` and list it in `GRADERS`."""

from skilltune.graders.base import Grade, Grader, GraderSetup
from skilltune.graders.check import CheckGrader
from skilltune.graders.expected import ExpectedGrader
from skilltune.graders.judge import JudgeGrader
from skilltune.graders.scorer import ScorerGrader
from skilltune.graders.trigger import TriggerGrader
from skilltune.tasks import Task

__all__ = ["GRADERS", "Grade", "Grader", "GraderSetup", "Graders"]

# A task goes to the first that takes it.
GRADERS: dict[str, type[Grader]] = {
    "scorer": ScorerGrader,
    "expected": ExpectedGrader,
    "judge": JudgeGrader,
    "trigger": TriggerGrader,
    "check": CheckGrader,
}


class Graders:
    """A workspace's graders, among which one is chosen for each task."""

    def __init__(self, setup: GraderSetup) -> None:
        self._graders = [grader for kind in GRADERS.values() if (grader := kind.from_config(setup))]

    def of(self, task: Task) -> Grader:
        return next(grader for grader in self._graders if grader.takes(task))
