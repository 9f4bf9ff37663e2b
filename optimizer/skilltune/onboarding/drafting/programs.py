"""Cuts an example down to what stands alone: a script, or a program of imports, inputs and one expression."""

import ast
import builtins
import copy
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skilltune.onboarding.drafting.examples import Example, Step
from skilltune.onboarding.drafting.snippets import Snippet
from skilltune.sdk import Sdk
from skilltune.sdk.syntax import parse_leniently

_SHORT = 70  # characters of a literal that is written into the prompt, and not named
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class ExampleProgram(NamedTuple):
    """An example that stands alone. Its `subject` is the name in the SDK that it is about."""

    imports: dict[str, str]  # the statement for each name
    inputs: tuple[ast.stmt, ...]
    expression: ast.expr
    subject: str

    def imports_for(self, nodes: Iterable[ast.AST]) -> list[str]:
        return sorted({self.imports[name] for node in nodes for name in _free(node) if name in self.imports})

    @property
    def setup(self) -> str:
        return "\n".join([*self.imports_for(self.inputs), *map(ast.unparse, self.inputs)])


class Script(NamedTuple):
    """A whole example that stands alone."""

    imports: dict[str, str]  # the statement for each name
    context: tuple[Step, ...]  # what it needs of the code before it
    steps: tuple[Step, ...]

    @property
    def statements(self) -> list[ast.stmt]:
        return [step.statement for step in (*self.context, *self.steps)]

    @property
    def import_lines(self) -> list[str]:
        names = {name for statement in self.statements for name in _names(statement, ast.Load)}
        return sorted({self.imports[name] for name in names & self.imports.keys()})

    @property
    def code(self) -> str:
        return code_of(self.import_lines, self.statements)

    def with_statements(self, statements: Iterable[ast.stmt]) -> "Script":
        return Script(self.imports, (), tuple(map(Step, statements)))


def code_of(imports: Sequence[str], statements: list[ast.stmt]) -> str:
    return "\n".join([*imports, "", ast.unparse(ast.fix_missing_locations(ast.Module(statements, [])))]).strip()


class ProgramExtractor:
    """Extracts from an example just the imports and statements that it needs, or that one of its expressions does."""

    def __init__(self, sdk: Sdk, examples: Sequence[Example]) -> None:
        self._sdk = sdk
        self._names = {name.rpartition(".")[2] for name in sdk.symbols}
        # Doctests lean on their module's names, and on the imports that the README taught.
        self._usual = {name: f"import {name}" for name in (*sys.stdlib_module_names, *sdk.import_names)}
        for name, symbol in sorted(sdk.symbols.items(), key=lambda item: -item[0].count(".")):
            if "." not in symbol.qualified_name:
                self._usual[name.rpartition(".")[2]] = "from {} import {}".format(*name.rsplit(".", 1))
        for example in examples:
            self._usual |= _imports(step.statement for step in example.steps) if example.source == "readme" else {}
        self._of_file: dict[str, dict[str, str]] = {}

    def extract(self, snippet: Snippet) -> ExampleProgram | None:
        """The snippet as a program, or None if it calls nothing of the SDK or needs a name that is not at hand."""
        statements = _needed(snippet.before, _free(snippet.expression))
        expression = _without_print(copy.deepcopy(snippet.expression))
        wanted = {snippet.example.subject} if snippet.example.subject else self._names
        for statement in statements[::-1]:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    later = statements[statements.index(statement) + 1 :]
                    is_the_work = not wanted & set(_called(expression)) and bool(wanted & set(_called(value)))
                    touched = {word for other in later for word in _free(other) | _bound(other)}
                    if (is_the_work or _is_short_literal(value)) and not touched & (_free(value) | {name}):
                        expression = _VariableInliner(name, value).visit(expression)
                        statements.remove(statement)
        subject = next((name for name in _called(expression) if name in wanted), None)
        if subject is None:
            return None
        free = _unbound([*statements, expression])
        imports = self._imports_of(free, snippet.example, snippet.before)
        if any(name not in imports and not hasattr(builtins, name) for name in free):
            return None
        return ExampleProgram(imports, tuple(statements), expression, subject)

    def script(self, example: Example) -> Script | None:
        """The example as a script, or None if it has nothing to do with the SDK."""
        steps = [step for step in example.steps if not isinstance(step.statement, ast.Import | ast.ImportFrom)]
        statements, before = [step.statement for step in steps], [step.statement for step in example.before]
        wanted: set[str] = set()
        for statement in reversed(statements):
            # A function may use a name that is bound after it.
            is_definition = isinstance(statement, _Definition)
            used = _free(statement) & _unbound(statements) if is_definition else _free(statement)
            wanted = (wanted - _bound(statement)) | used
        own_imports = [step.statement for step in example.steps if step not in steps]
        needed = _needed([*before, *own_imports], wanted)
        imports = self._imports_of(_unbound([*needed, *statements]), example, [*before, *own_imports])
        if not any(line.split()[1].partition(".")[0] in self._sdk.import_names for line in imports.values()):
            return None
        return Script(imports, tuple(step for step in example.before if step.statement in needed), tuple(steps))

    def reference(self, snippet: Snippet) -> tuple[str, str] | None:
        """The code that leads up to a test's expected value, and that value."""
        if snippet.equals is None:
            return None
        statements = _needed(snippet.before, _free(snippet.equals))
        whole = ExampleProgram(_imports(snippet.before), tuple(statements), snippet.equals, "")
        return "\n".join([*whole.imports_for([snippet.equals]), whole.setup]), ast.unparse(snippet.equals)

    def _imports_of(self, names: set[str], example: Example, statements: Sequence[ast.stmt]) -> dict[str, str]:
        """The import for each of the names that has one: among the statements, or else one taken for granted."""
        usual = self._module_imports(example) | self._usual
        known = {name: usual[name] for name in names if name in usual and not hasattr(builtins, name)}
        return known | {name: line for name, line in _imports(statements).items() if name in names}

    def _module_imports(self, example: Example) -> dict[str, str]:
        file = example.area.partition(" ")[2]
        if file not in self._of_file:
            self._of_file[file] = _imports(parse_leniently(self._sdk.sources.get(file, b"")).body)
        return self._of_file[file]


