"""One file's text, its syntax and its habits of formatting."""

import ast
import io
import re
import tokenize
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

import libcst as cst

from skilltune.sdk.syntax import parse_with_hidden
from skilltune.sdk.transforms.changes import RefusedChangeError

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Located = ast.stmt | ast.expr | ast.arg | ast.alias | ast.keyword
_USUAL_WIDTHS = (79, 88, 100, 120)
_WITHIN_WIDTH = 0.998


class SourceFile:
    """A parsed Python file. It never changes: each edit returns the bytes of a new one.

    `ast` finds things in it, since libcst is far slower.
    """

    def __init__(self, data: bytes, width: int | None = None) -> None:
        self._width = width
        try:
            self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
            self.text = data.decode(self.encoding)
            self.tree, self.hidden = parse_with_hidden(self.text)
        except (SyntaxError, ValueError) as error:
            raise RefusedChangeError(f"a file would not be valid Python: {error}") from None
        self.lines = io.StringIO(self.text, newline="").readlines()
        self.newline = "\r\n" if self.lines and self.lines[0].endswith("\r\n") else "\n"
        self._starts = [0, *accumulate(map(len, self.lines))]

    @cached_property
    def unit(self) -> str:
        blocks = (node for node in self.tree.body if isinstance(node, Definition))
        return next(filter(None, (self.indent(node.body[0]) for node in blocks)), "    ")

    @cached_property
    def quote(self) -> str:
        strings = [n for n in ast.walk(self.tree) if isinstance(n, ast.Constant) and isinstance(n.value, str)]
        openings = [self.text[(start := self.start(node)) : start + 3] for node in strings[:200]]
        marks = [opening[:1] for opening in openings if opening not in ('"""', "'''")]
        return "'" if marks.count("'") > marks.count('"') else '"'

    @cached_property
    def width(self) -> int:
        """The line length to keep to: the one that was given, or else one that holds this file's longest line."""
        if self._width:
            return self._width
        longest = max(_code_lengths(self.text), default=0)
        widths = _USUAL_WIDTHS if len(self.lines) > 300 else _USUAL_WIDTHS[1:]
        return next((width for width in widths if longest <= width), longest)

    def offset(self, line: int, byte_column: int = 0) -> int:
        before = self.lines[line - 1].encode()[:byte_column].decode(errors="ignore") if byte_column else ""
        return self._starts[line - 1] + len(before)

    def start(self, node: Located) -> int:
        return self.offset(node.lineno, node.col_offset)

    def end(self, node: Located) -> int:
        return self.offset(last_line(node), node.end_col_offset or 0)

    def code(self, node: Located) -> str:
        """A node's code, on one line."""
        text = self.text[self.start(node) : self.end(node)]
        return self.unparse(node) if "\n" in text else text

    def unparse(self, node: ast.AST) -> str:
        text = ast.unparse(node)
        return text if '"' in text or "\\" in text else text.replace("'", self.quote)

    def string(self, text: str) -> str:
        escaped = "".join(c if c.isascii() and c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in text)
        other = "'" if self.quote == '"' else '"'
        quote = other if self.quote in text and other not in text else self.quote
        return quote + escaped.replace(quote, "\\" + quote) + quote

    def indent(self, node: Located) -> str:
        line = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def starts_line(self, node: Located) -> bool:
        return node.col_offset == len(self.indent(node))

    def replace(self, *edits: tuple[int, int, str]) -> bytes:
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new.replace("\r\n", "\n").replace("\n", self.newline) + text[end:]
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError:
            raise RefusedChangeError(f"the text cannot be written in {self.encoding}, the file's encoding") from None

    def insert(self, after_line: int, lines: Iterable[str], indent: str = "", *, replacing: int = 0) -> bytes:
        start, end = self._starts[after_line], self._starts[after_line + replacing]
        opening = "\n" if start and self.text[start - 1] not in "\r\n" else ""
        return self.replace((start, end, opening + "".join(f"{indent}{line}\n" if line else "\n" for line in lines)))

    def indented(self, lines: Iterable[str]) -> list[str]:
        return [self.unit + line if line else "" for line in lines]

    def rewrite(self, node: Definition, edit: Callable[[Any], Any]) -> bytes:
        """Replaces a definition with what `edit` makes of its libcst node. The rest of the file is not parsed."""
        start, end = self.offset(node.lineno), self.offset(last_line(node) + 1)
        opening = f"if 1:{self.newline}" if self.indent(node) else ""
        try:
            module = cst.parse_module(opening + self.text[start:end])
        except cst.ParserSyntaxError:
            raise RefusedChangeError(f"libcst cannot parse {node.name}") from None
        definition = cst.ensure_type(module.body[0], cst.If).body.body[0] if opening else module.body[0]
        edited = cst.ensure_type(module.deep_replace(definition, edit(definition)), cst.Module)
        return self.replace((start, end, edited.code.removeprefix(opening)))

    def scope(self, qualified_name: str) -> list[ast.stmt]:
        """The statements of a class, or for "" of the module."""
        if not qualified_name:
            return self.tree.body
        classes = [node for node in self.definitions(qualified_name) if isinstance(node, ast.ClassDef)]
        return classes[-1].body if classes else []

    def definitions(self, qualified_name: str) -> list[Definition]:
        owner, _, name = qualified_name.rpartition(".")
        return [node for node in flatten(self.scope(owner)) if isinstance(node, Definition) and node.name == name]


