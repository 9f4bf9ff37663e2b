"""Checks that a task can be passed, and can be failed, with no model."""

from skilltune.agents import Job
from skilltune.graders import Graders
from skilltune.skill import Candidate
from skilltune.tasks import Task


def task_problem(graders: Graders, candidate: Candidate, task: Task) -> str | None:
    """What is wrong with the task, if anything.

    Code that calls the sandbox's model is let through, since its grade would be dear and a matter of chance.
    """
    grader, job = graders.of(task), Job(candidate, task)
    # Without a check, no answer scores zero by construction, and a solution tries the setup too.
    if task.check or (task.setup and not task.solution):
        grade, attempt, called_model = grader.grade_code(job, "pass")
        if not (called_model or attempt):
            return grade.problem
        if grade.score > 0 and not (called_model or task.is_request):
            return "it passes when the agent does nothing"
    if task.solution:
        grade, attempt, called_model = grader.grade_code(job, task.solution)
        if not (grade.passed or called_model):
            return f"its solution does not pass: {grade.problem}" if attempt else grade.problem
    return None
