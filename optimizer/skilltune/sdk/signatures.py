"""Reads what a definition takes and returns from griffe's tree."""

from collections.abc import Iterator

import griffe

from skilltune.sdk.loading import ModuleTree
from skilltune.sdk.symbols import Parameter

_TRANSPARENT = ("Optional", "Union", "Annotated", "Awaitable", "Final", "ClassVar")


def signature_of(target: griffe.Object, constructor: griffe.Object | None) -> tuple[str, tuple[Parameter, ...]]:
    """The signature as text, and its parameters."""
    if isinstance(target, griffe.Attribute):
        return f": {target.annotation}" if target.annotation else "", ()
    parameters = list(getattr(constructor or target, "parameters", ()) if constructor or target.is_function else ())
    is_bound = constructor or (target.parent and target.parent.is_class and "staticmethod" not in target.labels)
    if (
        is_bound
        and parameters
        and (parameters[0].name in ("self", "cls") or (constructor and _is_named(parameters[0])))
    ):
        del parameters[0]
    returns = target.returns if isinstance(target, griffe.Function) else None
    text = griffe.Function("", parameters=griffe.Parameters(*parameters), returns=returns).signature()
    return f"{text}  # async" if "async" in target.labels else text, tuple(map(_parameter, parameters))


def classes_given(tree: ModuleTree, target: griffe.Object) -> Iterator[tuple[griffe.Class, bool]]:
    """The SDK's classes in a result or an attribute, each with whether it is the value itself and not an item of it."""
    annotation = getattr(target, "annotation", None)
    value = getattr(target, "value", None)
    if annotation is None and isinstance(value, griffe.ExprCall):
        annotation = value.function
    paths = list(_paths(annotation, is_whole=True))
    for called in tree.constructs.get(target, ()):
        first, dot, rest = called.partition(".")
        paths.append((griffe.ExprName(first, target.parent).canonical_path + dot + rest, True))
    for path, is_whole in paths:
        found = target.parent if path.rpartition(".")[2] in ("Self", "cls") else tree.get(path)
        if isinstance(found, griffe.Attribute) and isinstance(found.value, griffe.ExprName | griffe.ExprAttribute):
            found = tree.get(found.value.canonical_path)  # a type alias
        if isinstance(found, griffe.Class):
            yield found, is_whole


def names_one_class(annotation: object) -> bool:
    """Whether a value of this type is of a single class, or else None."""
    names = [path.rpartition(".")[2] for path, is_whole in _paths(annotation, is_whole=True) if is_whole]
    return len([name for name in names if name != "Optional"]) == 1


def _is_named(parameter: griffe.Parameter) -> bool:
    return parameter.kind is not griffe.ParameterKind.var_positional


def _paths(annotation: object, *, is_whole: bool) -> Iterator[tuple[str, bool]]:
    match annotation:
        case griffe.ExprName() | griffe.ExprAttribute():
            yield annotation.canonical_path, is_whole
        case griffe.ExprBinOp():
            yield from _paths(annotation.left, is_whole=is_whole)
            yield from _paths(annotation.right, is_whole=is_whole)
        case griffe.ExprSubscript():
            yield from _paths(annotation.left, is_whole=is_whole)
            yield from _paths(annotation.slice, is_whole=is_whole and str(annotation.left).endswith(_TRANSPARENT))
        case griffe.ExprTuple():
            for element in annotation.elements:
                yield from _paths(element, is_whole=is_whole)


def _parameter(parameter: griffe.Parameter) -> Parameter:
    kind = (parameter.kind or griffe.ParameterKind.positional_or_keyword).value
    required = parameter.default is None and not kind.startswith("variadic")
    return Parameter(
        name=parameter.name,
        kind=kind,
        required=required,
        annotation=str(parameter.annotation or ""),
        default=str(parameter.default or ""),
    )
