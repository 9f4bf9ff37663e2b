"""What every grader has in common: a task's setup, its `uses`, `forbid` and `check`, and code that crashed."""

import builtins
import json
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from pydantic import JsonValue

from skilltune.agents.base import Attempt, Job, Turn
from skilltune.agents.replies import answer_in_words
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.gateway import SessionMeter
from skilltune.models import Model
from skilltune.sandbox import Execution, Session
from skilltune.store import Judgement, Status
from skilltune.tasks import Task
from skilltune.user_function import UserFunction

_NOTHING_RAN = Execution(
    output="",
    error=None,
    submitted=False,
    answered=False,
    answer=None,
    called=frozenset(),
    called_directly=frozenset(),
    alive=True,
)


class Grade(NamedTuple):
    """An attempt's score from 0 to 1, and why it is not 1."""

    status: Status
    score: float = 0.0
    problem: str = ""
    judgement: Judgement | None = None

    @property
    def passed(self) -> bool:
        return self.status == "passed"


PASSED = Grade("passed", 1.0)
OVERFLOWED = Grade("overflow", problem="the conversation outgrew the model's context")


class GradedCode(NamedTuple):
    """What came of grading a piece of code, such as a task's solution, in an agent's place."""

    grade: Grade
    attempt: Attempt | None  # None if the task's setup failed
    called_model: bool  # the sandbox's, which it was refused, so the grade says nothing


class GraderSetup(NamedTuple):
    """What a grader is built from. With the environment alone, it can grade code but call no model."""

    environment: CandidateEnvironment
    open_model: Callable[[str], Model] | None = None  # gives the model that a section of the config names
    function: UserFunction | None = None  # the scorer that a caller of the Python API has brought


