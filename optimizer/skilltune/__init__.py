"""Tune an SDK's Agent Skill and docstrings, and commit only what is shown to help.

The names in `__all__` are the Python API; start with `Workspace`. The modules in this package are internal.
"""

TYPE_CHECKING = False  # importing typing would slow down every command
if TYPE_CHECKING:
    from skilltune.api.results import Comparison, Evaluation, Result, Shift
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
    "Shift",
    "SkilltuneError",
    "Task",
    "Workspace",
]

if not TYPE_CHECKING:  # so that a type checker still finds a misspelt name

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from skilltune import api_types, errors
        from skilltune.api import results, workspace

        return next(vars(module)[name] for module in (api_types, errors, results, workspace) if name in vars(module))

    def __dir__():
        return __all__
