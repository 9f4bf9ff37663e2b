"""The tasks that [triggering] adds to a suite."""

import logging
from collections.abc import Sequence
from pathlib import Path

from skilltune.errors import InputError
from skilltune.rollout.triggering.bundled import OFF_TOPIC
from skilltune.tasks import Task
from skilltune.workspace import Workspace

FEWEST_OFF_TOPIC = 10
TASKS_TO_ONE_OFF_TOPIC = 4


def added_requests(workspace: Workspace, suite: Sequence[Task]) -> tuple[list[Task], list[Task]]:
    """The user's own, and the bundled ones."""
    if (section := workspace.config.triggering) is None:
        return [], []
    own = _own_requests(workspace, suite)
    count = (
        max(FEWEST_OFF_TOPIC, len(suite) // TASKS_TO_ONE_OFF_TOPIC) if section.off_topic is None else section.off_topic
    )
    if section.off_topic and section.off_topic > len(OFF_TOPIC):
        raise workspace.problem("triggering.off_topic", f"only {len(OFF_TOPIC)} are bundled; write more of your own")
    bundled = (
        Task(id=f"off-topic-{n}", prompt=text, should_trigger=False) for n, text in enumerate(OFF_TOPIC[:count], 1)
    )
    return own, [task for task in bundled if not _twin(task, [*suite, *own])]


def without_requests(suite: Sequence[Task], file: Path) -> list[Task]:
    """Where triggering is not measured, they cannot be scored."""
    tasks = [task for task in suite if not task.is_request]
    if not tasks:
        raise InputError("every task has 'should_trigger'; add a [triggering] section to the config", file=file)
    if left_out := len(suite) - len(tasks):
        note = f"note: without [triggering], the tasks that have 'should_trigger' are left out: {left_out}"
        logging.getLogger(__name__).warning(note)
    return tasks


def _own_requests(workspace: Workspace, suite: Sequence[Task]) -> list[Task]:
    if (file := workspace.requests_file) is None:
        return []
    requests = workspace.load_tasks(file)
    for place, task in requests.items():
        if not task.is_request:
            raise InputError("a request needs 'should_trigger'; a task goes in the suite", file=file, line=place.line)
        if twin := _twin(task, suite):
            raise InputError(f"the suite's task {twin.id!r} has the same id or prompt", file=file, line=place.line)
    return list(requests.values())


def _twin(task: Task, others: Sequence[Task]) -> Task | None:
    return next((other for other in others if other.id == task.id or other.prompt.strip() == task.prompt.strip()), None)
