"""Runs code that a model wrote with no network, secrets, answer keys or outside writes."""

from skilltune.sandbox.addresses import as_text, endpoints_of, is_listening
from skilltune.sandbox.backend import Sandbox, ending_its_group
from skilltune.sandbox.choice import BackEndName, choose_sandbox, require_platform
from skilltune.sandbox.confinement import check_confinement
from skilltune.sandbox.execution import CodeError, Execution
from skilltune.sandbox.launcher.routes import Routes
from skilltune.sandbox.policy import Limits, Policy
from skilltune.sandbox.service import ServiceError, run_service
from skilltune.sandbox.session import Session

__all__ = [
    "BackEndName",
    "CodeError",
    "Execution",
    "Limits",
    "Policy",
    "Routes",
    "Sandbox",
    "ServiceError",
    "Session",
    "as_text",
    "check_confinement",
    "choose_sandbox",
    "ending_its_group",
    "endpoints_of",
    "is_listening",
    "require_platform",
    "run_service",
]
