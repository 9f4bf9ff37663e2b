"""Finds the syntax of Python 3.12 to 3.15 with libcst, and covers it with syntax that 3.11 can parse.

| newer | masked |
| --- | --- |
| `def f[T](x)`, `class A[T]` | `def f(   x)`, `class A( )` |
| `type A[T] = B` | `(A       )= B` |
| `f"a {d["k"]}"`, `t"{x}"` | `0(  [d["k"]])`, `0([x])`, which fail if they are ever run |
| `except A, B` | `except A| B` |
| `lazy import a` | `import      a` |
| `[*a for a in b]` | `[ a for a in b]` |
"""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

import libcst as cst
from libcst.metadata import ByteSpanPositionProvider, CodeSpan, MetadataWrapper

_String = cst.FormattedString | cst.TemplatedString | cst.ConcatenatedString
_Field = cst.FormattedStringExpression | cst.TemplatedStringExpression
_BEFORE_PARAMETERS = re.compile(rb"[\s\\]*\(")
_CLOSING_PARENTHESES = re.compile(rb"[\s)]*")


@lru_cache(maxsize=256)
def mask(text: str) -> tuple[str, tuple[str, ...]] | None:
    """The masked text and the pieces that it hides. None if it has nothing new, or is no Python at all."""
    try:
        module = cst.parse_module(text)
        spans = MetadataWrapper(module, unsafe_skip_copy=True).resolve(ByteSpanPositionProvider)
        masker = _Masker(module.code.encode(), spans)
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, SyntaxError, RecursionError):
        return None
    # The inner ones first, since the mask of an outer one may cover them.
    for node in sorted(spans, key=lambda node: spans[node].length):
        masker.mask(node)
    return (masker.code.decode(), tuple(masker.hidden)) if masker.hidden else None


class _Masker:
    """Overwrites newer syntax in place. It works on UTF-8, in which `ast` counts its columns."""

    def __init__(self, code: bytes, spans: Mapping[cst.CSTNode, CodeSpan]) -> None:
        self._original = code
        self._spans = spans
        self.code = bytearray(code)
        self.hidden: list[str] = []

    def mask(self, node: cst.CSTNode) -> None:
        match node:
            case cst.FunctionDef() | cst.ClassDef() if node.type_parameters:
                start, end = self._span(node.type_parameters)
                opening = _BEFORE_PARAMETERS.match(self._original, end)
                self._cover(start, opening.end() if opening else end, b"(", b"" if opening else b")")
            case cst.TypeAlias():
                equals = self._original.index(b"=", self._span(node.type_parameters or node.name)[1])
                self._cover(self._span(node)[0], equals, f"({node.name.value}".encode(), b")")
            case cst.ExceptHandler(type=cst.Tuple() as kinds) | cst.ExceptStarHandler(type=cst.Tuple() as kinds):
                for element in () if kinds.lpar else kinds.elements:
                    if isinstance(element.comma, cst.Comma):
                        comma = self._original.index(b",", self._span(element.comma)[0])
                        self._cover(comma, comma + 1, b"" if element is kinds.elements[-1] else b"|")
            case cst.LazyImport() | cst.LazyImportFrom():
                start, keyword = self._span(node)[0], b"import" if isinstance(node, cst.LazyImport) else b"from"
                self._cover(start, self._original.index(keyword, start) + len(keyword), keyword)
            case cst.BaseSimpleComp(elt=cst.StarredElement() as starred):
                star = self._original.index(b"*", self._span(starred)[0])
                self._cover(star, star + 1)
            case cst.StarredDictComp():
                stars = self._original.index(b"**", self._span(node)[0])
                self._cover(stars, stars + 2)
            case _ if isinstance(node, _String) and not _parses(b"(%b)" % self._original[slice(*self._span(node))]):
                self._mask_string(node)

    def _mask_string(self, string: _String) -> None:
        """Masks a string's text and leaves its expressions, so that the names that they use can be seen."""
        (start, end), opening = self._span(string), b"0("
        for field in _fields(string):
            self._cover(start, self._span(field)[0] + 1, opening, b"[")
            closing = _CLOSING_PARENTHESES.match(self._original, self._span(field.expression)[1])
            assert closing
            start, opening = closing.end(), b"]"
        self._cover(start, end, opening, b")")

    def _span(self, node: cst.CSTNode) -> tuple[int, int]:
        span = self._spans[node]
        return span.start, span.start + span.length

    def _cover(self, start: int, end: int, opening: bytes = b"", closing: bytes = b"") -> None:
        """Overwrites a span with `opening`, spaces and `closing`, and leaves the line ends where they are."""
        covered = self._original[start:end]
        self.hidden.append(covered.decode())
        blank = re.sub(rb"[^\r\n]", b" ", covered)
        self.code[start:end] = opening + blank[len(opening) : len(blank) - len(closing)] + closing


def _fields(string: cst.BaseExpression) -> Iterator[_Field]:
    if isinstance(string, cst.ConcatenatedString):
        yield from (*_fields(string.left), *_fields(string.right))
    else:
        yield from (part for part in getattr(string, "parts", ()) if isinstance(part, _Field))


def _parses(code: bytes) -> bool:
    try:
        ast.parse(code)
    except SyntaxError:
        return False
    return True
