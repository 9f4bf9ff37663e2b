"""Gives a function, method or class a second name, or a new one."""

import ast
import re

import libcst as cst

from skilltune.sdk.transforms.changes import AliasName, RefusedChangeError, Rename
from skilltune.sdk.transforms.counterparts import counterparts
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.imports import add_to_all, add_to_import, from_standard
from skilltune.sdk.transforms.parameters import is_overridable, refit
from skilltune.sdk.transforms.safety import check_decorators, check_free, check_identifier, check_runs_its_body
from skilltune.sdk.transforms.source import (
    Definition,
    decorators,
    flatten,
    is_coroutine,
    is_typed,
    last_line,
    last_name,
    parameters,
    second_name,
)

_OWN_NAME = re.compile(r"(?:type\(self\)|__class__|\bcls)\.__(?:qual)?name__")


def add_name(editor: SdkEditor, change: AliasName | Rename) -> None:
    symbol, target = editor.locate(change.symbol)
    check_identifier(change.name)
    if symbol.rpartition(".")[2] != target.name:
        raise RefusedChangeError(f"{symbol} is itself another name for {target.qualified_name}")
    forwards = is_overridable(editor, target) and not editor.sdk.has_old_forms
    if forwards and isinstance(change, Rename):
        raise RefusedChangeError(f"{symbol} cannot be renamed, only given an alias: overrides of it would be skipped")
    # An override needs no second name where the inherited one calls it.
    others = [other for other in counterparts(editor, target) if not (forwards and other.is_override)]
    names = {other.place: other.spell(change.name) for other in others}
    for place, name in names.items():
        _check(editor, place, name, change)
        if not forwards:
            check_runs_its_body(editor, place)
    public = {Location(known.file, known.qualified_name): known.name for known in editor.sdk.symbols.values()}
    routes = [
        (file, place.name, name)
        for place, name in names.items()
        if not place.owner.qualified_name and place in public
        for file in _route(editor, public[place].rpartition(".")[0], place)
    ]
    for file, _, name in routes:
        check_free(editor, Location(file, ""), name)
    for place, name in names.items():
        second = _forward if forwards and not place.is_stub else _alias
        (_rename if isinstance(change, Rename) else second)(editor, place, name)
        if not place.owner.qualified_name:
            add_to_all(editor, place.file, name, beside=place.name)
    for file, old, name in dict.fromkeys(routes):
        imports = [node for node in flatten(editor[file].tree.body) if isinstance(node, ast.ImportFrom)]
        for node in [node for node in imports if old in [alias.name for alias in node.names]][:1]:
            add_to_import(editor, file, node, name, is_export=True)
        add_to_all(editor, file, name, beside=old)


def _check(editor: SdkEditor, place: Location, name: str, change: AliasName | Rename) -> None:
    nodes = editor.definitions(place)
    if place.name.startswith("__") or not nodes or editor.names(place.owner)[place.name] is not nodes[-1]:
        raise RefusedChangeError(f"{place.qualified_name} is special or is assigned to, so a second name could differ")
    if any(node not in editor[place.file].scope(place.owner.qualified_name) for node in nodes):
        raise RefusedChangeError(f"{place.qualified_name} is defined under a condition")
    if "cached_property" in decorators(nodes[-1]):
        raise RefusedChangeError(f"{place.qualified_name} is a cached property, which can have one name only")
    owner = editor.class_at(place.owner)
    if owner and {"Protocol", "NamedTuple", "TypedDict"} & set(map(last_name, owner.bases)):
        raise RefusedChangeError(f"a second name in {owner.name} would be one more field or requirement")
    check_free(editor, place.owner, name)
    if isinstance(change, Rename):
        check_decorators(editor, place, place.name)
        lineage = filter(None, map(editor.class_at, [place, *editor.ancestors(place)]))
        if not editor.sdk.has_old_forms and any(_OWN_NAME.search(ast.unparse(node)) for node in lineage):
            raise RefusedChangeError(f"{place.name} cannot be renamed, only given an alias: it shows its own name")
        if any(place.name in editor.names(base) for base in editor.ancestors(place.owner)) and (
            editor.locate(change.symbol)[1] == place
        ):
            raise RefusedChangeError(f"{place.qualified_name} overrides a method; rename that one")


