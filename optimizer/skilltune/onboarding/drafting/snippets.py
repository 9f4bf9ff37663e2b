"""Finds expressions with a known result in doctests, READMEs and tests."""

import ast
import doctest
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from skilltune.onboarding.drafting.drafts import DraftSource
from skilltune.onboarding.drafting.fixtures import Fixtures, without_self
from skilltune.onboarding.readmes import code_blocks
from skilltune.sdk import Sdk
from skilltune.sdk.syntax import parse_leniently

_ROWS = 3  # of a parametrized test


class Snippet(NamedTuple):
    """An expression from a library's examples, with the statements before it and the result that its source shows."""

    source: DraftSource
    area: str  # the class or file, for spreading tasks over the API
    group: str
    before: tuple[ast.stmt, ...]
    expression: ast.expr
    subject: str | None = None  # the name that the docstring documents
    prose: str = ""
    shown: str = ""  # the output that a doctest shows
    equals: ast.expr | None = None  # what a test compares it with


def from_docstrings(sdk: Sdk) -> Iterator[Snippet]:
    for name, symbol in sdk.symbols.items():
        if ">>>" in symbol.docstring:
            area, _, subject = name.rpartition(".")
            # Twins, such as one method on two classes, share a group.
            blank = Snippet("doctest", f"{area} {symbol.file}", f"doc:{subject}", (), ast.Constant(None), subject)
            yield from _from_session(symbol.docstring, blank, [])


def from_readme(path: Path) -> Iterator[Snippet]:
    before: list[ast.stmt] = []
    for block in code_blocks(path):
        blank = Snippet("readme", path.name, f"readme:{block.line}", (), ast.Constant(None), prose=block.prose)
        if ">>>" in block.code:
            yield from _from_session(block.code, blank, before)
            continue
        for statement in (statements := parse_leniently(block.code).body):
            if isinstance(statement, ast.Expr) or (isinstance(statement, ast.Assign) and statement is statements[-1]):
                yield blank._replace(before=tuple(before), expression=statement.value)
            before.append(statement)


def from_tests(path: Path, root: Path) -> Iterator[Snippet]:
    conftests = [folder / "conftest.py" for folder in reversed(path.parents) if folder.is_relative_to(root)]
    modules = [parse_leniently(file.read_bytes()).body for file in [*conftests, path] if file.is_file()]
    shared = [node for nodes in modules for node in nodes if isinstance(node, ast.Import | ast.ImportFrom | ast.Assign)]
    for node in modules[-1]:
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        group = f"test:{path.stem}.{getattr(node, 'name', '')}"
        for test in (each for each in members if isinstance(each, ast.FunctionDef) and each.name.startswith("test")):
            prepared = Fixtures([*modules, members]).for_test(test)
            for row in _parameters(test):
                before: list[ast.stmt] = [*shared, *prepared, *row]
                for statement in map(without_self, test.body):
                    if sides := _compared(statement):
                        for actual, expected in (sides, sides[::-1]):
                            yield Snippet("test", path.name, group, tuple(before), actual, equals=expected)
                    else:
                        before.append(statement)


def _from_session(text: str, blank: Snippet, before: list[ast.stmt]) -> Iterator[Snippet]:
    try:
        parts = doctest.DocTestParser().parse(text)
    except ValueError:
        return
    prose = blank.prose
    for part in parts:
        if isinstance(part, str):
            prose = part.strip().rpartition("\n\n")[2] or prose
            continue
        statements = parse_leniently(part.source).body
        shown = part.want.partition("```")[0]  # a fence in a docstring ends the output
        if part.exc_msg or part.options.get(doctest.SKIP):
            continue
        if shown.strip() and len(statements) == 1 and isinstance(statements[0], ast.Expr):
            yield blank._replace(before=tuple(before), expression=statements[0].value, prose=prose, shown=shown)
            prose = ""
        else:
            before += statements


def _compared(statement: ast.stmt) -> Sequence[ast.expr]:
    match statement:
        case ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right])):
            return left, right
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr="assertEqual" | "assertListEqual"), args=[a, b, *_])):
            return a, b
    return ()


def _parameters(test: ast.FunctionDef) -> list[list[ast.stmt]]:
    """The first rows of `pytest.mark.parametrize`, as assignments."""
    for decorator in test.decorator_list:
        match decorator:
            case ast.Call(func=ast.Attribute(attr="parametrize"), args=[keys, ast.List(rows) | ast.Tuple(rows)]):
                texts = (str(node.value) for node in ast.walk(keys) if isinstance(node, ast.Constant))
                names = ",".join(texts).replace(",", " ").split()
                values = [[row] if len(names) == 1 else getattr(row, "elts", []) for row in rows[:_ROWS]]
                lines = ([f"{n} = {ast.unparse(v)}" for n, v in zip(names, row, strict=False)] for row in values)
                return [parse_leniently("\n".join(row)).body for row in lines]
    return [[]]
