"""Changes an example's data, so that the documentation does not hold the task's answer."""

import ast
import copy
import re
import string
from collections.abc import Callable, Iterator, Sequence

_STEP = 3
_NEXT_LETTERS = str.maketrans(
    string.ascii_letters,
    "".join(letters[_STEP:] + letters[:_STEP] for letters in (string.ascii_lowercase, string.ascii_uppercase)),
)


def variations(statements: Sequence[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """Copies of the code with other data, the gentlest first. Each makes the same calls as the original."""
    code = ast.Module(list(statements), [])
    for change in (_shift_series, _shift_scalars, _turn_series, _shift_first_numbers, _shift_small_numbers):
        varied = copy.deepcopy(code)
        formats = {getattr(node, "format_spec", None) for node in ast.walk(varied)}
        kept = {part for node in filter(None, formats) for part in ast.walk(node)}
        for node in ast.walk(varied):
            if node not in kept:
                change(node)
        if ast.dump(varied) != ast.dump(code):
            yield varied.body


def _shift_series(node: ast.AST) -> None:
    """Adds the same step to every number of a list, which keeps order, ties and the keys of joins."""
    if isinstance(node, ast.List | ast.Tuple | ast.Set) and len(node.elts) > 1:
        for item in node.elts:
            _change_number(item, lambda number: number + _STEP)


def _shift_scalars(node: ast.AST) -> None:
    match node:
        case ast.Call(func=ast.Name(id="range"), args=[stop] | [_, stop, *_]):
            _change_number(stop, lambda number: number + _STEP)
        case ast.Call(args=[first, *_]):
            _change_number(first, lambda number: number + number // 4 + _STEP if number >= 10 else number)
        case ast.Constant(value=str(text)) if re.fullmatch(r"[A-Z]{3,}|abc[a-z]*", text):
            node.value = text.translate(_NEXT_LETTERS)
        case ast.Constant(value=str(text)) if not re.search(r"[%{\\]", text):
            node.value = re.sub(r"^(v?)([1-9]\d{0,8})", lambda found: f"{found[1]}{int(found[2]) + _STEP}", text)


def _turn_series(node: ast.AST) -> None:
    if isinstance(node, ast.List) and len(node.elts) > 2:
        node.elts = [*node.elts[1:], node.elts[0]] if not any(map(_has_call, node.elts)) else node.elts


def _shift_first_numbers(node: ast.AST) -> None:
    """Leaves options alone, such as the capacity of one that makes a queue form."""
    if isinstance(node, ast.Call) and node.args:
        _change_number(node.args[0], lambda number: number + 1)


def _shift_small_numbers(node: ast.AST) -> None:
    if isinstance(node, ast.Call):
        for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
            _change_number(argument, lambda number: number + 1)


def _has_call(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Call) for part in ast.walk(node))


def _change_number(node: ast.AST, change: Callable[[float], float]) -> None:
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float) and not isinstance(node.value, bool):
        node.value = round(change(node.value), 10)
