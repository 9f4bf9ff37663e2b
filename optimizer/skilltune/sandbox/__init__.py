"""Runs code that a model wrote with no network, secrets, answer keys or outside writes."""

from skilltune.sandbox.backend import Sandbox
from skilltune.sandbox.choice import choose_sandbox
from skilltune.sandbox.confinement import check_confinement
from skilltune.sandbox.execution import CodeError, Execution
from skilltune.sandbox.policy import Limits, Policy
from skilltune.sandbox.session import Session

__all__ = ["CodeError", "Execution", "Limits", "Policy", "Sandbox", "Session", "check_confinement", "choose_sandbox"]
