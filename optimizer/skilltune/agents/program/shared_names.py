"""Finds the tasks that share Python names with the agent, for which a program needs the task's session."""

import builtins
import re
import symtable

from skilltune.tasks import Task

_GIVEN = {*dir(builtins), "answer", "submit", "__file__"}


def shares_names(task: Task) -> bool:
    """Whether its solution or prompt uses a variable of its setup, or its check one of the agent's."""
    try:
        setup, solution, check = (
            symtable.symtable(code or "", "<task>", "exec") for code in (task.setup, task.solution, task.check)
        )
    except SyntaxError:  # the sandbox's Python may be newer than ours
        return bool(task.setup or task.check)
    variables = {symbol.get_name() for symbol in setup.get_symbols() if symbol.is_assigned()}
    wanted = _free(solution) | set(re.findall(r"`(\w+)`", task.prompt))
    return bool(wanted & variables or _free(check) - _bound(setup) - _GIVEN)


def _bound(code: symtable.SymbolTable) -> set[str]:
    return {symbol.get_name() for symbol in code.get_symbols() if symbol.is_assigned() or symbol.is_imported()}


def _free(code: symtable.SymbolTable) -> set[str]:
    read: set[str] = set()
    scopes = [code]
    for scope in scopes:
        scopes += scope.get_children()
        read |= {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global() and symbol.is_referenced()}
    return read - _bound(code)
