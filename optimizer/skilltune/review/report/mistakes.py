"""What the agent got wrong on training tasks, in groups."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from skilltune.graders.trigger import NOT_LOADED
from skilltune.review.report.formatting import generalised
from skilltune.review.report.redaction import Redactor
from skilltune.store import RolloutRow
from skilltune.store.run_reader import RunRecord
from skilltune.tasks import Split, Task

MistakeKind = Literal["Exception", "Not in the SDK", "Wrong answer", "Limit", "Triggering", "Other"]

_EXCEPTION = re.compile(r"([A-Z][\w.]*|\w+\.[\w.]+)(?:: |$)")
_FOR_A_MISSING_NAME = ("AttributeError", "ImportError", "ModuleNotFoundError")
_WRONG = "wrong answer: "
_SHAPES = (
    (r"\"?[\[(]", "a list"),
    (r"\"?\{", "an object"),
    (r"\"?-?\d[\d.e+-]*\"?$", "a number"),
    (r"\"?(?i:true|false)\"?$", "true or false"),
)


class MistakeType(NamedTuple):
    """What makes two mistakes the same: their kind, and a description without particulars."""

    kind: MistakeKind
    what: str


class Mistake(NamedTuple):
    """One type of mistake, with how often it was made and an example."""

    type: MistakeType
    tasks: int
    rollouts: int
    example: RolloutRow
    task: Task  # of the example


class MistakeCounts(NamedTuple):
    """How many tasks of one split met each mistake under the start and under the result, of those that both ran."""

    split: Split
    tasks: int
    before: Counter[MistakeType]
    after: Counter[MistakeType]


class Mistakes(NamedTuple):
    """The report's section on mistakes."""

    groups: list[Mistake]  # those that touch the most tasks first
    rollouts: int
    tasks: int
    counts: list[MistakeCounts]


def find_mistakes(record: RunRecord, redact: Redactor) -> Mistakes:
    tasks = {task.id: task for task in record.inputs.tasks}
    start, result = record.before.id, record.after.id
    # Weighing leaves out sections, and pricing the whole skill, so the mistakes that follow are not the agent's habits.
    rows = [
        row
        for row in record.rows
        if tasks[row.task].split == "train"
        and row.score is not None
        and (row.phase not in ("weigh", "eval") or row.candidate in (start, result))
    ]
    made: dict[MistakeType, list[RolloutRow]] = defaultdict(list)
    for row in rows:
        for mistake_type in _mistakes_in(row, tasks[row.task], redact):
            made[mistake_type].append(row)
    groups = []
    for mistake_type, alike in made.items():
        example = max(alike, key=lambda row: (row.candidate == result, row.candidate == start))
        touched = len({row.task for row in alike})
        groups.append(Mistake(mistake_type, touched, len(alike), example, tasks[example.task]))
    groups.sort(key=lambda group: (-group.tasks, -group.rollouts))
    return Mistakes(groups, len(rows), len({row.task for row in rows}), _count_before_and_after(record, tasks, redact))


def _count_before_and_after(record: RunRecord, tasks: dict[str, Task], redact: Redactor) -> list[MistakeCounts]:
    """Counts mistakes in training, and on a held-out split if one was run, since only that is a fair sample."""
    splits: list[Split] = ["train"]
    if record.result.test or record.result.gate:
        splits.append("test" if record.result.test else "val")
    counts = []
    for split in splits:
        if pairs := record.pairs(split):
            before, after = (_tasks_by_mistake(side, tasks, redact) for side in zip(*pairs, strict=True))
            counts.append(MistakeCounts(split, len({pair.after.task for pair in pairs}), before, after))
    return counts


def _tasks_by_mistake(rows: Iterable[RolloutRow], tasks: dict[str, Task], redact: Redactor) -> Counter[MistakeType]:
    met = {(row.task, mistake) for row in rows for mistake in _mistakes_in(row, tasks[row.task], redact)}
    return Counter(mistake for _, mistake in met)


def _mistakes_in(row: RolloutRow, task: Task, redact: Redactor) -> list[MistakeType]:
    """The mistakes of a rollout. One that passed in the end can still have made some on the way."""
    if task.is_request and row.status == "failed":
        return [MistakeType("Triggering", row.problem)]
    if row.loaded is False and row.problem:  # the rest of its mistakes say nothing of the skill's text
        return [MistakeType("Triggering", NOT_LOADED)]
    found = [MistakeType("Not in the SDK", name) for name in row.missing_names]
    explained = _FOR_A_MISSING_NAME if row.missing_names else ()
    raised = _EXCEPTION.match(row.problem)
    last = raised[1] if raised else None
    if row.problem and last not in explained:
        found.append(_ending(row, task, redact(row.problem)))
    earlier = (kind for kind in row.errors if kind != last and kind not in explained)
    return found + [MistakeType("Exception", f"{kind}, after which the agent went on") for kind in earlier]


def _ending(row: RolloutRow, task: Task, problem: str) -> MistakeType:
    """Classifies a rollout's last problem by its wording, which is all that a run stores of it."""
    if row.status in ("timeout", "overflow"):
        return MistakeType("Limit", generalised(problem))
    if row.status == "partial":
        return MistakeType("Wrong answer", "partly right")
    if problem.startswith("the judge found"):
        return MistakeType("Wrong answer", "it meets none of the judge's criteria")
    if problem.startswith(_WRONG):
        return MistakeType("Wrong answer", _how_wrong(problem.removeprefix(_WRONG), task))
    if problem.startswith("the check raised"):
        return MistakeType("Wrong answer", generalised(problem))
    return MistakeType("Exception" if _EXCEPTION.match(problem) else "Other", generalised(problem))


def _how_wrong(answer: str, task: Task) -> str:
    """Describes a wrong `answer`, which is JSON and perhaps cut short.

    Text that spells a list or number counts as one.
    """
    if answer in ("null", '""', "[]", "{}"):
        return "empty"
    expected = task.answers[0]
    wants_text = isinstance(expected, str)
    given = "text" if wants_text and answer.startswith('"') else _shape(answer)
    wanted = "text" if wants_text else _shape(json.dumps(expected))
    return "the right type, but the wrong value" if given == wanted else f"{given} where {wanted} was expected"


def _shape(answer: str) -> str:
    return next((shape for pattern, shape in _SHAPES if re.match(pattern, answer)), "text")
