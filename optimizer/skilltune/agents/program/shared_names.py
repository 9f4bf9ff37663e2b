"""Finds the tasks that share Python names with the agent, which no program can be given."""

import builtins
import symtable
from collections.abc import Iterator

from skilltune.tasks import Task

_GIVEN = {*dir(builtins), "answer", "submit", "__file__"}


def shared_names(task: Task) -> Iterator[str]:
    """Each name that the task expects to pass between its own code and the agent's, in words."""
    try:
        setup, solution, check = (
            symtable.symtable(code or "", "<task>", "exec") for code in (task.setup, task.solution, task.check)
        )
    except SyntaxError:  # which the checks of the tasks report better
        return
    imported = {symbol.get_name() for symbol in setup.get_symbols() if symbol.is_imported()}
    for name in sorted(_free(solution) & _bound(setup) - imported):
        yield f"its solution uses `{name}` from its setup"
    if "import *" not in f"{task.setup}{task.check}":
        for name in sorted(_free(check) - _bound(setup) - _GIVEN):
            yield f"its check uses the agent's `{name}`"


def _bound(code: symtable.SymbolTable) -> set[str]:
    return {symbol.get_name() for symbol in code.get_symbols() if symbol.is_assigned() or symbol.is_imported()}


def _free(code: symtable.SymbolTable) -> set[str]:
    read: set[str] = set()
    scopes = [code]
    for scope in scopes:
        scopes += scope.get_children()
        read |= {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global() and symbol.is_referenced()}
    return read - _bound(code)
