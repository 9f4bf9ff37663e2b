"""What must hold of the judge before a run relies on it."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from pydantic import JsonValue

from skilltune.checks.task_checks import answer_of_solution
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.execution.meter import Meter
from skilltune.execution.progress import Progress
from skilltune.models import ModelSettings
from skilltune.rollout.judge import Judge, question
from skilltune.run.suite import Suite
from skilltune.skill import Candidate
from skilltune.tasks import Task

_SOUND = "judge-checks.txt"  # in runs/: a hash of each question that the judge has answered as it should
_CHANCES = 2  # so that one slip of the judge does not stop a run


def judge_settings(suite: Suite, settings: ModelSettings | None) -> ModelSettings | None:
    """None if no task needs them."""
    judged = next((task for task in suite.tasks if task.is_judged), None)
    if judged and not settings:
        raise suite.problem(judged, 'it needs a judge; add [judge] to skilltune.toml, with model = "provider/name"')
    return settings if judged else None


def check_judge(
    judge: Judge,
    suite: Suite,
    environment: CandidateEnvironment,
    candidate: Candidate,
    meter: Meter,
    progress: Progress,
) -> None:
    """Each question is paid for once in a workspace, until the task or the judge changes."""
    workspace, tasks = environment.workspace, [task for task in suite.tasks if task.is_judged]
    file, sound = workspace.runs / _SOUND, set[str]()
    with suppress(FileNotFoundError):
        sound = set(file.read_text(errors="replace").split())

    def cases(task: Task) -> Iterator[tuple[JsonValue, bool]]:
        yield "", False
        if (answer := answer_of_solution(environment, candidate, task)) is not None:
            yield answer, True

    def check(task: Task) -> None:
        for answer, should_pass in cases(task):
            asked = hashlib.sha256(repr((workspace.config.judge, question(task, answer))).encode()).hexdigest()
            if asked in sound:
                continue
            for _ in range(_CHANCES):
                if ((grade := judge.assess(task, answer)).status == "passed") == should_pass:
                    break
            else:
                too_easy = "the judge passes an empty answer; add a criterion that says what an answer must hold"
                raise suite.problem(task, f"its solution does not pass: {grade.problem}" if should_pass else too_easy)
            with file.open("a") as lines:
                lines.write(f"{asked}\n")

    progress.begin("Checking the judge", len(tasks))
    pool = ThreadPoolExecutor(workspace.config.agent.concurrency)
    try:
        for _ in pool.map(check, tasks):
            progress.advance()
    except KeyboardInterrupt:
        meter.stop("interrupted")
        raise
    finally:
        pool.shutdown(cancel_futures=True)
    solved = ", and passes each solution" if any(task.solution for task in tasks) else ""
    progress.say(f"The judge grades {len(tasks)} of the tasks. It fails an empty answer{solved}.")
