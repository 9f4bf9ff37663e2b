"""Imports the HumanEval family: a function to write, a test that defines `check`, and a reference solution."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from skilltune.onboarding.importing.cases import CannotCarryError, Case, carried
from skilltune.tasks import Task
from skilltune.user_files import note

# EvalPlus keeps its stricter tests in these, as inputs that its own harness runs.
_OTHER_TESTS = ("plus_input", "base_input")


class _Problem(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    task_id: str
    prompt: str
    test: str
    entry_point: str
    solution: str | None = Field(None, validation_alias=AliasChoices("canonical_solution", "solution"))


def is_suite(document: Any) -> bool:
    return any(isinstance(row, dict) and "entry_point" in row for row in _rows(document))


def cases(document: Any) -> Iterator[Case]:
    for number, row in enumerate(_rows(document), 1):
        name = row.get("task_id") if isinstance(row, dict) else None
        yield from carried(f"problem {number}" if name is None else str(name), _tasks, row)


def _rows(document: Any) -> list[Any]:
    return document if isinstance(document, list) else [document]


def _tasks(row: Any) -> Iterator[Task]:
    problem = _Problem.model_validate(row)
    name, solution, unread = problem.entry_point, problem.solution, problem.model_extra or {}
    if not problem.prompt.strip():
        raise CannotCarryError("its prompt is empty")
    if not name.isidentifier():
        raise CannotCarryError(f"its entry point {name!r:.60} is not a plain name")
    if tests := [key for key in _OTHER_TESTS if unread.get(key)]:
        raise CannotCarryError(f"it has more tests in {tests[0]!r}; use a release that has them all in 'test'")
    if unread:
        note(f"these keys are not carried over: {', '.join(unread):.200}")
    if (given := _code_before(name, problem.prompt)) is None:
        naming = "" if name in problem.prompt else f" Name the function `{name}`."
        request = problem.prompt.strip() + naming
    else:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", problem.prompt))])
        request = f"Complete this Python code.\n\n{fence}python\n{problem.prompt.strip()}\n{fence}"
        solution = solution and problem.prompt + solution
    # Most tests only define `check`, and leave the call to their harness.
    needs_call = re.search(r"(?m)^def check\(", problem.test) and not re.search(r"(?m)^check\(", problem.test)
    yield Task(
        # A suite may give one problem in both forms, under one id.
        id=f"{problem.task_id}/prose" if given is None else problem.task_id,
        group=problem.task_id,
        prompt=f"{request}\n\nRun your code, so that `{name}` is defined.",
        setup=given,
        solution=solution,
        check=problem.test.strip("\n") + (f"\n\n\ncheck({name})" if needs_call else ""),
    )


def _code_before(name: str, prompt: str) -> str | None:
    """The imports and helpers above the function, which its test may use. None if the prompt is prose."""
    if not (start := re.search(rf"(?m)^(?:@.*\n)*(?:async def|def|class) +{name}\b", prompt)):
        return None
    try:
        ast.parse(before := prompt[: start.start()])
    except (SyntaxError, ValueError):
        return None
    return before.strip("\n")
