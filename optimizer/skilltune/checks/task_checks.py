"""Checks that a task can be passed, and can be failed, with no model."""

from typing import NamedTuple

from pydantic import JsonValue

from skilltune.agents.prose import answer_in_words
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.rollout.scoring import Grade, grade, prepare
from skilltune.skill import Candidate
from skilltune.tasks import Task


class _Outcome(NamedTuple):
    grade: Grade | None
    answer: JsonValue = None
    raised: frozenset[str] = frozenset()


def task_problem(environment: CandidateEnvironment, candidate: Candidate, task: Task) -> str | None:
    # Without a check, no answer scores zero by construction, and a solution tries the setup too.
    if (task.check or (task.setup and not task.solution)) and (
        empty := grade_code(environment, candidate, task, "pass")
    ):
        if empty.score > 0:
            return "it passes when the agent does nothing"
        if empty.problem.startswith("its setup"):
            return empty.problem
    if (
        task.solution
        and (solved := grade_code(environment, candidate, task, task.solution))
        and solved.status != "passed"
    ):
        is_setups = solved.problem.startswith("its setup")
        return solved.problem if is_setups else f"its solution does not pass: {solved.problem}"
    return None


def grade_code(environment: CandidateEnvironment, candidate: Candidate, task: Task, code: str) -> Grade | None:
    """None if the code calls the sandbox's model, which would make a check dear and its result a matter of chance."""
    scorer = environment.scorer if environment.scorer and environment.scorer.takes(task) else None
    result, answer, _ = _run(environment, candidate, task, code, compares=not scorer)
    return scorer.assess(task, answer) if scorer and result and result.status == "passed" else result


def answer_of_solution(environment: CandidateEnvironment, candidate: Candidate, task: Task) -> JsonValue:
    """As the judge would get it from an agent. None without a solution, or if it calls the sandbox's model."""
    return _run(environment, candidate, task, task.solution, compares=False).answer if task.solution else None


def raised_in_solution(environment: CandidateEnvironment, candidate: Candidate, task: Task) -> frozenset[str]:
    """The watched symbols that only raise in the solution too, as where a task is about handling an error."""
    return _run(environment, candidate, task, task.solution, compares=False).raised if task.solution else frozenset()


def _run(environment: CandidateEnvironment, candidate: Candidate, task: Task, code: str, *, compares: bool) -> _Outcome:
    account = environment.gateway.account(pays=False)
    with environment.session(candidate, task, account=account) as session:
        outcome = _Outcome(prepare(task, session))
        if not outcome.grade:
            last = session.run(code)
            words = answer_in_words("", last) if task.is_judged else ""
            result = grade(task, last, session, words=words, compares=compares)
            outcome = _Outcome(result, words or last.answer, last.called - last.returned)
    return _Outcome(None) if account.went_without else outcome
