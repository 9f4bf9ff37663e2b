"""Reads other tools' suites as tasks. A case that cannot be graded as strictly as at home is left out, and named."""

from pathlib import Path

from skilltune.errors import InputError
from skilltune.onboarding.importing import human_eval, plugin_eval, promptfoo
from skilltune.onboarding.importing.cases import Case, LeftOut
from skilltune.onboarding.importing.documents import read_document

__all__ = ["Case", "LeftOut", "read_suite"]

_KNOWN = "a HumanEval file, a promptfoo config, or a folder of `claude plugin eval` cases"


def read_suite(path: Path, skill_name: str) -> list[Case]:
    """Every case of a suite, whose content says which tool it is for. None of its code is run."""
    if path.is_dir() or path.name in plugin_eval.CASE_FILES:
        cases = list(plugin_eval.cases(path, skill_name))
    elif human_eval.is_suite(document := read_document(path)):
        cases = list(human_eval.cases(document))
    else:
        cases = list(promptfoo.cases(document, path)) if promptfoo.is_suite(document) else []
    if not cases:
        raise InputError(f"there are no tests to import here; --from takes {_KNOWN}", file=path)
    return cases
