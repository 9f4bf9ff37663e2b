"""Puts each task in the training, validation or sealed split."""

import hashlib
from collections.abc import Mapping, Sequence

from skilltune.errors import InputError
from skilltune.tasks.task import SPLITS, Split, Task
from skilltune.tasks.templates import question_of

_TENTHS: tuple[Split, ...] = ("train",) * 4 + ("val",) * 3 + ("test",) * 3


def assign_splits(tasks: Sequence[Task], remembered: Mapping[str, Split]) -> list[Task]:
    """Gives each task its split.

    A task's own `split` comes first, then the one remembered for its id, then a hash of its group or id.

    The hash looks at no other task, so every clone agrees, and adding tasks moves none. Groups stay whole.
    """
    tasks = _with_copies_grouped(tasks)
    given: dict[str, Task] = {}
    for task in (task for task in tasks if task.split):
        if (other := given.setdefault(task.unit, task)).split != task.split:
            raise InputError(
                f"{task.id!r} is in {task.split!r} and {other.id!r} in {other.split!r}, but they count as one task, "
                "since prompts that differ only in case, spacing or punctuation do; give them one split, or remove one"
            )
    split_of = {unit: task.split for unit, task in given.items()}
    # Where regrouping joins tasks of several splits, training wins: what proposers saw cannot be held out.
    for split in SPLITS:
        for task in tasks:
            if remembered.get(task.id) == split:
                split_of.setdefault(task.unit, split)
    return [task.model_copy(update={"split": split_of.get(task.unit) or _by_hash(task)}) for task in tasks]


def tasks_needed_for(validation_tasks: int) -> int:
    """The size of a suite of ungrouped tasks that is dealt this many validation tasks, on average."""
    return -(-validation_tasks * len(_TENTHS) // _TENTHS.count("val"))


def _by_hash(task: Task) -> Split:
    digest = hashlib.sha256((task.group or task.id).encode(errors="replace")).digest()
    return _TENTHS[int.from_bytes(digest) % len(_TENTHS)]


def _with_copies_grouped(tasks: Sequence[Task]) -> list[Task]:
    """Copies of a question join the group of the first, which is named so that the first keeps its split."""
    firsts: dict[str, Task] = {}  # by unit, in the order of the file
    asked_in: dict[tuple[object, ...], str] = {}
    joins: dict[str, str] = {}

    def root(unit: str) -> str:
        while unit in joins:
            unit = joins[unit]
        return unit

    places = {unit: place for place, unit in enumerate(dict.fromkeys(task.unit for task in tasks))}
    for task in tasks:
        firsts.setdefault(task.unit, task)
        earlier, *later = sorted(
            {root(task.unit), root(asked_in.setdefault(question_of(task), task.unit))}, key=places.__getitem__
        )
        joins |= dict.fromkeys(later, earlier)
    names = {unit: firsts[unit].group or firsts[unit].id for unit in map(root, joins)}
    return [task.model_copy(update={"group": names.get(root(task.unit), task.group)}) for task in tasks]
