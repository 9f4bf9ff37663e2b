"""What a change to the API must pass, on top of the SDK's tests. The SDK's code runs only in the sandbox."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

from skilltune.checks.task_checks import grade_code
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.rollout.scoring import describe
from skilltune.sdk import Sdk
from skilltune.sdk.transforms import ApiChange, RefusedChangeError, breaking_changes, rewrite_calls, smoke_script
from skilltune.skill import Candidate, Edit
from skilltune.skill.revision import revised_sdk
from skilltune.tasks import Task

MOST_RESPELT = 6


def api_problem(
    environment: CandidateEnvironment, candidate: Candidate, edit: Edit, training: Sequence[Task]
) -> str | None:
    """The quickest checks come first."""
    before = revised_sdk(environment.start.sdk, [other for other in candidate.edits if other != edit])
    after = revised_sdk(environment.start.sdk, candidate.edits)
    if breaks := breaking_changes(before, after):
        return f"it breaks the API: {breaks[0]}"
    solved = [task for task in training if task.solution]
    programs = []
    for made, change in enumerate(edit.api_changes):
        with environment.session(candidate) as session:
            if error := session.run(smoke_script(after, change)).error:
                return f"the new spelling does not work: {describe(error)}"
        # A later change may name what an earlier one made, which no solution can have used.
        with suppress(RefusedChangeError, KeyError) if made else nullcontext():
            programs += [(task, code, " in the new spelling") for task, code in _respelt(before, change, solved)]
    programs += [(task, task.solution or "", "") for task in solved]

    def problem(program: tuple[Task, str, str]) -> str | None:
        task, code, how = program
        grade = grade_code(environment, candidate, task, code)
        if grade is None or grade.status == "passed":
            return None
        return f"the solution of {task.id} fails{how}: {grade.problem}"

    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        return next(filter(None, pool.map(problem, programs)), None)
    finally:
        pool.shutdown(cancel_futures=True)


def _respelt(sdk: Sdk, change: ApiChange, tasks: Sequence[Task]) -> list[tuple[Task, str]]:
    programs = ((task, rewrite_calls(task.solution or "", sdk, change)) for task in tasks)
    return [(task, code) for task, code in programs if code and code != task.solution][:MOST_RESPELT]
