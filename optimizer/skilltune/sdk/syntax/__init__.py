"""Parses Python that may be newer than the Python that skilltune runs on.

What is new is masked by older syntax of the same length, so the tree has the source's own lines and columns. It is
for reading: code that is written back from it would lack what was masked.
"""

import ast
import warnings
from importlib.util import decode_source
from typing import TypeGuard

from skilltune.sdk.syntax.masking import mask


def parse(source: str | bytes) -> ast.Module:
    """Like `ast.parse`, with no warnings."""
    return parse_with_hidden(source)[0]


def parse_leniently(source: str | bytes) -> ast.Module:
    """Like `parse`, but what does not parse counts as empty."""
    try:
        return parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def parse_with_hidden(source: str | bytes) -> tuple[ast.Module, tuple[str, ...]]:
    """Parses source, and also returns the pieces that were masked, as they were written."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source), ()
        except SyntaxError as error:
            text, hidden = mask_after_error(source, error)
        return ast.parse(text), hidden


def is_f_string(node: ast.AST) -> TypeGuard[ast.expr]:
    """Whether a node is an f-string, or the mask of an f-string or a t-string."""
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Call) and isinstance(node.func, ast.Constant))


def mask_after_error(source: str | bytes, error: SyntaxError) -> tuple[str, tuple[str, ...]]:
    """The text to parse after this error, and the pieces hidden in it. Raises the error if nothing in it is new."""
    # No Python allows such depth, and it would overflow libcst's stack.
    if "too many" in error.msg or not (found := mask(source if isinstance(source, str) else decode_source(source))):
        raise error
    return found
