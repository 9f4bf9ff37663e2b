"""Lets a parameter take one item or a list of them."""

import ast
import re

from skilltune.sdk.transforms.changes import AcceptOneOrMany, RefusedChangeError
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.forwarding import add_statements, aliases, body_indent, missing_checks
from skilltune.sdk.transforms.parameter_docs import document_note, update_docstring
from skilltune.sdk.transforms.parameters import (
    check_overloads_agree,
    functions_taking,
    own_parameters,
    refit,
    set_parameter,
)
from skilltune.sdk.transforms.source import Function, bindings, decorators, flatten, last_name, parameters
from skilltune.sdk.transforms.type_hints import alternatives, arguments, unquoted, widened

_WRAPPERS = {"list": "[{}]", "sequence": "[{}]", "iterable": "[{}]", "collection": "[{}]", "set": "{{{}}}"}
_WRAPPERS |= {"tuple": "({},)"}
_SCALARS = ("str", "bytes", "int", "float")
_ITERATING = ("join", "list", "tuple", "set", "sorted", "enumerate", "extend")


def accept_either(editor: SdkEditor, change: AcceptOneOrMany) -> None:
    name, places = functions_taking(editor, change.symbol, change.parameter)
    for place in places:
        check_overloads_agree(editor, place, [name])
        if not place.is_stub:
            lines = (_wrap if change.takes == "many" else _repeat)(editor, place, name)
            add_statements(editor, place, lines, first=False)
        _widen(editor, place, name, change)
        note = "A single item is also accepted." if change.takes == "many" else "A list is handled item by item."
        update_docstring(editor, place, document_note(name, note))
        refit(editor, place)


def collection(annotation: ast.expr) -> tuple[str, ast.expr] | None:
    """How to wrap one item, and the item's type, if the annotation names one kind of collection."""
    found = []
    for member in alternatives(annotation):
        kind, inside = last_name(member).lower(), arguments(member)
        if kind in _WRAPPERS and [ast.unparse(part) for part in inside[1:]] == ["..."] * (kind == "tuple") and inside:
            found.append((_WRAPPERS[kind], unquoted(inside[0])))
    return found[0] if len({ast.dump(item) for _, item in found}) == 1 else None


def run_time_types(editor: SdkEditor, file: str, item: ast.expr) -> list[str]:
    """The classes that `isinstance` can tell an item by. Empty if an item might itself be a collection of items."""
    found = []
    for member in alternatives(item):
        name = last_name(member)
        place = editor.resolve(file, member)
        lineage = [editor.class_at(other) for other in [place, *editor.ancestors(place)]] if place else []
        is_plain = all(
            node
            and "__iter__" not in bindings(node.body)
            and not {"Protocol", "TypedDict"} & set(map(last_name, node.bases))
            for node in lineage
        )
        is_loaded = ast.unparse(member).partition(".")[0] in bindings(editor[file].tree.body, at_run_time=True)
        if name in (*_SCALARS, "dict", "Dict"):
            found += ["int", "float"] if name == "float" else [name.lower()]
        elif is_loaded and (name == "Path" or (lineage and is_plain)):
            found.append(ast.unparse(member))
        else:
            return []
    return list(dict.fromkeys(found))


def _wrap(editor: SdkEditor, place: Location, name: str) -> list[str]:
    node = editor.functions(place)[-1]
    annotation = parameters(node)[name][0].annotation
    where = f"`{name}` of {place.qualified_name}"
    _check_untested(node, name, where)
    if annotation is None:
        if not _iterates(node, name) or _is_text(node, name):
            raise RefusedChangeError(f"{where} has no annotation, and nothing shows that it is a list")
        wrapper, types = "[{}]", ["str"]
    else:
        found = collection(annotation)
        if found is None:
            raise RefusedChangeError(f"{where} is not annotated as a list of one kind of item")
        wrapper, types = found[0], run_time_types(editor, place.file, found[1])
        if not types:
            raise RefusedChangeError(f"one item of {where} cannot be told from a list of them at run time")
        if "str" in types and re.search(r"Iterable|Sequence|Collection", ast.unparse(annotation)):
            raise RefusedChangeError(f"{where} takes a string today, as its characters")
        if any(last_name(m).lower() not in _WRAPPERS and ast.unparse(m) != "None" for m in alternatives(annotation)):
            raise RefusedChangeError(f"{where} already takes something other than a list")
    test = types[0] if len(types) == 1 else f"({', '.join(types)})"
    return [f"if isinstance({name}, {test}):", f"{editor[place.file].unit}{name} = {wrapper.format(name)}"]


