"""Accepts a second keyword by a decorator, which leaves the signature as type checkers and overrides know it."""

import ast
import re

from skilltune.sdk.transforms.changes import RefusedChangeError
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.forwarding import ALIAS_DECORATORS, add_constant, first_definition
from skilltune.sdk.transforms.imports import from_standard, top_of
from skilltune.sdk.transforms.source import is_coroutine, is_typed

# With both keywords the alias stays among them, and Python refuses the call.
_HELPER = '''\
def {helper}(alias{string}, *, of{string}){decorator}:
\t"""Accept the keyword ``alias`` in place of ``of``."""

\tdef decorate(function{any}){result}:
\t\t@{wraps}(function)
\t\t{async_}def wrapper(*args{any}, **kwargs{any}){result}:
\t\t\tif alias in kwargs and of not in kwargs:
\t\t\t\tkwargs[of] = kwargs.pop(alias)
\t\t\treturn {await_}function(*args, **kwargs)

\t\treturn wrapper

\treturn decorate'''


def decorate_with_alias(editor: SdkEditor, place: Location, alias: str, name: str) -> None:
    node = editor.functions(place)[-1]
    if re.search(r"\b(stacklevel|_getframe|currentframe)\b", ast.unparse(node)):
        raise RefusedChangeError(f"{place.qualified_name} looks at its caller, which a decorator would hide")
    helper = ALIAS_DECORATORS[is_coroutine(node)]
    known = editor.names(Location(place.file, "")).get(helper)
    if known is None:
        _define(editor, place, helper, is_async=is_coroutine(node))
    elif known.lineno > node.lineno or "kwargs.pop(alias)" not in ast.unparse(known):
        raise RefusedChangeError(f"{place.file} has a `{helper}` of its own")
    source, node = editor[place.file], editor.functions(place)[-1]
    line = f"@{helper}({source.string(alias)}, of={source.string(name)})"
    editor[place.file] = source.insert(node.lineno - 1, [line], source.indent(node))


def _define(editor: SdkEditor, place: Location, helper: str, *, is_async: bool) -> None:
    """Defines the decorator above the file's first function or class, with annotations if the file has any."""
    file = place.file
    words = dict.fromkeys(("string", "decorator", "any", "result"), "")
    if is_typed(editor[file].tree):
        anything, function = from_standard(editor, file, "Any"), from_standard(editor, file, "Callable")
        words = {"string": ": str", "any": f": {anything}", "result": f" -> {anything}"}
        words["decorator"] = f" -> {function}[[_Aliased], _Aliased]"
        if "_Aliased" not in editor.names(Location(file, "")):
            variable = from_standard(editor, file, "TypeVar")
            add_constant(editor, place, f"_Aliased = {variable}({editor[file].string('_Aliased')})")
    words |= {"async_": "async " * is_async, "await_": "await " * is_async}
    text = _HELPER.format(helper=helper, wraps=from_standard(editor, file, "wraps"), **words)
    source = editor[file]
    lines = [*text.replace("\t", source.unit).splitlines(), "", ""]
    editor[file] = source.insert(top_of(source, first_definition(editor, place)), lines)
