"""The failures that a user sees as one line, without a traceback."""

from pathlib import Path


class SkilltuneError(Exception):
    """The base of skilltune's errors. Raised as it is, it means that the user's input was not at fault."""

    exit_code = 1


class InputError(SkilltuneError):
    """A file or an argument is wrong. The message names the place and the cause."""

    exit_code = 2

    def __init__(self, cause: str, *, file: Path | str | None = None, line: int | None = None) -> None:
        place = f"{file}:{line}" if line else file
        super().__init__(f"{place}: {cause}" if file else cause)


class InfrastructureError(SkilltuneError):
    """The provider or the sandbox failed. It is never scored against a candidate, and may pass on a retry."""


class AttemptLostError(InfrastructureError):
    """A cluster's worker was lost with an attempt that cannot be moved to another, and so must begin again."""


class BudgetSpentError(SkilltuneError):
    """A limit of the budget allows no more. A run then ends with what it has."""

    def __init__(self, limit: str) -> None:
        super().__init__(f"the budget of {limit} is spent")
        self.limit = limit


class StoppedError(SkilltuneError):
    """The command is ending, for a cause that lies elsewhere."""


class UnusableEditError(Exception):
    """A proposal or a set of edits is not worth a rollout. The message says why."""


class ProtectedEditError(UnusableEditError):
    """The edit passes every check, but is to a file that may not be edited."""
