"""The checks that an edit must pass before it is given a rollout."""

import threading
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from skilltune.checks.leaks import LeakDetector
from skilltune.checks.private_edits import private_in
from skilltune.checks.sdk_checks import UserChecks, import_problem, tests_problem
from skilltune.errors import InfrastructureError, ProtectedEditError, UnusableEditError
from skilltune.lint import check_docstring, new_file_problems, new_problems
from skilltune.rollout import Job, RolloutRunner
from skilltune.sdk.transforms import RefusedChangeError, is_generated
from skilltune.skill import Candidate, Edit, WriteFile, find_removal, revised_sdk
from skilltune.skill.targets import TARGETS
from skilltune.skill.targets.base import CheckContext
from skilltune.tasks import Task
from skilltune.workspace import Repository

TRIES = 2


class EditChecker:
    """Refuses the edits that are unsafe or broken, by checks that all must pass and by those of their targets."""

    def __init__(self, runner: RolloutRunner, suite: Sequence[Task]) -> None:
        environment = runner.environment
        self.runner = runner
        self._one_at_a_time = threading.Lock()  # a researcher asks from a thread of its own
        workspace = environment.workspace
        self._environment = environment
        self._training = [task for task in suite if task.split == "train"]
        self._scope = workspace.config.scope
        self._protected = workspace.config.sdk.protect if workspace.config.sdk else ()
        self.user_checks = UserChecks(environment)
        self.leaks = LeakDetector(suite, known_text=environment.start.candidate.skill)

    def vet(self, candidate: Candidate, edit: Edit) -> None:
        """Raises UnusableEditError if the edit, which the candidate has, fails a check."""
        with self._one_at_a_time:
            self._vet(candidate, edit)

    def _vet(self, candidate: Candidate, edit: Edit) -> None:
        environment, scope = self._environment, self._scope
        # First, since the other refusals may quote the edit.
        if private := private_in(edit, environment.start.candidate):
            raise UnusableEditError(f"it holds {private.what}")
        for target in TARGETS:
            if target.changes_in(edit) and not getattr(scope, target.scope):
                raise UnusableEditError(f"it changes {target.title}, which this run does not tune")
        if self.leaks.answered_by(edit.describe()):
            # The task goes unnamed: it may be held out, and proposers read this.
            raise UnusableEditError("it carries a task's answer")
        if problem := self.runner.agent.edit_problem(edit):
            raise UnusableEditError(problem)
        # A cut may have left faults of its own, such as a link to a heading that has moved.
        beneath = environment.start.build([other for other in candidate.edits if other != edit], capped=False)
        # The search screens a rewrite whole, so it would never ask for evidence against that text.
        if edit.is_rewrite and find_removal(environment.start, beneath, edit):
            raise UnusableEditError("a rewrite may drop the skill's text, but none of a docstring or the description")
        if problem := self.lint_problem(beneath, candidate) or self._problem_despite_faults(beneath, candidate, edit):
            raise UnusableEditError(problem)
        for path in (path for path, content in candidate.sdk_files.items() if content != beneath.sdk_files.get(path)):
            if why := self._why_protected(path):
                raise ProtectedEditError(f"{path} is {why}")

    def _problem_despite_faults(self, before: Candidate, after: Candidate, edit: Edit) -> str | None:
        """The first problem. A fault costs the edit at worst: if the sandbox stays broken, rollouts stop the run."""
        for _ in range(TRIES):
            try:
                return next(filter(None, self._problems(before, after, edit)), None)
            except (InfrastructureError, RefusedChangeError) as error:
                cause = str(error)
        return f"it could not be checked: {cause}"

    def _problems(self, before: Candidate, after: Candidate, edit: Edit) -> Iterator[str | None]:
        environment = self._environment
        yield from (self._file_problem(change, after) for change in edit.changes if isinstance(change, WriteFile))
        if edit.touches_sdk:
            yield import_problem(environment, after)
        context = self._context(before, after)
        yield from (target.check(edit, context) for target in TARGETS if target.changes_in(edit))
        if edit.touches_sdk:
            yield tests_problem(environment, after, edit.api_changes)
            yield self.user_checks.problem(after)

    def _file_problem(self, change: WriteFile, after: Candidate) -> str | None:
        start, root = self._environment.start, self._environment.workspace.root
        folder = (root / start.skill_folder).resolve()
        if (file := folder / change.path).resolve() != file:
            return f"{change.path} is a link to another file, or in a folder that is one"
        if change.path not in start.resources and file.exists():
            return f"{change.path} is taken by a file that is no part of the skill"
        sdk = revised_sdk(start.sdk, after.edits)
        problems = new_file_problems(change.path, change.before or "", change.text, sdk)
        return f"{change.path} fails lint: {problems[0].message}" if problems else None

    def _context(self, before: Candidate, after: Candidate) -> CheckContext:
        start = self._environment.start

        def lint_docstring(text: str) -> list[str]:
            return [problem.message for problem in check_docstring(text, revised_sdk(start.sdk, after.edits))]

        def run(code: str) -> str | None:
            with self._environment.session(after) as session:
                error = session.run(code).error
            return error.summary if error else None

        def grade(task: Task, code: str) -> str | None:
            grade, _, called_model = self.runner.graders.of(task).grade_code(Job(after, task), code)
            return None if grade.passed or called_model else grade.problem

        return CheckContext(start, before, after, self._training, lint_docstring, run, grade)

    def _why_protected(self, path: str) -> str | None:
        """Why a file of the SDK may not be edited, if it may not. A glob matches the path or any folder above it."""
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
        """The first lint problem that the skill has after an edit, and had not before."""
        sdk = revised_sdk(self._environment.version_of(after).sdk, after.edits)
        problems = new_problems(before.skill, after.skill, resources=after.resources, sdk=sdk)
        return f"it fails lint: {problems[0].message}" if problems else None
