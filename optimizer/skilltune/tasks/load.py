"""Reads a suite from JSON Lines."""

import json
import re
from pathlib import Path
from typing import NoReturn

from pydantic import ValidationError

from skilltune.errors import InputError
from skilltune.tasks.task import Task
from skilltune.user_files import first_problem, read_text


def load_tasks(path: Path) -> dict[int, Task]:
    """The tasks by line number, so that a later check can point at one."""
    tasks: dict[int, Task] = {}
    line_of_id: dict[str, int] = {}
    first_asking: dict[tuple[object, ...], Task] = {}
    split_of_unit: dict[str, str] = {}
    # Not splitlines(), which also splits at separators that JSON allows inside a string.
    for line, text in enumerate(read_text(path).replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not text.strip():
            continue
        try:
            task = _parse(text)
            if line_of_id.setdefault(task.id, line) != line:
                raise ValueError(f"the id {task.id!r} is already on line {line_of_id[task.id]}")
            if task.split and split_of_unit.setdefault(task.unit, task.split) != task.split:
                raise ValueError(f"{task.unit} is in both {split_of_unit[task.unit]!r} and {task.split!r}")
            twin = first_asking.setdefault((task.prompt, task.setup, *sorted(task.files.items())), task)
            # Copies would pass the gate on one lucky task, or show a held-out task as an example.
            if twin.unit != task.unit:
                raise ValueError(f"it asks the same as {twin.id!r}; remove one, or give both the same 'group'")
        except ValueError as error:
            raise InputError(str(error), file=path, line=line) from None
        tasks[line] = task
    if not tasks:
        raise InputError("there are no tasks in this file", file=path)
    return tasks


def _parse(text: str) -> Task:
    advice = "write one whole JSON object on each line"
    try:
        fields = json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON at column {error.colno} ({error.msg}); {advice}") from None
    if re.search("[\ud800-\udfff]", json.dumps(fields, ensure_ascii=False)):
        raise ValueError("it has half of a surrogate pair, as when an emoji is cut in two")
    if not isinstance(fields, dict):
        raise ValueError(f"not a task; {advice}")
    try:
        # Tools that export tables write null for every column that a row leaves out.
        return Task.model_validate({key: value for key, value in fields.items() if value is not None})
    except ValidationError as error:
        raise ValueError(first_problem(error, Task.model_fields)[1]) from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(keys, key=keys.count)!r} is given twice")
    return fields


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON, and no answer equals it; use a check")
