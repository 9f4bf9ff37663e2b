"""The checks that an edit must pass before it is given a rollout."""

from collections.abc import Sequence

from skilltune.evaluation.leaks import LeakDetector
from skilltune.evaluation.sdk_checks import import_problem, tests_problem
from skilltune.evaluation.stage import Stage
from skilltune.lint import check_docstring, new_problems
from skilltune.skill import Candidate, Edit, ExtendDocstring, RewriteDocstring, UnusableEditError
from skilltune.tasks import Task

SHORTEST_COPY = 30  # characters: a shorter prompt or solution may be written again by chance


class Vetter:
    def __init__(self, stage: Stage, suite: Sequence[Task]) -> None:
        self._stage = stage
        self._suite = suite
        self._leaks = LeakDetector(suite, known_text=stage.start.candidate.skill)

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        stage = self._stage
        if self._leaks.answered_by(edit.new_text):
            # The task goes unnamed: it may be held out, and proposers read this.
            raise UnusableEditError("it carries a task's answer")
        # A cut may have left faults of its own, such as a link to a heading that has moved.
        beneath = stage.start.build([other for other in candidate.edits if other != edit], capped=False)
        if problem := self.lint_problem(beneath, candidate, edit):
            raise UnusableEditError(problem)
        if edit.touches_sdk and (problem := import_problem(stage, candidate) or tests_problem(stage, candidate)):
            raise UnusableEditError(problem)

    def lint_problem(self, before: Candidate, after: Candidate, edit: Edit) -> str | None:
        """Only what the edit brings in counts against it."""
        sdk = self._stage.version_of(after).sdk
        problems = new_problems(before.skill, after.skill, companions=after.companions, sdk=sdk)
        for change in edit.changes:
            if isinstance(change, RewriteDocstring | ExtendDocstring):
                known = {problem.message for problem in check_docstring(before.docstrings[change.symbol], sdk)}
                problems += [problem for problem in check_docstring(change.text, sdk) if problem.message not in known]
        return f"it fails lint: {problems[0].message}" if problems else None

    def held_out_task_in(self, text: str) -> Task | None:
        """Whoever edits by hand can read every task, and a gate on tasks that the edit quotes would show nothing."""
        answered, words = self._leaks.answered_by(text), " ".join(text.split())
        in_training = {part for task in self._suite if task.split == "train" for part in _quotable(task)}
        for task in self._suite:
            is_quoted = any(part in words and part not in in_training for part in _quotable(task))
            if task.split != "train" and (is_quoted or task.id in answered):
                return task
        return None


def _quotable(task: Task) -> list[str]:
    parts = (" ".join(part.split()) for part in (task.prompt, task.solution or ""))
    return [part for part in parts if len(part) >= SHORTEST_COPY]
