"""Gives a function, method or class a second name, or a new one."""

import ast

import libcst as cst
import libcst.matchers as m

from skilltune.sdk.transforms.changes import AliasName, RefusedChangeError, Rename
from skilltune.sdk.transforms.draft import Draft, Place
from skilltune.sdk.transforms.family import family
from skilltune.sdk.transforms.hazards import check_decorators, check_free, check_identifier, check_runs_its_body
from skilltune.sdk.transforms.imports import add_to_all, add_to_import
from skilltune.sdk.transforms.signatures import refit
from skilltune.sdk.transforms.source import Definition, decorators, flatten, last_line, last_name, second_name


def add_name(draft: Draft, change: AliasName | Rename) -> None:
    symbol, target = draft.locate(change.symbol)
    check_identifier(change.name)
    if symbol.rpartition(".")[2] != target.name:
        raise RefusedChangeError(f"{symbol} is itself another name for {target.qualified_name}")
    names = {relative.place: relative.spell(change.name) for relative in family(draft, target)}
    for place, name in names.items():
        _check(draft, place, name, change)
    public = {Place(known.file, known.qualified_name): known.name for known in draft.sdk.symbols.values()}
    routes = [
        (file, place.name, name)
        for place, name in names.items()
        if not place.owner.qualified_name and place in public
        for file in _route(draft, public[place].rpartition(".")[0], place)
    ]
    for file, _, name in routes:
        check_free(draft, Place(file, ""), name)
    for place, name in names.items():
        (_rename if isinstance(change, Rename) else _alias)(draft, place, name)
        if not place.owner.qualified_name:
            add_to_all(draft, place.file, name, beside=place.name)
    for file, old, name in dict.fromkeys(routes):
        imports = [node for node in flatten(draft[file].tree.body) if isinstance(node, ast.ImportFrom)]
        for node in [node for node in imports if old in [alias.name for alias in node.names]][:1]:
            add_to_import(draft, file, node, name, is_export=True)
        add_to_all(draft, file, name, beside=old)


def _check(draft: Draft, place: Place, name: str, change: AliasName | Rename) -> None:
    nodes = draft.definitions(place)
    if place.name.startswith("__") or not nodes or draft.names(place.owner)[place.name] is not nodes[-1]:
        raise RefusedChangeError(f"{place.qualified_name} is special or is assigned to, so a second name could differ")
    if any(node not in draft[place.file].scope(place.owner.qualified_name) for node in nodes):
        raise RefusedChangeError(f"{place.qualified_name} is defined under a condition")
    if "cached_property" in decorators(nodes[-1]):
        raise RefusedChangeError(f"{place.qualified_name} is a cached property, which can have one name only")
    owner = draft.class_at(place.owner)
    if owner and {"Protocol", "NamedTuple", "TypedDict"} & set(map(last_name, owner.bases)):
        raise RefusedChangeError(f"a second name in {owner.name} would be one more field or requirement")
    check_free(draft, place.owner, name)
    check_runs_its_body(draft, place)
    if isinstance(change, Rename):
        check_decorators(draft, place, place.name)
        if any(place.name in draft.names(base) for base in draft.ancestors(place.owner)) and (
            draft.locate(change.symbol)[1] == place
        ):
            raise RefusedChangeError(f"{place.qualified_name} overrides a method; rename that one")


def _alias(draft: Draft, place: Place, name: str) -> None:
    body = draft[place.file].scope(place.owner.qualified_name)
    index = body.index(draft.definitions(place)[-1])
    while index + 1 < len(body) and second_name(body[index + 1]):
        index += 1
    _assign(draft, place, body[index], f"{name} = {place.name}")
    draft.added[place] = name


def _rename(draft: Draft, place: Place, name: str) -> None:
    """The SDK's own calls keep the old name, so they still reach other people's overrides and patches of it."""
    definition = m.FunctionDef(name=m.Name(place.name)) | m.ClassDef(name=m.Name(place.name))

    def renamed(module: cst.Module) -> cst.Module:
        node = m.findall(module, definition)[0]
        return cst.ensure_type(module.deep_replace(node, node.with_changes(name=cst.Name(name))), cst.Module)

    for node in reversed(draft.definitions(place)):
        draft[place.file] = draft[place.file].rewrite(node, renamed)
    new = place.owner.child(name)
    _assign(draft, place, draft.definitions(new)[-1], f"{place.name} = {name}")
    draft.renamed[place] = name
    refit(draft, new)


def _assign(draft: Draft, place: Place, after: ast.stmt, line: str) -> None:
    source = draft[place.file]
    gap = 0 if not isinstance(after, Definition) else 1 if place.owner.qualified_name or place.is_stub else 2
    end = last_line(after)
    while end < len(source.lines) and source.lines[end].startswith(source.indent(after) + source.unit + "#"):
        end += 1
    draft[place.file] = source.insert(end, [*[""] * gap, line], source.indent(after))


def _route(draft: Draft, module: str, place: Place) -> list[str]:
    """The files that pass a name on, from the module where users find it to the one that defines it."""
    files: list[str] = []
    while module != draft.modules[place.file]:
        here = draft.files(module)
        origins = [other for file in here[:1] if file not in files for other, _ in draft.origins(file, place.name)]
        onward = [other for other in origins if draft.find(f"{other}.{place.name}") in draft.with_stub(place)]
        if not onward:
            raise RefusedChangeError(f"{module} does not get `{place.name}` by a plain import")
        files, module = files + here, onward[0]
    return files
