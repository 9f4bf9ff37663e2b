"""Finds the expressions of an example whose result could be a task's answer."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from skilltune.onboarding.drafting.examples import Example, Step, compared


class Snippet(NamedTuple):
    """An expression from an example, with the statements before it and the result that its source shows."""

    example: Example
    before: tuple[ast.stmt, ...]
    expression: ast.expr
    prose: str = ""
    shown: str = ""  # the output that a doctest shows
    equals: ast.expr | None = None  # what a test compares it with


def snippets_in(example: Example) -> Iterator[Snippet]:
    before = [step.statement for step in example.before if not _shows_a_value(step)]
    for step in example.steps:
        statement = step.statement
        if example.source == "test" and (sides := compared(statement)):
            for actual, expected in (sides, sides[::-1]):
                yield Snippet(example, tuple(before), actual, equals=expected)
            continue
        is_result = isinstance(statement, ast.Expr) or step is example.steps[-1]
        is_plain_code = step.shown is None and example.source in ("readme", "docs")
        if isinstance(statement, ast.Expr | ast.Assign) and (_shows_a_value(step) or (is_plain_code and is_result)):
            yield Snippet(example, tuple(before), statement.value, step.prose, step.shown or "")
        if not _shows_a_value(step):
            before.append(statement)


def _shows_a_value(step: Step) -> bool:
    return isinstance(step.statement, ast.Expr) and bool((step.shown or "").strip())
