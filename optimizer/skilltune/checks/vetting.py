"""The checks that an edit must pass before it is given a rollout."""

import json
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from skilltune.checks.leaks import LeakDetector
from skilltune.checks.private_edits import private_in
from skilltune.checks.sdk_checks import import_problem, tests_problem
from skilltune.checks.user_checks import UserChecks
from skilltune.errors import InfrastructureError, ProtectedEditError, UnusableEditError
from skilltune.lint import check_docstring, new_problems
from skilltune.rollout import Job, RolloutRunner
from skilltune.sdk.transforms import RefusedChangeError, is_generated
from skilltune.skill import Candidate, Edit, revised_sdk
from skilltune.skill.targets import TARGETS
from skilltune.skill.targets.base import CheckContext
from skilltune.tasks import Task
from skilltune.words import folded, words
from skilltune.workspace import Repository

TRIES = 2

SHORTEST_COPY = 30  # bytes of UTF-8, since ten Chinese characters say as much as thirty letters
BESIDE = 120  # characters


class EditChecker:
    def __init__(self, runner: RolloutRunner, suite: Sequence[Task]) -> None:
        environment = runner.environment
        self._runner = runner
        workspace = environment.workspace
        self._environment = environment
        self._suite = suite
        self._scope = workspace.config.scope
        self._protected = workspace.config.sdk.protect if workspace.config.sdk else ()
        self.user_checks = UserChecks(environment)
        self._leaks = LeakDetector(suite, known_text=environment.start.candidate.skill)

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        environment, scope = self._environment, self._scope
        # First, since the other refusals may quote the edit.
        if private := private_in(edit, environment.start.candidate):
            raise UnusableEditError(f"it holds {private.what}")
        for target in TARGETS:
            if target.changes_in(edit) and not getattr(scope, target.scope):
                raise UnusableEditError(f"it changes {target.title}, which this run does not tune")
        if self._leaks.answered_by(edit.describe()):
            # The task goes unnamed: it may be held out, and proposers read this.
            raise UnusableEditError("it carries a task's answer")
        if problem := self._runner.agent.edit_problem(edit):
            raise UnusableEditError(problem)
        # A cut may have left faults of its own, such as a link to a heading that has moved.
        beneath = environment.start.build([other for other in candidate.edits if other != edit], capped=False)
        if problem := self.lint_problem(beneath, candidate) or self._problem_despite_faults(beneath, candidate, edit):
            raise UnusableEditError(problem)
        for path in (path for path, content in candidate.sdk_files.items() if content != beneath.sdk_files.get(path)):
            if why := self._why_protected(path):
                raise ProtectedEditError(f"{path} is {why}")

    def _problem_despite_faults(self, before: Candidate, after: Candidate, edit: Edit) -> str | None:
        """A fault costs the edit at worst. If the sandbox stays broken, the next rollouts will stop the run."""
        for _ in range(TRIES):
            try:
                return next(filter(None, self._problems(before, after, edit)), None)
            except (InfrastructureError, RefusedChangeError) as error:
                cause = str(error)
        return f"it could not be checked: {cause}"

    def _problems(self, before: Candidate, after: Candidate, edit: Edit) -> Iterator[str | None]:
        environment = self._environment
        if edit.touches_sdk:
            yield import_problem(environment, after)
        context = self._context(before, after)
        yield from (target.check(edit, context) for target in TARGETS if target.changes_in(edit))
        if edit.touches_sdk:
            yield tests_problem(environment, after)
            yield self.user_checks.problem(after)

    def _context(self, before: Candidate, after: Candidate) -> CheckContext:
        start = self._environment.start

        def lint_docstring(text: str) -> list[str]:
            return [problem.message for problem in check_docstring(text, revised_sdk(start.sdk, after.edits))]

        def run(code: str) -> str | None:
            with self._environment.session(after) as session:
                error = session.run(code).error
            return error.summary if error else None

        def grade(task: Task, code: str) -> str | None:
            grade, _, called_model = self._runner.graders.of(task).grade_code(Job(after, task), code)
            return None if grade.passed or called_model else grade.problem

        training = [task for task in self._suite if task.split == "train"]
        return CheckContext(start, before, after, training, lint_docstring, run, grade)

    def _why_protected(self, path: str) -> str | None:
        """A glob is matched against the path and each folder above it, from the workspace or from any folder."""
        places = [path, *(folder.as_posix() for folder in PurePosixPath(path).parents)]
        globs = [glob.removeprefix("./").rstrip("/") for glob in self._protected]
        forms = [f"{above}{form}" for glob in globs for form in (glob, glob.replace("**/", "")) for above in ("", "*/")]
        if any(fnmatchcase(place, form) for place in places for form in forms):
            return "in sdk.protect"
        repository = Repository(self._environment.workspace.root)
        if repository.ignored([path]):
            return "ignored by git"
        if repository.submodule_of(path):
            return "in a submodule"
        return "generated" if is_generated(self._environment.start.sdk.sources[path]) else None

    def lint_problem(self, before: Candidate, after: Candidate) -> str | None:
        """Only what the edit brings in counts against it."""
        sdk = revised_sdk(self._environment.version_of(after).sdk, after.edits)
        problems = new_problems(before.skill, after.skill, companions=after.companions, sdk=sdk)
        return f"it fails lint: {problems[0].message}" if problems else None

    def held_out_task_in(self, text: str, *, may_hold_answers: bool) -> Task | None:
        """Whoever edits by hand can read every task, and a gate on tasks that the edit quotes would show nothing."""
        answered = [] if may_hold_answers else self._leaks.answered_by(text)
        plain = " ".join(folded(text).split())
        in_training = {part for task in self._suite if task.split == "train" for part in _quotable(task)}
        for task in (task for task in self._suite if task.split != "train"):
            if task.id in answered or any(_quotes(plain, part, task) for part in _quotable(task) - in_training):
                return task
        return None


def _quotable(task: Task) -> set[str]:
    parts = {" ".join(part.split()) for part in (task.prompt, task.solution or "")} - {""}
    return {folded(form) for part in parts for form in (part, json.dumps(part)[1:-1])}


def _quotes(text: str, part: str, task: Task) -> bool:
    """A short prompt or solution may be written again by chance, but not with its answer beside it."""
    if len(part.encode(errors="replace")) >= SHORTEST_COPY or part not in text:
        return part in text
    answers = [set(words(json.dumps(answer, ensure_ascii=False))) for answer in task.answers]
    beside = [set(words(after[:BESIDE])) for after in text.split(part)[1:]]
    return any(answer <= words for answer in answers for words in beside)
