"""Tells a last line that is there for its value from one that is there for what it does."""

from __future__ import annotations

import _ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PURE = {"abs", "bool", "dict", "float", "int", "len", "list", "max", "min", "round", "set", "sorted", "str", "sum"}
_EFFECTS = ("write", "save", "seek", "system", "truncate")


def is_for_its_value(node: Any) -> bool:
    """It can have no effect. Nor is it a note in quotes."""
    is_note = isinstance(node, _ast.Constant) and isinstance(node.value, (str, type(...)))
    return not is_note and not _may_act(node)


def is_for_its_effect(node: Any) -> bool:
    """Its value is only a count of bytes or a status."""
    name = getattr(getattr(node, "func", None), "attr", "")
    return name.partition("_")[0] in _EFFECTS or name in ("writerow", "writestr")


def _may_act(tree: Any) -> bool:
    nodes = [tree]
    for node in nodes:
        if isinstance(node, _ast.Await) or (isinstance(node, _ast.Call) and getattr(node.func, "id", "") not in _PURE):
            return True
        if isinstance(node, list):
            nodes += node
        elif isinstance(node, _ast.AST):
            nodes += vars(node).values()
    return False
