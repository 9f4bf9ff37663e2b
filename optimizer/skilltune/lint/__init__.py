"""Checks a skill, and fixes what is safe to fix. It needs no model, sandbox or workspace."""

from skilltune.lint.checks import check_docstring, check_resources, check_skill, new_file_problems, new_problems
from skilltune.lint.files import LintResult, lint_path
from skilltune.lint.portable import make_portable
from skilltune.lint.problem import Problem
from skilltune.lint.specification import binding_keys
from skilltune.lint.upload import marketplace_refusal, upload_refusals

__all__ = [
    "LintResult",
    "Problem",
    "binding_keys",
    "check_docstring",
    "check_resources",
    "check_skill",
    "lint_path",
    "make_portable",
    "marketplace_refusal",
    "new_file_problems",
    "new_problems",
    "upload_refusals",
]
