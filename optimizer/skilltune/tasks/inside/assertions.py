"""What counts as an assertion in a check."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from .outline import EXITS, CheckOutline, dotted, is_clean_exit, name_of

_ASSERTING = re.compile(r"assert\w*|fail|raises|warns|deprecated_call|raise_for_status|check_(call|output|returncode)")
# Such a function of a library raises where it disagrees, if it is called for nothing else.
_VERIFYING = re.compile(r"(check|ensure|expect|require|verify|(\w+_)?validate)(_\w+)?")


def can_fail(node: ast.AST, check: CheckOutline) -> bool:
    if isinstance(node, ast.Assert):
        return not _is_always_true(node.test)
    if isinstance(node, ast.Raise):
        return bool(node.exc) and name_of(node.exc) != "SkipTest" and not is_clean_exit(node.exc)
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        is_foreign = isinstance(call.func, ast.Attribute) or name_of(call) in check.imported
        return is_foreign and name_of(call) not in check.definitions and bool(_VERIFYING.fullmatch(name_of(call)))
    return isinstance(node, ast.Call) and _call_can_fail(node, check)


def dropped_comparisons(tree: ast.AST) -> Iterator[int]:
    """The lines of comparisons whose result is unused, but for those where an error is awaited."""
    nodes = [tree]
    for node in nodes:
        if isinstance(node, ast.Expr) and _compares(node.value):
            yield node.lineno
        managers = (name_of(item.context_expr).lower() for item in (node.items if isinstance(node, ast.With) else ()))
        if not (isinstance(node, ast.Try) or any("raises" in name or "warns" in name for name in managers)):
            nodes += (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))


def _is_always_true(test: ast.expr) -> bool:
    """As is `answer == "a" or "b"`."""
    if isinstance(test, ast.BoolOp):
        return (any if isinstance(test.op, ast.Or) else all)(map(_is_always_true, test.values))
    return bool(test.value) if isinstance(test, ast.Constant) else isinstance(test, ast.Tuple) and bool(test.elts)


def _call_can_fail(call: ast.Call, check: CheckOutline) -> bool:
    options = {word.arg: getattr(word.value, "value", None) for word in call.keywords}
    if dotted(call) == "unittest.main":  # the check's own tests count by their asserts
        return bool(call.args or "module" in options)
    if name_of(call) == "testmod":
        return ">>>" in check.code
    if dotted(call) in EXITS:
        return not is_clean_exit(call)
    return options.get("check") is True or bool(_ASSERTING.fullmatch(name_of(call)))


def _compares(node: ast.AST) -> bool:
    if isinstance(node, ast.BoolOp):
        return all(map(_compares, node.values))
    return isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), ast.Not)
