"""Gives a required parameter a default."""

import ast
import math

from skilltune.sdk.transforms.changes import GiveDefault, RefusedChangeError
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.forwarding import missing_checks
from skilltune.sdk.transforms.parameter_docs import document_default, update_docstring
from skilltune.sdk.transforms.parameters import check_overloads_agree, functions_taking, refit, set_parameter
from skilltune.sdk.transforms.source import last_line, last_name, parameters
from skilltune.sdk.transforms.type_hints import alternatives, arguments

_FITS: dict[str, type | tuple[type, ...]] = {
    "str": str,
    "bytes": bytes,
    "int": int,
    "float": (int, float),
    "bool": bool,
    "tuple": tuple,
    "Tuple": tuple,
    **dict.fromkeys(("Sequence", "Iterable", "Collection"), tuple),
    **dict.fromkeys(("list", "List", "dict", "Dict", "set", "Set", "Mapping", "Callable", "Path"), ()),
}


def give_default(editor: SdkEditor, change: GiveDefault) -> None:
    value = literal(change.value)
    name, places = functions_taking(editor, change.symbol, change.parameter)
    for place in places:
        _check(editor, place, name, value)
    for place in places:
        source = editor[place.file]
        text = source.string(value) if isinstance(value, str) else source.unparse(ast.parse(ascii(value)))
        if check := missing_checks(editor.functions(place)[-1]).get(name):
            # Its alias must still be able to tell whether it was given.
            error = check.body[0]
            lines = last_line(error) - error.lineno + 1
            editor[place.file] = source.insert(
                error.lineno - 1, [f"{name} = {text}"], source.indent(error), replacing=lines
            )
        for index, node in enumerate(editor.functions(place)):
            if parameters(node)[name][1] is None:
                set_parameter(editor, place, index, name, default=text)
        update_docstring(editor, place, document_default(name, text))
        refit(editor, place)


def literal(text: str) -> object:
    """The value of a default's text, which must be a short, immutable constant."""
    try:
        value = ast.literal_eval(text.strip())
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise RefusedChangeError(f"{text[:60]!r} is not a Python literal") from None
    if not _is_constant(value) or len(text) > 60:
        raise RefusedChangeError(f"{text[:60]!r} is not a short constant; every call would share a list, set or dict")
    return value


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return math.isfinite(value) if isinstance(value, float) else value is None or isinstance(value, str | bytes | int)


def _check(editor: SdkEditor, place: Location, name: str, value: object) -> None:
    check_overloads_agree(editor, place, [name])
    where = f"`{name}` of {place.qualified_name}"
    insisted = missing_checks(editor.functions(editor.with_stub(place)[0])[-1])
    for node in editor.functions(place):
        own = parameters(node)
        arg, default = own[name]
        if default is not None and name not in insisted:
            raise RefusedChangeError(f"{where} already has a default")
        positional = [other.arg for other in node.args.posonlyargs + node.args.args]
        for later in positional[positional.index(name) + 1 :] if name in positional else ():
            if own[later][1] is None:
                raise RefusedChangeError(f"{where} comes before `{later}`, which is required")
        if arg.annotation and not any(_fits(editor, place, member, value) for member in alternatives(arg.annotation)):
            raise RefusedChangeError(f"{value!r} does not fit {where}, which is `{ast.unparse(arg.annotation)}`")


def _fits(editor: SdkEditor, place: Location, member: ast.expr, value: object) -> bool:
    """Whether a value fits one member of a union. True where that cannot be told, as of a type alias."""
    if isinstance(member, ast.Constant):
        return value is member.value
    if last_name(member) == "Literal":
        return repr(value) in map(ast.unparse, arguments(member))
    if last_name(member) in _FITS:
        return isinstance(value, _FITS[last_name(member)])
    found = editor.resolve(place.file, member)
    return not (found and editor.class_at(found))