@lru_cache(maxsize=256)
def cached_source_file(data: bytes, width: int | None = None) -> SourceFile:
    return SourceFile(data, width)


@lru_cache(maxsize=32)
def usual_width(files: tuple[bytes, ...]) -> int:
    """The line length that these files keep to. A few lines overrun any, as when a formatter cannot split them."""
    lengths = sorted(length for data in files for length in _code_lengths(data.decode(errors="replace")))
    longest = lengths[int(len(lengths) * _WITHIN_WIDTH)] if lengths else 0
    widths = _USUAL_WIDTHS if len(lengths) > 300 else _USUAL_WIDTHS[1:]
    return next((width for width in widths if longest <= width), longest)


def _code_lengths(text: str) -> list[int]:
    """Strings and comments often overrun the line length, so they do not count."""
    code = re.sub(r"""(?s)(\"{3}|'{3}).*?\1""", "'", text).splitlines()
    return [len(line.rstrip()) for line in code if not re.search(r"""["'#]""", line)]


def last_line(node: Located) -> int:
    return node.end_lineno or node.lineno


def first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def flatten(body: Sequence[ast.stmt], *, at_run_time: bool = False) -> Iterator[ast.stmt]:
    """The statements of one scope, those under `if`, `try` and the like included."""
    for node in body:
        yield node
        if not isinstance(node, Definition):
            is_skipped = at_run_time and isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING"
            blocks = [getattr(node, field, []) for field in ("body", "orelse", "finalbody")[is_skipped:]]
            for block in [*blocks, *(handler.body for handler in getattr(node, "handlers", []))]:
                yield from flatten(block, at_run_time=at_run_time)


def bindings(body: Sequence[ast.stmt], *, at_run_time: bool = False) -> dict[str, ast.stmt]:
    """Each name of a scope, with the last statement that binds it."""
    found: dict[str, ast.stmt] = {}
    for node in flatten(body, at_run_time=at_run_time):
        if isinstance(node, Definition):
            found[node.name] = node
        elif isinstance(node, ast.Import | ast.ImportFrom):
            found |= {(alias.asname or alias.name).partition(".")[0]: node for alias in node.names}
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.For):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                names = (n for n in ast.walk(target) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
                found |= {name.id: node for name in names}
    return found


def second_name(node: ast.AST | None) -> tuple[str, str] | None:
    """The two sides of `add = insert`."""
    match node:
        case ast.Assign(targets=[ast.Name(id=alias)], value=ast.Name(id=original)):
            return alias, original
    return None


def last_name(node: ast.expr) -> str:
    """`c` for `a.b.c`, `a.b.c(x)` and `a.b.c[x]`."""
    match node:
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return last_name(inner)
        case ast.Attribute(attr=name) | ast.Name(id=name):
            return name
    return ""


def decorators(node: Definition) -> set[str]:
    return set(map(last_name, node.decorator_list))


def is_coroutine(node: Function) -> bool:
    """Whether a call of it is awaited, unlike one of an asynchronous generator."""
    return isinstance(node, ast.AsyncFunctionDef) and not any(isinstance(part, ast.Yield) for part in ast.walk(node))


def is_typed(node: ast.AST) -> bool:
    """Whether a function, or any in a class or a module, has an annotation."""
    return any(getattr(part, "returns", None) or getattr(part, "annotation", None) for part in ast.walk(node))


def statements(node: Definition | ast.Module) -> list[ast.stmt]:
    """The body without its docstring."""
    return node.body[ast.get_docstring(node, clean=False) is not None :]


def parameters(node: Function) -> dict[str, tuple[ast.arg, ast.expr | None]]:
    """A function's parameters in order, each with its default, without `*args` and `**kwargs`."""
    positional = [*node.args.posonlyargs, *node.args.args]
    defaults = [*[None] * (len(positional) - len(node.args.defaults)), *node.args.defaults, *node.args.kw_defaults]
    return {arg.arg: (arg, default) for arg, default in zip(positional + node.args.kwonlyargs, defaults, strict=True)}
