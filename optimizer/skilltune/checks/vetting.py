"""The checks that an edit must pass before it is given a rollout."""

import json
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from skilltune.checks.api_checks import api_problem
from skilltune.checks.leaks import LeakDetector
from skilltune.checks.private_edits import private_in
from skilltune.checks.sdk_checks import import_problem, tests_problem
from skilltune.checks.user_checks import UserChecks
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InfrastructureError
from skilltune.lint import check_docstring, new_problems, read_frontmatter
from skilltune.sdk.transforms import RefusedChangeError, describe, is_generated
from skilltune.skill import Candidate, Edit, UnusableEditError
from skilltune.skill.edits import ProtectedEditError
from skilltune.skill.revision import revised_sdk
from skilltune.tasks import Task
from skilltune.words import folded, words
from skilltune.workspace import Repository

TRIES = 2

SHORTEST_COPY = 30  # bytes of UTF-8, since ten Chinese characters say as much as thirty letters
BESIDE = 120  # characters


class Vetter:
    def __init__(self, environment: CandidateEnvironment, suite: Sequence[Task]) -> None:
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
        for what, is_touched, is_tuned in (
            ("the skill", edit.touches_skill, scope.skill),
            ("the description", edit.description is not None, scope.description),
            ("docstrings", edit.docstring_changes, scope.docstrings),
            ("signatures", edit.api_changes, scope.signatures),
        ):
            if is_touched and not is_tuned:
                raise UnusableEditError(f"it changes {what}, which this run does not tune")
        if self._leaks.answered_by("\n".join([edit.new_text, *map(describe, edit.api_changes)])):
            # The task goes unnamed: it may be held out, and proposers read this.
            raise UnusableEditError("it carries a task's answer")
        if edit.description not in (None, read_frontmatter(candidate.skill).description):
            raise UnusableEditError("the frontmatter would not read back with its description")
        if environment.workspace.config.agent.program and "answer.json" in edit.new_text:
            raise UnusableEditError("it mentions answer.json, which the skill's users will not be asked for")
        # A cut may have left faults of its own, such as a link to a heading that has moved.
        beneath = environment.start.build([other for other in candidate.edits if other != edit], capped=False)
        if problem := self.lint_problem(beneath, candidate, edit):
            raise UnusableEditError(problem)
        if edit.touches_sdk and (problem := self._sdk_problem(candidate, edit)):
            raise UnusableEditError(problem)
        for path in (path for path, content in candidate.sdk_files.items() if content != beneath.sdk_files.get(path)):
            if why := self._why_protected(path):
                raise ProtectedEditError(f"{path} is {why}")

    def _sdk_problem(self, candidate: Candidate, edit: Edit) -> str | None:
        """A fault costs the edit at worst. If the sandbox stays broken, the next rollouts will stop the run."""
        for _ in range(TRIES):
            try:
                return self._check_sdk(candidate, edit)
            except (InfrastructureError, RefusedChangeError) as error:
                cause = str(error)
        return f"it could not be checked: {cause}"

    def _check_sdk(self, candidate: Candidate, edit: Edit) -> str | None:
        environment, training = self._environment, [task for task in self._suite if task.split == "train"]
        return (
            import_problem(environment, candidate)
            or (api_problem(environment, candidate, edit, training) if edit.api_changes else None)
            or tests_problem(environment, candidate)
            or self.user_checks.problem(candidate)
        )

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

    def lint_problem(self, before: Candidate, after: Candidate, edit: Edit) -> str | None:
        """Only what the edit brings in counts against it."""
        sdk = revised_sdk(self._environment.version_of(after).sdk, after.edits)
        problems = new_problems(before.skill, after.skill, companions=after.companions, sdk=sdk)
        for change in edit.docstring_changes:
            known = {problem.message for problem in check_docstring(before.docstrings.get(change.symbol, ""), sdk)}
            problems += [problem for problem in check_docstring(change.text, sdk) if problem.message not in known]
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
