"""Replaces one docstring and leaves every other byte of the file alone."""

import ast
import inspect
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import libcst as cst

from skilltune.sdk.syntax import parse, parse_with_hidden

_LONG_FILE = 20_000  # bytes: libcst takes seconds over a file of polars

_Definition = cst.FunctionDef | cst.ClassDef
_QUOTES = ('"""', "'''")


class DocstringError(ValueError):
    """A docstring cannot be replaced, or not without changing code."""


@lru_cache(maxsize=512)
def set_docstring(source: bytes, qualified_name: str, text: str) -> bytes:
    if len(source) > _LONG_FILE and (excerpt := _excerpt(source, qualified_name)):
        before, frame, lines, after = excerpt
        with suppress(DocstringError):
            return before + _set_docstring(frame + lines, qualified_name, text).removeprefix(frame) + after
    return _set_docstring(source, qualified_name, text)


def _excerpt(source: bytes, qualified_name: str) -> tuple[bytes, bytes, bytes, bytes] | None:
    """Splits a file around a definition's head and first statement, and adds the lines that let those parse alone."""
    lines = source.splitlines(keepends=True)
    try:
        scope: Any = parse(source)
    except (SyntaxError, ValueError):
        return None
    frame = b""
    for name in qualified_name.split("."):
        if isinstance(scope, ast.ClassDef):
            head = lines[scope.lineno - 1]
            frame += head[: scope.col_offset] + f"class {scope.name}:".encode() + head[len(head.rstrip(b"\r\n")) :]
        own = [node for node in scope.body if getattr(node, "name", None) == name]
        own = [
            node for node in own if not any(_is_accessor(ast.unparse(d)) for d in getattr(node, "decorator_list", ()))
        ]
        blocks = (node for node in scope.body if not hasattr(node, "name"))
        is_conditional = any(getattr(inner, "name", None) == name for node in blocks for inner in ast.walk(node))
        if not own or is_conditional:
            return None
        scope = own[-1]
    if b"coding" in b"".join(lines[:2]) or scope.body[0].lineno == scope.lineno:
        return None
    first, end = scope.lineno - 1, scope.body[0].end_lineno
    return b"".join(lines[:first]), frame, b"".join(lines[first:end]), b"".join(lines[end:])


def _set_docstring(source: bytes, qualified_name: str, text: str) -> bytes:
    try:
        module = cst.parse_module(source)
        definition, indent = _find(module, qualified_name)
        literal = _literal(text, indent, module.default_newline, _style(module, definition))
        edited = module.deep_replace(definition, _with_docstring(definition, literal))
        assert isinstance(edited, cst.Module)
        unchanged = without_docstrings(edited.bytes) == without_docstrings(source)
    except (cst.ParserSyntaxError, SyntaxError, ValueError) as error:
        raise DocstringError(f"cannot edit the docstring of {qualified_name}: {error}") from None
    if not unchanged:
        raise DocstringError(f"editing the docstring of {qualified_name} would change its code")
    return edited.bytes


def without_docstrings(source: bytes) -> str:
    """The syntax tree as text, with the docstrings of functions and classes left out."""
    tree, hidden = parse_with_hidden(source)
    for node in ast.walk(tree):
        is_definition = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        if is_definition and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return f"{ast.dump(tree)}{hidden}"


class _Definitions(cst.CSTVisitor):
    def __init__(self, default_indent: str) -> None:
        self.found: list[tuple[str, _Definition, str]] = []
        self._default_indent = default_indent
        self._names: list[str] = []
        self._indents: list[str] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.IndentedBlock):
            self._indents.append(node.indent or self._default_indent)
        elif isinstance(node, _Definition):
            self._names.append(node.name.value)
            own = getattr(node.body, "indent", None) or self._default_indent
            self.found.append((".".join(self._names), node, "".join(self._indents) + own))
        return not isinstance(node, cst.FunctionDef | cst.SimpleStatementLine)

    def on_leave(self, original_node: cst.CSTNode) -> None:
        if isinstance(original_node, cst.IndentedBlock):
            self._indents.pop()
        elif isinstance(original_node, _Definition):
            self._names.pop()