def _repeat(editor: SdkEditor, place: Location, name: str) -> list[str]:
    """The lines that call the function once for each item of a list. Only an action with no result allows that."""
    source, node = editor[place.file], editor.functions(place)[-1]
    annotation = parameters(node)[name][0].annotation
    where = f"`{name}` of {place.qualified_name}"
    _check_untested(node, name, where)
    types = run_time_types(editor, place.file, annotation) if annotation else []
    if not types or "dict" in types:
        raise RefusedChangeError(f"{where} is not annotated as one plain item, so a list may have a meaning today")
    has_result = any(isinstance(n, ast.Return) and n.value for n in flatten(node.body))
    has_result |= any(isinstance(n, ast.Yield | ast.YieldFrom) for n in ast.walk(node))
    if has_result or (node.returns and ast.unparse(node.returns) != "None"):
        raise RefusedChangeError(
            f"{place.qualified_name} has a result, and a list of them or one merged are both likely"
        )
    stored = [n.value for n in ast.walk(node) if isinstance(n, ast.Assign) and isinstance(n.targets[0], ast.Attribute)]
    if re.match(r"__|set(_|$)", place.name) or any(name in _names(value) for value in stored):
        raise RefusedChangeError(f"{where} is a setting, so only the last item of a list would count")
    required = [p for p in own_parameters(place, node) if parameters(node)[p][1] is None or p in missing_checks(node)]
    if set(required) - {name}:
        raise RefusedChangeError(f"a list for {where} might share the other required arguments, or pair up with them")
    is_method = len(own_parameters(place, node)) < len(parameters(node))
    if decorators(node) - {"classmethod", "staticmethod"} or {"list", place.name} & (
        _locals(node) | _hidden(editor, place)
    ):
        raise RefusedChangeError(f"{place.qualified_name} cannot safely call itself for each item")
    item = next(option for option in ("item", "each", f"one_{name}") if option not in _names(node) | _locals(node))
    positional = [arg.arg for arg in node.args.posonlyargs + node.args.args][is_method:]
    given = [item if other == name else other for other in positional]
    given += [f"*{node.args.vararg.arg}"] if node.args.vararg else []
    keywords = [arg.arg for arg in node.args.kwonlyargs if arg.arg not in aliases(node)]
    given += [f"{other}={item if other == name else other}" for other in keywords]
    given += [f"**{node.args.kwarg.arg}"] if node.args.kwarg else []
    callee = f"{next(iter(parameters(node)))}.{place.name}" if is_method else place.qualified_name
    callee = f"await {callee}" if isinstance(node, ast.AsyncFunctionDef) else callee
    call = [f"{callee}({', '.join(given)})"]
    if len(body_indent(editor, place) + source.unit * 2 + call[0]) > source.width:
        call = [f"{callee}(", *source.indented(f"{argument}," for argument in given), ")"]
    return [
        f"if isinstance({name}, list):",
        *source.indented([f"for {item} in {name}:", *source.indented(call), "return"]),
    ]


def _widen(editor: SdkEditor, place: Location, name: str, change: AcceptOneOrMany) -> None:
    known = aliases(editor.functions(editor.with_stub(place)[0])[-1])
    for index in range(len(editor.functions(place))):
        for spelling in [name, *(alias for alias, original in known.items() if original == name)]:
            source, own = editor[place.file], parameters(editor.functions(place)[index])
            annotation = own[spelling][0].annotation if spelling in own else None
            if annotation is None:
                continue
            if change.takes == "one":
                plain = [m for m in alternatives(annotation) if ast.unparse(m) != "None"]
                word = "List" if "List" in editor.names(Location(place.file, "")) else "list"
                text = source.unparse(unquoted(annotation)) if len(plain) > 1 else source.unparse(plain[0])
                extra = f"{word}[{text}]"
            elif found := collection(annotation):
                extra = source.unparse(found[1])
                is_forward = any(
                    isinstance(part, ast.Constant) and part.value == extra for part in ast.walk(annotation)
                )
                extra = source.string(extra) if is_forward else extra
            else:
                raise RefusedChangeError(f"`{name}` is not annotated as a list everywhere in {place.file}")
            hint = widened(editor, place, annotation, extra, first=change.takes == "many")
            set_parameter(editor, place, index, spelling, annotation=hint)


def _check_untested(node: Function, name: str, where: str) -> None:
    calls = (part for part in ast.walk(node) if isinstance(part, ast.Call) and part.args)
    if any(last_name(call) in ("isinstance", "type") and ast.unparse(call.args[0]) == name for call in calls):
        raise RefusedChangeError(f"{where} is already told apart by its type")


def _iterates(node: Function, name: str) -> bool:
    parts = list(ast.walk(node))
    iterated = [part.iter for part in parts if isinstance(part, ast.For | ast.comprehension)]
    iterated += [p.args[0] for p in parts if isinstance(p, ast.Call) and p.args and last_name(p) in _ITERATING]
    return name in map(ast.unparse, iterated)


def _is_text(node: Function, name: str) -> bool:
    """Whether the parameter is used as a string, whose characters the function may mean to iterate over."""
    default = parameters(node)[name][1]
    used = {n.attr for n in ast.walk(node) if isinstance(n, ast.Attribute) and ast.unparse(n.value) == name}
    return bool(used - set(dir(list))) or (isinstance(default, ast.Constant) and isinstance(default.value, str))


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _locals(node: Function) -> set[str]:
    return {*parameters(node), *bindings(node.body)}


def _hidden(editor: SdkEditor, place: Location) -> set[str]:
    return {"list"} & {*editor.names(Location(place.file, "")), *editor.names(place.owner)}
