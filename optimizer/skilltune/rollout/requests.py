"""Adds to a suite the requests that measure triggering: the user's own, and bundled ones that are off topic."""

import logging
from collections.abc import Sequence
from pathlib import Path

from skilltune.errors import InputError
from skilltune.tasks import Task
from skilltune.workspace import Workspace

FEWEST_OFF_TOPIC = 10
TASKS_TO_ONE_OFF_TOPIC = 4

# A model wrote these.
# A suite takes the first few, so the kinds alternate: one for a decoy, one about code, one from daily life.
OFF_TOPIC = (
    "Merge invoice-march.pdf and invoice-april.pdf into one file.",
    "Write a Python function that tells whether a string is a palindrome.",
    "Draft a short, polite note that declines a meeting on Friday.",
    "I ran git reset --hard and lost two commits. How do I get them back?",
    "What is the difference between a process and a thread?",
    "Translate 'the train leaves at noon' into French.",
    "Shrink team-photo.png to 800 pixels wide and save it as a JPEG.",
    "Why does my CSS grid overflow on narrow screens?",
    "How many days are there between 3 March and 19 August?",
    "Write a Dockerfile for a small Node app that listens on port 3000.",
    "Explain what the borrow checker means by 'value moved here'.",
    "Suggest a vegetarian dinner that takes under half an hour.",
    "Outline six slides that introduce our team to new colleagues.",
    "Give me a cron expression for every weekday at 7:30.",
    "Which planet has the most moons?",
    "My pytest fixture runs once for every test. Make it run once for the module.",
    "Find the bug: for i in range(len(items)): items.pop(i)",
    "List three names for a bakery that sells only sourdough.",
    "In budget.xlsx, colour every cell of column D red if it is negative.",
    "How do I rename a variable across a whole project in Vim?",
    "Proofread this: 'Their going to announce it's results tomorow.'",
    "Look up this week's weather forecast for Lisbon.",
    "Write a shell loop that adds .bak to every file in a folder.",
    "Plan a two-day walking tour of Kyoto.",
    "Squash my last four commits into one and keep the first message.",
    "What does the `this` keyword refer to inside a JavaScript arrow function?",
    "Convert 68 degrees Fahrenheit to Celsius.",
    "My pod is stuck in CrashLoopBackOff. Where should I look first?",
    "Print the first twenty Fibonacci numbers in Go.",
    "Write a four-line poem about autumn rain.",
)


def added_requests(workspace: Workspace, suite: Sequence[Task]) -> tuple[list[Task], list[Task]]:
    """The requests to add: the user's own, and the bundled ones."""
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
    """The suite without its requests, which cannot be scored where triggering is not measured."""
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
