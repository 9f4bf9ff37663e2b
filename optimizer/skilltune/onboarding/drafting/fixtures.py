"""Turns what pytest's fixtures or unittest's `setUp` prepare for a test into plain statements."""

import ast
import copy
from collections.abc import Iterable, Iterator, Sequence

_TMP_PATH = ast.parse("from pathlib import Path\ntmp_path = Path()").body


class Fixtures:
    """The fixtures and `setUp` methods that a test can see."""

    def __init__(self, scopes: Iterable[Sequence[ast.stmt]]) -> None:
        """`scopes` has the outermost `conftest.py` first, and the test's module or class last."""
        functions = [node for scope in scopes for node in scope if isinstance(node, ast.FunctionDef)]
        self._fixtures = {function.name: function for function in functions if _decorator(function)}
        self._set_up = [node for function in functions if function.name == "setUp" for node in function.body]

    def for_test(self, test: ast.FunctionDef) -> list[ast.stmt]:
        return [*self._arguments(test, set()), *map(without_self, self._set_up)]

    def _arguments(self, function: ast.FunctionDef, made: set[str]) -> Iterator[ast.stmt]:
        for name in (argument.arg for argument in function.args.args if argument.arg not in made):
            made.add(name)
            if fixture := self._fixtures.get(name):
                yield from self._arguments(fixture, made)
                yield from _until_it_gives(fixture)
            elif name == "tmp_path":
                yield from _TMP_PATH


def without_self(statement: ast.stmt) -> ast.stmt:
    """A statement of a test case with `self.db` as `db`. The case's own assertions stay."""
    plain: ast.stmt = _WithoutSelf().visit(copy.deepcopy(statement))
    return plain


def _decorator(function: ast.FunctionDef) -> ast.expr | None:
    return next((each for each in function.decorator_list if ast.unparse(each).split("(")[0].endswith("fixture")), None)


def _until_it_gives(fixture: ast.FunctionDef) -> Iterator[ast.stmt]:
    """A fixture's statements up to its `return` or `yield`, with the first of its `params`."""
    params = [keyword.value for keyword in getattr(_decorator(fixture), "keywords", []) if keyword.arg == "params"]
    first = next((item for value in params for item in getattr(value, "elts", [])), None)
    given = next(filter(None, map(_given, fixture.body)), None)
    inliner = _FixtureInliner(first, given.id if isinstance(given, ast.Name) else "", fixture.name)
    for statement in inliner.visit(copy.deepcopy(fixture)).body:
        if value := _given(statement):
            if not isinstance(value, ast.Name):
                yield ast.Assign([ast.Name(fixture.name, ast.Store())], value, lineno=statement.lineno)
            return
        yield statement


def _given(statement: ast.stmt) -> ast.expr | None:
    match statement:
        case ast.Return(value=value) | ast.Expr(value=ast.Yield(value=value)):
            return value
    return None


class _FixtureInliner(ast.NodeTransformer):
    """Gives the fixture's own name to the variable that it hands over."""

    def __init__(self, param: ast.expr | None, variable: str, name: str) -> None:
        self._param, self._variable, self._name = param, variable, name

    def visit_Name(self, node: ast.Name) -> ast.Name:
        return ast.Name(self._name, node.ctx) if node.id == self._variable else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self._param if self._param and ast.unparse(node) == "request.param" else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.If | list[ast.stmt]:
        self.generic_visit(node)
        match node.test:
            case ast.Compare(left=ast.Constant(left), ops=[ast.Eq()], comparators=[ast.Constant(right)]):
                return node.body if left == right else node.orelse
        return node


class _WithoutSelf(ast.NodeTransformer):
    def visit_ClassDef(self, node: ast.ClassDef) -> ast.ClassDef:
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_own = isinstance(node.value, ast.Name) and node.value.id == "self" and not node.attr.startswith("assert")
        return ast.Name(node.attr, node.ctx) if is_own else self.generic_visit(node)
