"""Gives a required parameter a default."""

import ast
import math
import re

from skilltune.sdk import Symbol
from skilltune.sdk.transforms.changes import GiveDefault, RefusedChangeError
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.forwarding import missing_checks
from skilltune.sdk.transforms.parameter_docs import document_default, update_docstring
from skilltune.sdk.transforms.parameters import check_overloads_agree, functions_taking, refit, set_parameter
from skilltune.sdk.transforms.source import last_line, parameters
from skilltune.sdk.transforms.type_hints import may_hold

_DESTROYS = re.compile(
    r"(?:^|_)a?(?:drop|del|delete|remove|rm|clear|purge|truncate|destroy|erase|wipe|discard|unlink|kill|reset|revoke"
    r"|cancel|terminate|overwrite)(?:_|[A-Z]|$)"
)


def give_default(editor: SdkEditor, change: GiveDefault) -> None:
    value = literal(change.value)
    name, places = functions_taking(editor, change.symbol, change.parameter)
    for place in places:
        _check(editor, place, name, value)
    if not editor.sdk.has_old_forms:
        _check_is_the_sdks_own(editor, change.symbol, name, value)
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
        if arg.annotation and not may_hold(editor, place, arg.annotation, value):
            raise RefusedChangeError(f"{value!r} does not fit {where}, which is `{ast.unparse(arg.annotation)}`")


def _check_is_the_sdks_own(editor: SdkEditor, symbol: str, name: str, value: object) -> None:
    """Refuses a default that the SDK does not already give such a parameter. What tasks pass says nothing of users."""
    target = editor.sdk.symbols[editor.locate(symbol)[0]]
    if _DESTROYS.search(target.name.rpartition(".")[2]):
        raise RefusedChangeError(f"{symbol} destroys what it is given, so its caller must name that")
    hint = next((own.annotation for own in target.parameters if own.name == name), "")
    beside = [other for other in editor.sdk.symbols.values() if _scope(other) == _scope(target)]
    alike = [p for other in beside for p in other.parameters if (p.name, p.annotation) == (name, hint)]
    given = [parameter.default for parameter in alike if parameter.default]
    # One namesake is no habit: the `fmt` of a `format` need not be that of a `strptime`.
    if len(given) < 2 or set(given) != {repr(value)}:
        raise RefusedChangeError(
            f"{value!r} is not the usual default of `{name}` beside {symbol}, so it may suit no user"
        )


def _scope(symbol: Symbol) -> tuple[str, str]:
    """The file and class of a method or a constructor, or the file of a function."""
    return symbol.file, symbol.qualified_name if symbol.kind == "class" else symbol.qualified_name.rpartition(".")[0]
