"""Rewrite the example's tasks: `python -m evals.sqlite_example.build`, from the repository's root."""

import json
from collections.abc import Iterator
from pathlib import Path
from random import Random

from evals.sqlite_example import reading, writing
from evals.sqlite_example.job import Form, Job
from evals.sqlite_example.tables import SUBJECTS, Table, generate_table

SEED = 1
TASKS_FILE = Path(__file__).with_name("tasks.jsonl")

# Each kind has its forms, which take turns, and the sizes of its training, validation and sealed splits.
KINDS: dict[str, tuple[tuple[Form, ...], tuple[int, int, int]]] = {
    "insert": ((writing.add_row, writing.new_table), (9, 4, 4)),
    "lookup": ((reading.one_value, reading.whole_row), (9, 3, 4)),
    "filter": ((reading.in_group, reading.over_a_limit, reading.how_many), (9, 4, 4)),
    "rank": ((reading.first_few, reading.best_in_group), (9, 3, 4)),
    "update": ((writing.set_value, writing.add_or_change), (9, 4, 4)),
    "delete": ((writing.remove_row, writing.remove_group), (9, 3, 4)),
    "schema": ((reading.table_names, writing.new_column, reading.column_names, writing.rename_column), (9, 4, 4)),
    "sql": ((reading.group_total, reading.group_sizes), (9, 3, 4)),
}
# Opening a connection is allowed, since Database accepts one. Running SQL on it is what goes round the library.
_BYPASSES = [
    f"sqlite3.{owner}.{method}"
    for owner in ("Connection", "Cursor")
    for method in ("execute", "executemany", "executescript")
]


def build_tasks(seed: int = SEED) -> bytes:
    return "".join(f"{json.dumps(task)}\n" for kind in KINDS for task in _tasks(seed, kind)).encode()


def _tasks(seed: int, kind: str) -> Iterator[dict[str, object]]:
    rng, (forms, sizes) = Random(f"{kind} {seed}"), KINDS[kind]
    splits = [split for split, size in zip(("train", "val", "test"), sizes, strict=True) for _ in range(size)]
    # No form meets a subject twice until it has met them all.
    subjects = {form: rng.sample(SUBJECTS, len(SUBJECTS)) for form in forms}
    for place, split in enumerate(splits):
        form, turn = forms[place % len(forms)], place // len(forms)
        table = generate_table(rng, subjects[form][turn % len(SUBJECTS)])
        yield {"id": f"{kind}-{place + 1:02}", "split": split, **_fields(table, form(rng, table), turn)}


def _fields(table: Table, job: Job, turn: int) -> dict[str, object]:
    fields = {
        # The library is named because a task fails without it, which an agent with no skill could not know.
        "prompt": f"{job.wordings[turn % len(job.wordings)]} Use sqlite-utils. {job.answer_form}",
        "solution": f'import sqlite_utils\ndb = sqlite_utils.Database("{table.file}")\n{job.steps}',
        "expected": job.expected,
        "match": "unordered" if job.unordered else None,
        "check": job.check,
        "setup": table.setup(*job.more_sql),
        "uses": ["sqlite_utils.Database"],
        "forbid": _BYPASSES,
    }
    return {key: value for key, value in fields.items() if value is not None}


if __name__ == "__main__":
    TASKS_FILE.write_bytes(build_tasks())
