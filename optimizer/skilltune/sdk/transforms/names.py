"""Gives a function, method or class a second name, or a new one."""

import ast

import libcst as cst

from skilltune.sdk.transforms.changes import AliasName, RefusedChangeError, Rename
from skilltune.sdk.transforms.counterparts import counterparts
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.imports import add_to_all, add_to_import
from skilltune.sdk.transforms.parameters import refit
from skilltune.sdk.transforms.safety import check_decorators, check_free, check_identifier, check_runs_its_body
from skilltune.sdk.transforms.source import Definition, decorators, flatten, last_line, last_name, second_name


def add_name(editor: SdkEditor, change: AliasName | Rename) -> None:
    symbol, target = editor.locate(change.symbol)
    check_identifier(change.name)
    if symbol.rpartition(".")[2] != target.name:
        raise RefusedChangeError(f"{symbol} is itself another name for {target.qualified_name}")
    names = {counterpart.place: counterpart.spell(change.name) for counterpart in counterparts(editor, target)}
    for place, name in names.items():
        _check(editor, place, name, change)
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
        (_rename if isinstance(change, Rename) else _alias)(editor, place, name)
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
    check_runs_its_body(editor, place)
    if isinstance(change, Rename):
        check_decorators(editor, place, place.name)
        if any(place.name in editor.names(base) for base in editor.ancestors(place.owner)) and (
            editor.locate(change.symbol)[1] == place
        ):
            raise RefusedChangeError(f"{place.qualified_name} overrides a method; rename that one")


def _alias(editor: SdkEditor, place: Location, name: str) -> None:
    body = editor[place.file].scope(place.owner.qualified_name)
    index = body.index(editor.definitions(place)[-1])
    while index + 1 < len(body) and second_name(body[index + 1]):
        index += 1
    _assign(editor, place, body[index], f"{name} = {place.name}")
    editor.added[place] = name


def _rename(editor: SdkEditor, place: Location, name: str) -> None:
    """Renames a definition. The SDK's own calls keep the old name, and so still reach others' overrides and patches."""
    for node in reversed(editor.definitions(place)):
        editor[place.file] = editor[place.file].rewrite(node, lambda own: own.with_changes(name=cst.Name(name)))
    new = place.owner.child(name)
    _assign(editor, place, editor.definitions(new)[-1], f"{place.name} = {name}")
    editor.renamed[place] = name
    refit(editor, new)


def _assign(editor: SdkEditor, place: Location, after: ast.stmt, line: str) -> None:
    source = editor[place.file]
    gap = 0 if not isinstance(after, Definition) else 1 if place.owner.qualified_name or place.is_stub else 2
    end = last_line(after)
    while end < len(source.lines) and source.lines[end].startswith(source.indent(after) + source.unit + "#"):
        end += 1
    editor[place.file] = source.insert(end, [*[""] * gap, line], source.indent(after))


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
