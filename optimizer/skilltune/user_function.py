"""Calls a function of the user's, whose failures are nobody else's and are never scored."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from skilltune.errors import InfrastructureError, InputError, SkilltuneError
from skilltune.models.secrets import hide, known_secrets


class UserFunctionError(SkilltuneError):
    """A user's function raised or gave a wrong result. A run can be resumed once the function is mended."""


class UserFunction:
    """An agent, a scorer or a proposer that a caller of the Python API has brought."""

    def __init__(self, role: str, function: Callable[..., Any], failures: list[UserFunctionError]) -> None:
        if not callable(function):
            raise InputError(f"{role} should be a function, not {function!r:.60}")
        named = function.func if isinstance(function, partial) else function
        self.name: str = getattr(named, "__name__", type(named).__name__)
        if inspect.iscoroutinefunction(function):
            raise InputError(f"the {role} {self.name} is async; pass a plain function that runs it with asyncio.run")
        self._role = role
        self._function = function
        self._failures = failures

    def __call__(self, where: str, *arguments: object, lets_pass: Callable[[BaseException], bool] | None = None) -> Any:
        """`lets_pass` picks the exceptions that the caller deals with."""
        try:
            return self._function(*arguments)
        except (Exception, SystemExit) as error:
            if lets_pass and lets_pass(error):
                raise
            if isinstance(error, InfrastructureError):
                raise InfrastructureError(one_line(str(error))) from error
            self.fail(f"raised {type(error).__name__} {where}: {error}".removesuffix(": "), error)

    def fail(self, how: str, cause: BaseException | None = None) -> NoReturn:
        failure = UserFunctionError(f"the {self._role} {self.name} {one_line(how)}")
        failure.__cause__ = cause
        self._failures.append(failure)
        raise failure


def one_line(text: str) -> str:
    """Fit to be stored and committed: a user's function has the keys."""
    return " ".join(hide(storable(text), known_secrets()).split())[:500]


def storable(text: str) -> str:
    """Python can hold half of a surrogate pair, and the store cannot."""
    return text.encode(errors="replace").decode()