class _VariableInliner(ast.NodeTransformer):
    def __init__(self, name: str, value: ast.expr) -> None:
        self._name, self._value = name, value

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self._value) if node.id == self._name else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        spread = (getattr(arg.value, "elts", [arg]) if isinstance(arg, ast.Starred) else [arg] for arg in node.args)
        node.args = [item for items in spread for item in items]
        return node


def _needed(statements: Sequence[ast.stmt], names: set[str]) -> list[ast.stmt]:
    """The statements that make or may change one of the names."""
    needed: list[ast.stmt] = []
    imported = _imports(statements).keys()
    for statement in reversed(statements):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            names = names - _imports([statement]).keys()
        elif _bound(statement) & names or _changed(statement) in names - imported:
            needed.insert(0, statement)
            names = (names - _bound(statement)) | _free(statement)
    return needed


def _changed(statement: ast.stmt) -> str | None:
    """The name in `x.append(1)` or `x[0] = 1`."""
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name)))):
            return name
        case ast.Assign(targets=[ast.Subscript(value=ast.Name(id=name)) | ast.Attribute(value=ast.Name(id=name))]):
            return name
    return None


def _bound(statement: ast.AST) -> set[str]:
    if isinstance(statement, _Definition):
        return {statement.name}
    return _names(statement, ast.Store) - _local(statement)


def _unbound(nodes: Sequence[ast.AST]) -> set[str]:
    return {name for node in nodes for name in _free(node)} - {name for node in nodes for name in _bound(node)}


def _free(node: ast.AST) -> set[str]:
    inner = _names(node, ast.Store) if isinstance(node, _Definition) else set()
    return _names(node, ast.Load) - _local(node) - inner


def _local(node: ast.AST) -> set[str]:
    loops = (part.target for part in ast.walk(node) if isinstance(part, ast.comprehension))
    parameters = {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)}
    return parameters.union(*(_names(target, ast.Store) for target in loops))


def _names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, context)}


def _called(node: ast.AST) -> list[str]:
    """The names that the code calls, outermost first."""
    callees = (part.func for part in ast.walk(node) if isinstance(part, ast.Call))
    return [getattr(callee, "attr", None) or getattr(callee, "id", "") for callee in callees]


def _imports(statements: Iterable[ast.stmt]) -> dict[str, str]:
    found = {}
    for statement in statements:
        if isinstance(statement, ast.Import) or (isinstance(statement, ast.ImportFrom) and not statement.level):
            origin = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
            for alias in statement.names:
                found[alias.asname or alias.name.partition(".")[0]] = f"{origin}import {ast.unparse(alias)}"
    return found


def _is_short_literal(value: ast.expr) -> bool:
    is_plain = not any(isinstance(part, ast.Name | ast.Call) for part in ast.walk(value))
    return is_plain and len(ast.unparse(value)) <= _SHORT


def _without_print(expression: ast.expr) -> ast.expr:
    match expression:
        case ast.Call(func=ast.Name(id="print" | "pprint"), args=[printed]):
            return printed
    return expression
