"""What every importer gives: a task, or the reason why there is none."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pydantic import ValidationError

from skilltune.errors import InputError
from skilltune.tasks import Task
from skilltune.user_files import first_problem


class LeftOut(NamedTuple):
    """A case of another tool's suite that became no task."""

    name: str
    cause: str


Case = Task | LeftOut


class CannotCarryError(Exception):
    """A case holds something that no task can express. The message says what, as in "it has a transform"."""


def carried(name: str, convert: Callable[..., Iterable[Task]], *arguments: Any) -> list[Case]:
    """The tasks that `convert` makes of one case: all of them, or else why there are none."""
    try:
        return list(convert(*arguments))
    except ValidationError as error:
        return [LeftOut(name, first_problem(error, ())[1])]
    except (CannotCarryError, InputError) as error:
        return [LeftOut(name, str(error))]
