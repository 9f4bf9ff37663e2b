"""The Python API, which users import from `skilltune`. It has its own types, so internal ones are free to change."""

from skilltune.api.results import Comparison, Evaluation, Result
from skilltune.api.workspace import Workspace
from skilltune.api_types import Brief, Edit, Failure, Output, Session, Task
from skilltune.errors import InfrastructureError, InputError, SkilltuneError

__all__ = [
    "Brief",
    "Comparison",
    "Edit",
    "Evaluation",
    "Failure",
    "InfrastructureError",
    "InputError",
    "Output",
    "Result",
    "Session",
    "SkilltuneError",
    "Task",
    "Workspace",
]