class Grader:
    """A way of scoring tasks. It overrides `takes`, and `match` for a quick score or `assess` for a slow one.

    `match` comes before the task's own conditions are checked. `assess` comes last, once the sandbox is closed, and
    only for an attempt that has passed so far. A grader is used by several threads at once.
    """

    model_section: str | None = None  # where the config names the model that `assess` calls, if it calls one

    def __init__(self, setup: GraderSetup) -> None:
        self.setup = setup
        self.environment = setup.environment

    @classmethod
    def from_config(cls, setup: GraderSetup) -> Self | None:
        """The grader, or None if the workspace has no use for it. It opens no model."""
        return cls(setup)

    @property
    def model(self) -> Model:
        """The one that `model_section` names."""
        assert self.setup.open_model
        assert self.model_section
        return self.setup.open_model(self.model_section)

    def takes(self, task: Task) -> bool:
        """Whether it grades this task, unless a grader that is listed before it does."""
        raise NotImplementedError

    def match(self, task: Task, attempt: Attempt) -> float:
        """The score of the answer. By default, any answer is left to `assess`."""
        return float(attempt.answer is not None and str(attempt.answer).strip() != "")

    def assess(self, task: Task, answer: JsonValue) -> Grade:
        """The final grade of an answer. Raises `InfrastructureError` if none can be had."""
        return PASSED

    def reads_answer(self, task: Task) -> bool:
        """Whether the answer matters, so that one from code that went on to crash must not stand."""
        return True

    def grade(self, task: Task, attempt: Attempt, sandbox: Session) -> Grade:
        """Grades an attempt as far as can be done while its sandbox is open."""
        if attempt.overflowed:
            return OVERFLOWED
        if attempt.last is None and not attempt.words:
            return Grade("failed", problem="no answer" if task.is_in_words else "no code was run")
        last = attempt.last or _NOTHING_RAN
        crash = last.error.summary if last.error else ""
        if not last.alive:
            return Grade("timeout" if last.error and last.error.kind == "Timeout" else "failed", problem=crash)
        # A program that is refused a call to its model has not crashed, and what it left stands.
        if last.answered and last.error and last.error.kind != "TurnLimit" and self.reads_answer(task):
            return Grade("failed", problem=crash)
        wrong = wrong_answer(last.answer) if last.answered else "no answer"
        if not (score := self.match(task, attempt)):
            return Grade("failed", problem=crash or wrong)
        if problem := self._problem_with_calls(task, last, attempt.turns):
            return Grade("failed", problem=problem)
        if problem := _problem_with_check(task, attempt, sandbox):
            return Grade("failed", problem=crash or problem)
        return PASSED if score == 1 else Grade("partial", score, f"partly {wrong}")

    def finish(self, task: Task, attempt: Attempt) -> Grade:
        """The final grade of an attempt that has passed so far."""
        grade = self.assess(task, attempt.answer)
        error = attempt.last.error if attempt.last else None
        return grade._replace(problem=error.summary) if error and not grade.score else grade

    def grade_code(self, job: Job, code: str, paying: SessionMeter | None = None) -> GradedCode:
        """Grades code in a sandbox of its own. Unless `paying` it calls no model, so checks are free and certain."""
        grade, attempt, called_model = self._run_code(job, code, paying)
        if grade.passed and attempt and not called_model and (paying or not self.model_section):
            grade = self.finish(job.task, attempt)
        return GradedCode(grade, attempt, called_model)

    def task_problem(self, task: Task) -> str | None:
        """Why it cannot grade a task that it takes, such as a setting that is missing."""
        return None

    def try_model(self, job: Job) -> str | None:
        """Why its model cannot be relied on for the job's task. It is asked before a run, and may cost money."""
        return None

    def model_note(self, tasks: Sequence[Task]) -> str:
        """What to tell the user once `try_model` has found nothing wrong with any of these tasks."""
        return f"The {self.model_section} grades {len(tasks)} of the tasks."

    def _run_code(self, job: Job, code: str, paying: SessionMeter | None = None) -> GradedCode:
        task, attempt, session_meter = job.task, None, paying or self.environment.gateway.new_meter()
        with self.environment.session(*job, session_meter=session_meter) as sandbox:
            if (grade := set_up(task, sandbox)).passed:
                execution = sandbox.run(code)
                words = answer_in_words("", execution) if task.is_in_words else ""
                attempt = Attempt(turns=(Turn(code=code, execution=execution),), words=words)
                grade = self.grade(task, attempt, sandbox)
        return GradedCode(grade, attempt, session_meter.went_without)

    def _problem_with_calls(self, task: Task, last: Execution, turns: Sequence[Turn]) -> str | None:
        if unused := [name for name in task.uses if name not in last.called]:
            return f"did not use {', '.join(unused)}"
        raised, is_solution = set(task.uses) - last.returned, [turn.code for turn in turns] == [task.solution]
        if raised and not is_solution and (failed := sorted(raised - self._raised_in_solution(task))):
            return f"did not use {', '.join(failed)}: each call of it raised"
        if forbidden := [name for name in task.forbid if name in last.called_directly]:
            return f"used {', '.join(forbidden)}, which the task forbids"
        return None

    def _raised_in_solution(self, task: Task) -> frozenset[str]:
        """The symbols that only raise in the solution too, as where a task is about handling an error."""
        if not task.solution:
            return frozenset()
        _, attempt, called_model = self._run_code(Job(self.environment.start.candidate, task), task.solution)
        last = attempt.last if attempt and not called_model else None
        return last.called - last.returned if last else frozenset()


def set_up(task: Task, sandbox: Session) -> Grade:
    """Runs the task's setup, which passes unless it raises."""
    error = sandbox.setup(task.setup).error if task.setup else None
    return Grade("failed", problem=f"its setup raised {error.summary}") if error else PASSED


def wrong_answer(answer: JsonValue) -> str:
    return f"wrong answer: {json.dumps(answer):.200}"


def _problem_with_check(task: Task, attempt: Attempt, sandbox: Session) -> str | None:
    if not task.check:
        return None
    if attempt.words:  # which the sandbox has not seen, and the check reads as `answer`
        sandbox.run(f"__import__('builtins').submit({attempt.words!r})")
    error = sandbox.check(task.check, _builtins_asked_for(task)).error
    return f"the check raised {error.summary}" if error else None


def _builtins_asked_for(task: Task) -> list[str]:
    """The built-in names that the task has the agent define anew: its solution does, or its prompt says to."""
    named = set(re.findall(r"\w+", task.check or "")).intersection(dir(builtins))
    solution = r"(?m)^(?:(?:async )?def|class|from .+ import\b.*) +{0}\b|^{0} *(?::.*)?=(?!=)"
    prompt = r"(?i:\b(?:def|define|write|implement|function|class|variable|named|called)) +(?:`{0}\b|{0}\()"
    return [
        name
        for name in sorted(named)
        if re.search(solution.format(name), task.solution or "") or re.search(prompt.format(name), task.prompt)
    ]
