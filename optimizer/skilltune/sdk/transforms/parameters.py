"""Edits the parameters of a function and of everything that must agree with it."""

import ast
from collections.abc import Iterable

import libcst as cst

from skilltune.sdk.transforms.changes import RefusedChangeError
from skilltune.sdk.transforms.counterparts import counterparts
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.formatting import bracketed_list, fitted, with_items
from skilltune.sdk.transforms.forwarding import aliases, decorated_aliases
from skilltune.sdk.transforms.safety import check_decorators, check_runs_its_body
from skilltune.sdk.transforms.source import Function, SourceFile, decorators, parameters


def function_of(editor: SdkEditor, symbol: str) -> Location:
    """The function that has a symbol's parameters: for a class, its `__init__`."""
    name, place = editor.locate(symbol)
    if editor.sdk.symbols[name].kind == "property":
        raise RefusedChangeError(f"{symbol} is a property, which is not called")
    if not editor.class_at(place):
        return place
    if not editor.functions(place.child("__init__")):
        raise RefusedChangeError(f"{symbol} has no `__init__` of its own")
    if any("__new__" in editor.names(other) for other in [place, *editor.ancestors(place), *editor.descendants(place)]):
        raise RefusedChangeError(f"the arguments of {symbol} also go to a `__new__`")
    return place.child("__init__")


def own_parameters(place: Location, node: Function) -> list[str]:
    is_bound = place.owner.qualified_name and "staticmethod" not in decorators(node)
    return list(parameters(node))[bool(is_bound) :]


def is_overridable(editor: SdkEditor, place: Location) -> bool:
    """Whether callers may reach other people's overrides by this name."""
    owner = editor.class_at(place.owner)
    nodes = [owner, *editor.definitions(place)] if owner and place.name != "__init__" else []
    return bool(nodes) and not any("final" in decorators(node) for node in nodes)


def functions_taking(
    editor: SdkEditor, symbol: str, parameter: str, *, to_annotate: bool = False
) -> tuple[str, list[Location]]:
    """The parameter's present name, and the functions that have it, the symbol's own first.

    An annotation may also be of the result, "return", and leaves overrides alone.
    """
    target = function_of(editor, symbol)
    node = editor.functions(target)[-1]
    parameter = (aliases(node) | decorated_aliases(node)).get(parameter, parameter)
    if parameter not in own_parameters(target, node) and not (to_annotate and parameter == "return"):
        raise RefusedChangeError(f"{symbol} has no named parameter {parameter!r}")
    if target.is_stub:
        raise RefusedChangeError(f"{symbol} is compiled: only its stub could change")
    places = []
    for place, _, _, is_override in counterparts(editor, target):
        nodes = editor.functions(place)
        if is_override and to_annotate:
            continue
        if nodes and (parameter == "return" or any(parameter in parameters(node) for node in nodes)):
            if any("overload" not in decorators(node) for node in nodes[:-1]):
                raise RefusedChangeError(f"{place.qualified_name} is defined more than once")
            check_runs_its_body(editor, place)
            check_decorators(editor, place, parameter)
            places.append(place)
        elif (is_override or place.is_stub) and not (nodes and nodes[-1].args.kwarg):
            raise RefusedChangeError(f"{place.qualified_name} in {place.file} has no `{parameter}` to change with it")
    editor.edited.update(places)
    return parameter, places


def check_overloads_agree(editor: SdkEditor, place: Location, names: Iterable[str]) -> None:
    """Refuses parameters that pick the overload, since another way to give one would pick the wrong overload."""
    overloads = [parameters(node) for node in editor.functions(place) if "overload" in decorators(node)]
    for name in names:
        forms = {
            (own[name][0].annotation and ast.dump(own[name][0].annotation or own[name][0]), own[name][1] is None)
            if name in own
            else None
            for own in overloads
        }
        if len(forms) > 1 or None in forms:
            raise RefusedChangeError(f"the overloads of {place.qualified_name} differ in `{name}`")


def is_declaration(place: Location, node: Function) -> bool:
    return place.is_stub or "overload" in decorators(node)


def set_parameter(
    editor: SdkEditor,
    place: Location,
    index: int,
    name: str,
    *,
    annotation: str | None = None,
    default: str | None = None,
) -> None:
    """Sets a parameter's annotation or default in the function's definition of this index. "return" is its result."""

    def edit(function: cst.FunctionDef) -> object:
        hint = cst.Annotation(cst.parse_expression(annotation)) if annotation else None
        if name == "return":
            return function.with_changes(returns=hint)
        own = function.params
        old = next(p for p in [*own.posonly_params, *own.params, *own.kwonly_params] if p.name.value == name)
        new = old.with_changes(
            annotation=hint or old.annotation,
            default=cst.parse_expression(default) if default else old.default,
            equal=old.equal if old.annotation else cst.MaybeSentinel.DEFAULT,
        )
        if new.default and not new.annotation:
            new = new.with_changes(equal=cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace("")))
        return function.deep_replace(old, new)

    editor[place.file] = editor[place.file].rewrite(editor.functions(place)[index], edit)


def add_keyword(editor: SdkEditor, place: Location, index: int, text: str) -> None:
    """Adds a parameter, keyword-only and last, so that no positional argument moves."""
    source, node = editor[place.file], editor.functions(place)[index]
    start = _opening(source, node)
    position = len(bracketed_list(source, start).spans) - bool(node.args.kwarg)
    star = [] if node.args.vararg or node.args.kwonlyargs else ["*"]
    editor[place.file] = with_items(source, start, position, [*star, text])


def refit(editor: SdkEditor, place: Location) -> None:
    """Wraps a function's parameters to the line length that the file had before the change."""
    width = editor.original(place.file).width
    for node in reversed(editor.functions(place)):
        editor[place.file] = fitted(editor[place.file], _opening(editor[place.file], node), width)


def _opening(source: SourceFile, node: Function) -> int:
    """The offset of the parameters' opening bracket. Type parameters before it may have brackets of their own."""
    start = source.start(node)
    opening = source.text.index("(", start)
    bracket = source.text.find("[", start, opening)
    return opening if bracket < 0 else source.text.index("(", bracketed_list(source, bracket).end)