def _alias(editor: SdkEditor, place: Location, name: str) -> None:
    body = editor[place.file].scope(place.owner.qualified_name)
    index = body.index(editor.definitions(place)[-1])
    while index + 1 < len(body) and second_name(body[index + 1]):
        index += 1
    _add_after(editor, place, body[index], [f"{name} = {place.name}"])
    editor.added[place] = name


def _forward(editor: SdkEditor, place: Location, name: str) -> None:
    """Adds a method that calls the old name. It hands on only what it is given, since an override has its own defaults.

    Type checkers are shown the method itself, with its overloads and any later change to it.
    """
    nodes = editor.functions(place)
    if not nodes:
        raise RefusedChangeError(f"{place.qualified_name} is a class, which an heir may replace under one name")
    is_property = "property" in decorators(nodes[0])
    if is_property and len(nodes) > 1:
        raise RefusedChangeError(f"{place.qualified_name} can be assigned to, and a second name could not")
    is_checked = not is_property and is_typed(editor[place.file].tree)
    guard = f"if {from_standard(editor, place.file, 'TYPE_CHECKING')}:" if is_checked else ""
    source, node = editor[place.file], editor.functions(place)[-1]
    if is_property:
        result = f" -> {source.code(node.returns)}" if node.returns else ""
        head, value = ["@property", f"def {name}(self){result}:"], f"self.{place.name}"
    else:
        is_on_class = bool(decorators(node) & {"classmethod", "staticmethod"})
        own = "cls" if is_on_class or "cls" in list(parameters(node))[:1] else "self"
        awaits = is_coroutine(node)
        head = [*["@classmethod"] * is_on_class, f"{'async ' * awaits}def {name}({own}, /, *args, **kwargs):"]
        value = f"{'await ' * awaits}{own}.{place.name}(*args, **kwargs)"
    old = f":{'attr' if is_property else 'meth'}:`{place.name}`" if ":param " in source.text else f"`{place.name}`"
    lines = [*head, *source.indented([f'"""Another name for {old}."""', f"return {value}"])]
    if guard:
        lines = [guard, *source.indented([f"{name} = {place.name}"]), "else:", "", *source.indented(lines)]
    _add_after(editor, place, node, lines)
    editor.added[place] = name


def _rename(editor: SdkEditor, place: Location, name: str) -> None:
    """Renames a definition. The SDK's own calls keep the old name, and so still reach others' overrides and patches."""
    for node in reversed(editor.definitions(place)):
        editor[place.file] = editor[place.file].rewrite(node, lambda own: own.with_changes(name=cst.Name(name)))
    new = place.owner.child(name)
    _add_after(editor, place, editor.definitions(new)[-1], [f"{place.name} = {name}"])
    editor.renamed[place] = name
    refit(editor, new)


def _add_after(editor: SdkEditor, place: Location, after: ast.stmt, lines: list[str]) -> None:
    source = editor[place.file]
    gap = 0 if not isinstance(after, Definition) else 1 if place.owner.qualified_name or place.is_stub else 2
    end = last_line(after)
    while end < len(source.lines) and source.lines[end].startswith(source.indent(after) + source.unit + "#"):
        end += 1
    editor[place.file] = source.insert(end, [*[""] * gap, *lines], source.indent(after))


def _route(editor: SdkEditor, module: str, place: Location) -> list[str]:
    """The files that pass a name on, from the module where users find it to the one that defines it."""
    files: list[str] = []
    while module != editor.modules[place.file]:
        here = editor.files(module)
        origins = [other for file in here[:1] if file not in files for other, _ in editor.origins(file, place.name)]
        onward = [other for other in origins if editor.find(f"{other}.{place.name}") in editor.with_stub(place)]
        if not onward:
            raise RefusedChangeError(f"{module} does not get `{place.name}` by a plain import")
        files, module = files + here, onward[0]
    return files
