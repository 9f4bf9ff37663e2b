"""What the sqlite-utils example's tasks are made from."""

import json
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from evals.sqlite_example.tables import Table


class Job(NamedTuple):
    """One thing that a user asks of a database, with its solution and how it is graded."""

    wordings: tuple[str, ...]
    steps: str  # the solution, once `db` is open
    answer_form: str = "Save the change; no answer is needed."
    expected: object = None
    unordered: bool = False
    check: str | None = None
    more_sql: tuple[str, ...] = ()  # for the setup


Form = Callable[[Random, Table], Job]


def literal(value: object) -> str:
    """Text and numbers, and lists and dicts of them, as both a prompt and Python spell them."""
    return json.dumps(value)