def _find(module: cst.Module, qualified_name: str) -> tuple[_Definition, str]:
    visitor = _Definitions(module.default_indent)
    module.visit(visitor)
    matches = [(node, indent) for name, node, indent in visitor.found if name == qualified_name]
    matches = [m for m in matches if not any(_is_accessor(module.code_for_node(d.decorator)) for d in m[0].decorators)]
    if not matches:
        raise ValueError("it has no definition of its own")
    # The last definition wins at run time: after overloads, it is the implementation.
    return matches[-1]


def _is_accessor(decorator: str) -> bool:
    """Whether it marks a property's setter or deleter, which does not hold the docstring."""
    return decorator.endswith((".setter", ".deleter"))


class _Style(NamedTuple):
    prefix: str
    quotes: str
    long_starts_below: bool  # with the summary on the second line
    short_starts_below: bool


def _style(module: cst.Module, definition: _Definition) -> _Style:
    """The quoting of the definition's own docstring, and where that shows nothing, of the file's others."""
    literals = [own := _docstring_literal(definition)]
    if "\n" not in own:
        visitor = _Definitions(module.default_indent)
        module.visit(visitor)
        literals += [_docstring_literal(node) for _, node, _ in visitor.found]
    bare = [literal.lstrip("rRuU") for literal in literals if literal]
    quotes = next((literal[:3] for literal in bare if literal[:3] in _QUOTES), _QUOTES[0])
    starts_below = next((literal[3] in "\r\n" for literal in bare if "\n" in literal), False)
    prefix = own[0] if own.startswith(("r", "R")) else ""
    return _Style(prefix, quotes, starts_below, starts_below and "\n" in own)


def _docstring_literal(definition: _Definition) -> str:
    first = definition.body.body[0]
    first = first.body[0] if isinstance(first, cst.SimpleStatementLine) else first
    return first.value.value if isinstance(first, cst.Expr) and isinstance(first.value, cst.SimpleString) else ""


def _literal(text: str, indent: str, newline: str, style: _Style) -> cst.SimpleString:
    text = inspect.cleandoc(text)
    quotes = style.quotes
    is_raw = bool(style.prefix) and text.replace("\n", "").isprintable()
    is_raw = is_raw and quotes not in text and not text.endswith("\\")
    if not is_raw:
        text = "".join(c if c == "\n" or (c.isprintable() and c != "\\") else repr(c)[1:-1] for c in text)
        text = text.replace(quotes, f"\\{quotes[0]}" * 3)
    lines = text.split("\n")
    if style.long_starts_below if len(lines) > 1 else style.short_starts_below:
        lines.insert(0, "")
    first, *rest = lines
    if rest or first.endswith(quotes[0]):
        first = newline.join([first, *(indent + line if line.strip() else "" for line in rest), indent])
    return cst.SimpleString(f"{style.prefix * is_raw}{quotes}{first}{quotes}")


def _with_docstring(definition: _Definition, literal: cst.SimpleString) -> _Definition:
    body = definition.body
    if isinstance(body, cst.SimpleStatementSuite):
        line = cst.SimpleStatementLine(body.body, trailing_whitespace=body.trailing_whitespace)
        body = cst.IndentedBlock([line])
    first = body.body[0]
    if definition.get_docstring() is None:
        statements = [cst.SimpleStatementLine([cst.Expr(literal)]), *body.body]
    else:
        assert isinstance(first, cst.SimpleStatementLine)
        docstring = first.body[0].with_changes(value=literal)
        statements = [first.with_changes(body=[docstring, *first.body[1:]]), *body.body[1:]]
    return definition.with_changes(body=body.with_changes(body=statements))
