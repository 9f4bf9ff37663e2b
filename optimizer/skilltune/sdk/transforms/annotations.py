"""Annotates a parameter or a result."""

import ast
import builtins

from skilltune.sdk.transforms.changes import Annotate, RefusedChangeError
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.forwarding import aliases, is_sentinel, type_sentinels
from skilltune.sdk.transforms.parameter_docs import document_type, update_docstring
from skilltune.sdk.transforms.parameters import functions_taking, is_declaration, refit, set_parameter
from skilltune.sdk.transforms.source import Function, bindings, flatten, last_line, last_name, parameters
from skilltune.sdk.transforms.type_hints import (
    alternatives,
    arguments,
    is_lazy,
    may_be_none,
    may_hold,
    unquoted,
    widened,
)

_TYPING = ("typing", "typing_extensions", "collections.abc")
_GENERIC_BUILTINS = ("list", "dict", "set", "frozenset", "tuple", "type")


def annotate(editor: SdkEditor, change: Annotate) -> None:
    hint = _parse(change.annotation)
    name, places = functions_taking(editor, change.symbol, change.parameter, to_annotate=True)
    if _annotation(editor.functions(places[0])[-1], name):
        raise RefusedChangeError(f"`{name}` of {change.symbol} is already annotated")
    for place in places:
        _check_agrees(editor, place, places[0], name, hint)
        if not (editor.sdk.has_old_forms or place.is_stub):
            _check_holds_constants(editor, place, name, hint)
        known = aliases(editor.functions(editor.with_stub(place)[0])[-1])
        for index in range(len(editor.functions(place))):
            for spelling in [name, *(alias for alias, original in known.items() if original == name)]:
                _add(editor, place, index, spelling, hint)
        update_docstring(editor, place, document_type(name, ast.unparse(hint)))
        refit(editor, place)


def _add(editor: SdkEditor, place: Location, index: int, name: str, hint: ast.expr) -> None:
    node = editor.functions(place)[index]
    if _annotation(node, name) or (name != "return" and name not in parameters(node)):
        return
    source = editor[place.file]
    is_safe = _check_names(editor, place, node, hint) or is_lazy(source, place)
    text = source.unparse(hint)
    default = parameters(node)[name][1] if name != "return" else None
    if isinstance(default, ast.Constant) and default.value is None and not may_be_none(editor, place.file, hint):
        text = widened(editor, place, hint, "None")
    set_parameter(editor, place, index, name, annotation=text if is_safe else source.string(text))
    if is_sentinel(default):
        type_sentinels(editor, place.file)


def _annotation(node: Function, name: str) -> ast.expr | None:
    if name == "return":
        return node.returns
    return parameters(node)[name][0].annotation if name in parameters(node) else None


def _check_agrees(editor: SdkEditor, place: Location, target: Location, name: str, hint: ast.expr) -> None:
    nodes = editor.functions(place)
    declared = [own for node in nodes if is_declaration(place, node) and (own := _annotation(node, name))]
    members = {ast.dump(member) for member in alternatives(hint)}
    if any(ast.dump(member) not in members for own in declared for member in alternatives(own)):
        raise RefusedChangeError(f"an overload or stub in {place.file} gives `{name}` another type")
    if name == "return" and place not in editor.with_stub(target) and not nodes[-1].returns:
        is_own = any(isinstance(part, ast.Name) and editor.resolve(target.file, part) for part in ast.walk(hint))
        if is_own or any(isinstance(part, ast.Yield) for part in ast.walk(nodes[-1])):
            raise RefusedChangeError(f"its twin {place.qualified_name} may return another type")


def _check_holds_constants(editor: SdkEditor, place: Location, name: str, hint: ast.expr) -> None:
    """Refuses a type that the default, or a constant that is returned, belies. The SDK's tests judge the rest."""
    node = editor.functions(place)[-1]
    if name == "return":
        values = [part.value or ast.Constant(None) for part in flatten(node.body) if isinstance(part, ast.Return)]
    else:  # a default of None widens the type
        values = [value for value in [parameters(node)[name][1]] if value and ast.unparse(value) != "None"]
    for value in values:
        if isinstance(value, ast.Constant) and not may_hold(editor, place, hint, value.value):
            what = "return" if name == "return" else f"have `{name}` as"
            raise RefusedChangeError(
                f"{place.qualified_name} may {what} {value.value!r}, which is no `{ast.unparse(hint)}`"
            )


def _parse(text: str) -> ast.expr:
    try:
        hint = unquoted(ast.parse(text.strip(), mode="eval").body) if len(text) <= 200 else None
    except (SyntaxError, ValueError):
        hint = None
    if hint is None or not _is_type(hint):
        raise RefusedChangeError(f"{text[:60]!r} is not a plain type expression")
    return hint


def _is_type(node: ast.expr, *, is_argument: bool = False) -> bool:
    match node:
        case ast.Name(id=name):
            return name.isascii() and not name.startswith("__")
        case ast.Attribute(value=ast.Name() | ast.Attribute() as inner, attr=name):
            return not name.startswith("_") and _is_type(inner)
        case ast.BinOp(op=ast.BitOr()):
            return _is_type(node.left) and _is_type(node.right)
        case ast.Subscript(value=ast.Name() | ast.Attribute() as inner) if last_name(inner) == "Literal":
            values = (part.operand if isinstance(part, ast.UnaryOp) else part for part in arguments(node))
            return _is_type(inner) and all(isinstance(value, ast.Constant) for value in values)
        case ast.Subscript(value=ast.Name() | ast.Attribute() as inner):
            return _is_type(inner) and all(_is_type(part, is_argument=True) for part in arguments(node))
        case ast.List(elts=items):
            return is_argument and all(map(_is_type, items))
        case ast.Constant(value=value):
            return value is None or (is_argument and value is ...)
    return False


def _check_names(editor: SdkEditor, place: Location, node: Function, hint: ast.expr) -> bool:
    """Refuses unknown names in an annotation, and returns whether Python 3.9 is sure to evaluate it in its place."""
    body = editor[place.file].tree.body
    known, loaded = bindings(body), bindings(body, at_run_time=True)
    local = editor.names(place.owner) if place.owner.qualified_name else {}

    def is_typing(part: ast.expr) -> bool:
        root = ast.unparse(part).partition(".")[0]
        origin = loaded.get(root)
        if isinstance(origin, ast.Import):
            return any(alias.name in _TYPING and (alias.asname or alias.name) == root for alias in origin.names)
        return isinstance(origin, ast.ImportFrom) and origin.module in _TYPING

    is_safe = True
    for part in ast.walk(hint):
        if isinstance(part, ast.Name):
            is_builtin = part.id not in known and isinstance(getattr(builtins, part.id, None), type)
            if not is_builtin and part.id not in known:
                raise RefusedChangeError(f"{place.file} has no type named `{part.id}`")
            if isinstance(local.get(part.id) or known.get(part.id), Function):
                raise RefusedChangeError(f"`{part.id}` is a function where {place.qualified_name} is defined")
            is_safe &= is_builtin or (part.id in loaded and last_line(loaded[part.id]) < node.lineno)
        elif isinstance(part, ast.Attribute):
            if editor.resolve(place.file, part.value) and not editor.resolve(place.file, part):
                raise RefusedChangeError(f"the SDK has no type named `{ast.unparse(part)}`")
            is_safe &= is_typing(part)
        elif isinstance(part, ast.Subscript):
            is_safe &= is_typing(part.value) or ast.unparse(part.value) in _GENERIC_BUILTINS
        is_safe &= not isinstance(part, ast.BinOp)
    return is_safe
