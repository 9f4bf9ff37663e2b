"""Reads a suite, and adds to one."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from skilltune.errors import InputError
from skilltune.tasks import skill_creator
from skilltune.tasks.code import first_code_fault
from skilltune.tasks.formats import LineError, Row, format_of
from skilltune.tasks.skill_creator import as_request
from skilltune.tasks.task import Task, unknown_key
from skilltune.tasks.templates import exact_question_of
from skilltune.user_files import TOO_DEEP, TextFile, first_problem, is_too_deep, is_unicode, note, read_file

SUITE_MEGABYTES = 64


class TaskPosition(NamedTuple):
    """Where a task stands in its file."""

    line: int
    number: int  # of the task in its file, since a line of JSON may hold many


def load_tasks(path: Path, *, may_be_empty: bool = False, python: Path | None = None) -> dict[TaskPosition, Task]:
    """The tasks by their positions, so that a later check can point at one. `python` is the sandbox's, if not ours."""
    file = read_file(path, SUITE_MEGABYTES)
    with _naming(path):
        rows = list(format_of(path).rows(file.text))
        tasks = _sound(rows, path, python)
        _require_distinct(tasks, rows)
    if not tasks and not may_be_empty:
        raise InputError("there are no tasks in this file", file=path)
    if unread := dict.fromkeys(key for row in rows for key in skill_creator.unread_keys(row)):
        note(f"{path.name}: these keys are not read: {', '.join(unread):.200}")
    return tasks


def with_task(path: Path, task: Task) -> bytes | None:
    """The suite with a task added, in the file's own form. None if the task would not be read back the same."""
    file, form = _to_extend(path), format_of(path)
    fields = task.model_dump(exclude_defaults=True)
    with _naming(path):
        text = form.extended(file.text, json.loads(json.dumps(fields)), path.suffix.lower())
    try:
        *_, last = form.rows(text.replace("\r\n", "\n").replace("\r", "\n"))
        return file.saved_with(text) if _task(last, path) == task else None
    except (LineError, ValueError):
        return None


def _to_extend(path: Path) -> TextFile:
    file = read_file(path, SUITE_MEGABYTES)
    if not is_unicode(file.encoding):  # it lacks most characters, and converting on a guess could garble it for good
        raise InputError("tasks can be added only to Unicode text; save the file as UTF-8", file=path)
    return file


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except LineError as error:
        raise InputError(str(error), file=path, line=error.line) from None


def _sound(rows: list[Row], path: Path, python: Path | None) -> dict[TaskPosition, Task]:
    tasks: dict[TaskPosition, Task] = {}
    for number, row in enumerate(rows, 1):
        with _numbering(number, rows):
            tasks[TaskPosition(row.line, number)] = _task(row, path)
    if fault := first_code_fault(list(tasks.values()), python):
        row = rows[fault.task_index]
        with _numbering(fault.task_index + 1, rows):
            raise LineError(f"{fault.key}: {fault.cause}", row.key_lines.get(fault.key, row.line))
    return tasks


def _require_distinct(tasks: dict[TaskPosition, Task], rows: list[Row]) -> None:
    firsts: dict[tuple[object, ...], TaskPosition] = {}
    share_lines = _share_lines(rows)

    def first_with(*key: object) -> tuple[Task, str]:
        first = firsts.setdefault(key, position)
        return tasks[first], f"on line {first.line}" + (f" (task {first.number})" if share_lines else "")

    for position, task in tasks.items():
        with _numbering(position.number, rows):
            other, where = first_with("id", task.id)
            if other is not task:
                raise LineError(f"the id {task.id!r} is already {where}", position.line)
            other, where = first_with("question", *exact_question_of(task))
            # Copies would pass the gate on one lucky task, or show a held-out task as an example.
            if task.split and other.split and task.split != other.split:
                cause = f"the same prompt is in two splits: {task.split!r} here, and {other.split!r} in {other.id!r}"
                raise LineError(f"{cause} {where}; remove one", position.line)
            if other.unit != task.unit:
                cause = f"it asks the same as {other.id!r} {where}; remove one, or give both the same 'group'"
                raise LineError(cause, position.line)
            other, where = first_with("unit", task.unit) if task.split else (task, "")
            if other.split != task.split:
                raise LineError(f"{task.unit} is in both {other.split!r}, {where}, and {task.split!r}", position.line)


@contextmanager
def _numbering(number: int, rows: list[Row]) -> Iterator[None]:
    """Names the task in an error, where its line alone would not."""
    try:
        yield
    except LineError as error:
        raise LineError(f"task {number}: {error}" if _share_lines(rows) else str(error), error.line) from None


def _share_lines(rows: list[Row]) -> bool:
    return len({row.line for row in rows}) < len(rows)


def _task(row: Row, path: Path) -> Task:
    row = skill_creator.as_task(row, path) if skill_creator.is_eval(row) else row
    row = row._replace(fields=as_request(row.fields))
    for key in row.fields:
        if key not in Task.model_fields:
            raise LineError(unknown_key(key, "key"), row.key_lines.get(key, row.line))
    if is_too_deep(row.fields):
        raise LineError(TOO_DEEP, row.line)
    try:
        json.dumps(row.fields, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError:
        raise LineError("it has half of a surrogate pair, as when an emoji is cut in two", row.line) from None
    except ValueError:
        raise LineError("it has a number too large for a float; put it in quotes", row.line) from None
    try:
        # Tools that export tables write null for every column that a row leaves out.
        return Task.model_validate({key: value for key, value in row.fields.items() if value is not None})
    except ValidationError as error:
        keys, cause = first_problem(error, ())
        raise LineError(cause, row.key_lines.get(keys[0], row.line) if keys else row.line) from None
