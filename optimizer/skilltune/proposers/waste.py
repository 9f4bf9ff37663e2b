"""Finds the runs of code that a passing attempt could have done without, had the skill told the agent more."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from skilltune.privacy import hide_private
from skilltune.store import Rollout

LARGE_OUTPUT = 3000  # characters
FEWEST_ALIKE = 3  # tasks, whose making the same calls on the way is no chance

# error: it recovered from one. reading: help(), docstrings or source. output: a large one.
# repeat: a step on the way that other tasks took too.
Kind = Literal["error", "reading", "output", "repeat"]

_ERROR = re.compile(r"(?m)^(?:\w+\.)*\w*(?:Error|Exception): .*")
_READING = re.compile(
    r"\b(?:help|dir)\(|__doc__|\b(?:inspect\.|pydoc\b)|(?:\bopen\(|\b(?:cat|head|sed|grep) ).*\.pyi?\b"
)
_CALL = re.compile(r"\w+(?=\()")
_IMPORT = re.compile(r"(?m)^(?:import .+|from \S+ import (?:\([^)]*\)|.+))")


class Step(NamedTuple):
    """One reply of the agent, and what it was shown in return."""

    code: str  # or the whole reply, where its code is not known
    output: str


class Lesson(NamedTuple):
    """One step that wasted effort."""

    kind: Kind
    step: Step
    what: str  # the agent did, to follow "It"


def lessons_in(rollout: Rollout) -> list[Lesson]:
    """What one passing attempt wasted, in order. A failure has other things to teach, and has none."""
    steps = _steps(rollout) if rollout.status == "passed" else []
    return [lesson for step in steps if (lesson := _lesson(step, is_last=step is steps[-1]))]


def lessons_across(rollouts: Sequence[Rollout]) -> list[list[Lesson]]:
    """The lessons of each attempt, with the steps that were taken on the way in task after task."""
    on_the_way = [_steps(rollout)[:-1] if rollout.status == "passed" else [] for rollout in rollouts]
    made = {(calls_in(s.code), r.task) for r, steps in zip(rollouts, on_the_way, strict=True) for s in steps}
    tasks = Counter(calls for calls, _ in made if calls)

    def repeats(steps: Sequence[Step]) -> Iterator[Lesson]:
        for step in steps:
            if (count := tasks[calls_in(step.code)]) >= FEWEST_ALIKE and not _lesson(step, is_last=False):
                yield Lesson("repeat", step, f"spent a turn on a step that {count} tasks took")

    return [[*lessons_in(rollout), *repeats(steps)] for rollout, steps in zip(rollouts, on_the_way, strict=True)]


def wasted_share(rollout: Rollout, lessons: Sequence[Lesson]) -> float:
    """Roughly, the share of the attempt's effort that went on those steps, by its replies and its characters."""
    if not lessons:
        return 0.0
    replies = sum(message.role == "assistant" for message in rollout.transcript)
    turns_left = max(1, replies - len(lessons)) / replies
    wasted = sum(len(lesson.step.code) + len(lesson.step.output) for lesson in lessons)
    text_left = 1 - wasted / sum(len(message.content) for message in rollout.transcript)
    return float(1 - (turns_left * text_left) ** 0.5)


def last_run(rollout: Rollout) -> str:
    """The code that ended the attempt, after any imports of earlier runs that it lacks."""
    *earlier, last = rollout.code or ("",)
    failed = {lesson.step.code for lesson in lessons_in(rollout) if re.search("Import|Module", lesson.what)}
    imports = (line for code in earlier if code not in failed for line in _IMPORT.findall(code) if line not in last)
    needed = (line for line in imports if {*re.findall(r"\w+", line)[1:]} & {*re.findall(r"\w+", last)} - {"import"})
    return "\n".join([*dict.fromkeys(needed), last])


@lru_cache(maxsize=4096)
def calls_in(code: str) -> frozenset[str]:
    """The names that the code calls, apart from those that only hand over a result."""
    return frozenset(_CALL.findall(code)) - {"print", "submit"}


def _steps(rollout: Rollout) -> list[Step]:
    """Those that got a response. It reads the transcript, which every kind of agent leaves in the same form."""
    replies: list[list[str]] = []
    for message in rollout.transcript:
        if message.role == "assistant":
            replies.append([message.content])
        elif replies and message.role == "user":
            replies[-1].append(message.content)
    return [
        Step(max((code for code in rollout.code if code in reply), key=len, default=reply), "\n".join(outputs))
        for reply, *outputs in replies
        if outputs
    ]


@lru_cache(maxsize=4096)
def _lesson(step: Step, *, is_last: bool) -> Lesson | None:
    if not is_last and _READING.search(step.code):
        return Lesson("reading", step, f"read {len(step.output):,} characters of documentation or source")
    if not is_last and (errors := _ERROR.findall(step.output)):
        return Lesson("error", step, f"recovered from {hide_private(errors[-1]):.200}")
    if len(step.output) >= LARGE_OUTPUT:
        return Lesson("output", step, f"printed {len(step.output):,} characters")
    return None
