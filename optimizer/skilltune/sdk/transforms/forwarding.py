"""Writes, and reads again, the statements at the top of a function that forward a new keyword to the old."""

import ast
import re

from skilltune.sdk.transforms.changes import RefusedChangeError
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.imports import from_standard, top_of
from skilltune.sdk.transforms.source import Definition, Function, last_line, parameters, statements

_SENTINEL = re.compile(r"_UNSET_*")
ALIAS_DECORATORS = ("_keyword_alias", "_async_keyword_alias")


def is_sentinel(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Name) and bool(_SENTINEL.fullmatch(node.id))


def sentinel(editor: SdkEditor, place: Location, *, is_typed: bool) -> str:
    """The file's mark for an argument that was not given, defined above this function if it is not yet."""
    name = "_UNSET"
    while (known := editor.names(Location(place.file, "")).get(name)) and not ast.unparse(known).endswith(
        " = object()"
    ):
        name += "_"
    if known and known.lineno < editor.functions(place)[0].lineno:
        return name
    while name in editor.names(Location(place.file, "")):
        name += "_"
    hint = f": {from_standard(editor, place.file, 'Any')}" if is_typed else ""
    add_constant(editor, place, f"{name}{hint} = object()")
    return name


def first_definition(editor: SdkEditor, place: Location) -> ast.stmt:
    """The file's first function or class, or the statement before that which holds this function."""
    line = editor.functions(place)[0].lineno
    return next(
        node for node in editor[place.file].tree.body if isinstance(node, Definition) or last_line(node) >= line
    )


def add_constant(editor: SdkEditor, place: Location, definition: str) -> None:
    source, first = editor[place.file], first_definition(editor, place)
    if above := source.tree.body[: source.tree.body.index(first)]:
        editor[place.file] = source.insert(last_line(above[-1]), ["", definition])
    else:
        editor[place.file] = source.insert(top_of(source, first), [definition, "", ""])


def aliases(node: Function) -> dict[str, str]:
    """Each keyword that only stands for another parameter, with that parameter."""
    return dict(pair for statement in forwarding_statements(node) if (pair := _alias(node, statement)))


def decorated_aliases(node: Definition) -> dict[str, str]:
    """Each keyword that a decorator accepts in place of a parameter, with that parameter."""
    found = {}
    for decorator in node.decorator_list:
        match decorator:
            case ast.Call(
                func=ast.Name(id=helper),
                args=[ast.Constant(value=str(alias))],
                keywords=[ast.keyword(value=ast.Constant(value=str(name)))],
            ) if helper in ALIAS_DECORATORS:
                found[alias] = name
    return found


def missing_checks(node: Function) -> dict[str, ast.If]:
    """For each parameter that is required although it has a default, the statement that insists on it."""
    return {
        name: statement
        for statement in forwarding_statements(node)
        if (name := _unset(statement)) and isinstance(statement.body[0], ast.Raise)
    }


def forwarding_statements(node: Function) -> list[ast.If]:
    """The statements at the top of a function that forward an alias or insist on an argument."""
    found = []
    for statement in statements(node):
        if not isinstance(statement, ast.If) or not (_alias(node, statement) or _unset(statement)):
            break
        found.append(statement)
    return found


def body_indent(editor: SdkEditor, place: Location) -> str:
    source, node = editor[place.file], editor.functions(place)[-1]
    if not all(map(source.starts_line, node.body[:2])):
        raise RefusedChangeError(f"the body of {place.qualified_name} shares a line with other code")
    return source.indent(node.body[0])


def add_statements(editor: SdkEditor, place: Location, lines: list[str], *, first: bool) -> None:
    """Adds lines at the top of a body: `first`, or else after the forwarding statements that it has."""
    source, node = editor[place.file], editor.functions(place)[-1]
    indent, known = body_indent(editor, place), forwarding_statements(node)
    line = last_line(known[-1]) if known and not first else top_of(source, statements(node)[0])
    is_definition_next = hasattr(statements(node)[0], "decorator_list") and source.lines[line].strip()
    # A body that is written in paragraphs gets one more.
    has_gaps = not all(map(str.strip, source.lines[line - 1 : last_line(node)]))
    is_spaced = has_gaps and not known and not editor.sdk.has_old_forms
    editor[place.file] = source.insert(line, lines + [""] * bool(is_definition_next or is_spaced), indent)


def _alias(node: Function, statement: ast.If) -> tuple[str, str] | None:
    match statement:
        case ast.If(
            test=ast.Compare(left=ast.Name(id=alias), ops=[ast.IsNot()]),
            body=[*checks, ast.Assign(targets=[ast.Name(id=original)], value=ast.Name(id=value))],
            orelse=[],
        ) if alias == value and {alias, original} <= set(parameters(node)):
            only_raise = all(isinstance(check, ast.If) and isinstance(check.body[0], ast.Raise) for check in checks)
            return (alias, original) if only_raise else None
    return None


def _unset(statement: ast.If) -> str | None:
    match statement.test:
        case ast.Compare(left=ast.Name(id=name), ops=[ast.Is()], comparators=[mark]) if is_sentinel(mark):
            return name
    return None


def type_sentinels(editor: SdkEditor, file: str) -> None:
    """Annotates a file's marks for "not given" as `Any`, so that they may be the default of any parameter."""
    for name, node in editor.names(Location(file, "")).items():
        if _SENTINEL.fullmatch(name) and ast.unparse(node) == f"{name} = object()":
            hint = from_standard(editor, file, "Any")
            end = editor[file].start(editor.names(Location(file, ""))[name]) + len(name)
            editor[file] = editor[file].replace((end, end, f": {hint}"))
