"""Finds the changes that a program made by editing an SDK's files itself."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress

from skilltune.sdk import Sdk
from skilltune.sdk.transforms import changes
from skilltune.sdk.transforms.changes import ApiChange, RefusedChangeError
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.forwarding import ALIAS_DECORATORS, aliases, decorated_aliases, forwarding_statements
from skilltune.sdk.transforms.source import (
    Definition,
    Function,
    bindings,
    last_name,
    parameters,
    second_name,
    statements,
)


def infer_changes(sdk: Sdk, edited: Mapping[str, bytes]) -> list[ApiChange]:
    """The changes that turn the SDK into the `edited` files.

    Docstrings, comments and formatting are ignored. Any other difference is refused.
    """
    before, after = SdkEditor(sdk), SdkEditor(sdk.model_copy(update={"sources": {**sdk.sources, **edited}}))
    found: list[ApiChange] = []
    for file in sorted(edited):
        if file not in before.modules:
            raise RefusedChangeError(f"{file} is not a module of the SDK")
        if edited[file] != sdk.sources[file]:
            if before[file].hidden != after[file].hidden:
                raise RefusedChangeError(f"{file}: an edit within syntax that is newer than skilltune's own Python")
            found += _scope(before, after, Location(file, ""), before[file].tree, after[file].tree)
    # Renames go last, since the other changes name their symbols the old way.
    return sorted(dict.fromkeys(found), key=lambda change: isinstance(change, changes.Rename))


def _scope(
    before: SdkEditor, after: SdkEditor, scope: Location, old: ast.Module | ast.ClassDef, new: ast.Module | ast.ClassDef
) -> Iterator[ApiChange]:
    was, now = bindings(old.body), bindings(new.body)
    rest = [node for node in statements(new) if not _is_plumbing(node)]
    renamed: dict[str, str] = {}
    for node in (node for node in statements(old) if not _is_plumbing(node)):
        while rest and (pair := _forwarding(rest[0])) and _shape(rest[0]) != _shape(node):
            if isinstance(node, Definition) and _forwarding(node) and node.name == pair[0]:
                break
            yield from _second(before, scope, rest.pop(0), was, renamed)
        other = rest.pop(0) if rest else None
        if other and _shape(node) == _shape(other):
            continue
        if not isinstance(node, Definition) or not isinstance(other, Definition) or _header(node) != _header(other):
            raise _refusal(scope, other or node)
        if node.name != other.name:
            if other.name in was:
                raise _refusal(scope, node)
            renamed[node.name] = other.name
            yield changes.Rename(symbol=_symbol(before, scope.child(node.name), node), name=other.name)
        if isinstance(node, ast.ClassDef) and isinstance(other, ast.ClassDef):
            yield from _scope(before, after, scope.child(node.name), node, other)
        elif isinstance(node, Function) and isinstance(other, Function):
            yield from _function(before, scope.child(node.name), node, other)
    for node in rest:
        yield from _second(before, scope, node, was, renamed)
    for name, node in now.items():
        if name not in was and isinstance(node, ast.Import | ast.ImportFrom):
            place = after.look_up(scope, name)
            if place is None and getattr(node, "module", "") not in ("typing", "__future__", "collections.abc"):
                raise _refusal(scope, node)
            if place and place.name == name and before.definitions(place):
                yield changes.Export(symbol=_symbol(before, place, node), module=before.modules[scope.file])


def _second(
    before: SdkEditor, scope: Location, node: ast.stmt, was: Mapping[str, ast.stmt], renamed: dict[str, str]
) -> Iterator[ApiChange]:
    pair = _forwarding(node)
    if pair and renamed.get(pair[0]) == pair[1]:
        return
    if not pair or pair[0] in was:
        raise _refusal(scope, node)
    original = next((old for old, new in renamed.items() if new == pair[1]), pair[1])
    yield changes.AliasName(symbol=_symbol(before, scope.child(original), node), name=pair[0])


def _function(before: SdkEditor, place: Location, old: Function, new: Function) -> Iterator[ApiChange]:
    was, now = parameters(old), parameters(new)
    added = {alias: original for alias, original in aliases(new).items() if alias not in aliases(old)}
    kept = [name for name in now if name not in added]
    if len(kept) != len(was) or any(a != b and b in was for a, b in zip(was, kept, strict=True)):
        raise _refusal(place, new)
    names = dict(zip(kept, was, strict=True))
    bodies = [[ast.parse(ast.unparse(s)) for s in statements(f)[len(forwarding_statements(f)) :]] for f in (old, new)]
    for part in (part for body in bodies[1] for part in ast.walk(body) if isinstance(part, ast.Name)):
        part.id = names.get(part.id, part.id)
    if [*map(_shape, bodies[0])] != [*map(_shape, bodies[1])]:
        raise _refusal(place, new)
    decorated = sorted(decorated_aliases(new).items() - decorated_aliases(old).items())
    if decorated_aliases(old).items() - decorated_aliases(new).items():
        raise _refusal(place, new)
    if _text(old.args) == _text(new.args) and _text(old.returns) == _text(new.returns) and not decorated:
        return
    symbol = _symbol(before, place.owner if place.name == "__init__" else place, new)
    pairs = [("return", old.returns, new.returns)]
    for name, previous in names.items():
        pairs.append((previous, was[previous][0].annotation, now[name][0].annotation))
        default, earlier = _text(now[name][1]), _text(was[previous][1])
        if default != earlier and earlier:
            raise _refusal(place, new)
        if default != earlier and not default.startswith("_UNSET"):
            yield changes.GiveDefault(symbol=symbol, parameter=previous, value=default)
        if name != previous:
            yield changes.RenameKeyword(symbol=symbol, parameter=previous, name=name)
    for name, earlier_hint, hint in pairs:
        if _text(hint) != _text(earlier_hint):
            if earlier_hint:
                raise _refusal(place, new)
            yield changes.Annotate(symbol=symbol, parameter=name, annotation=_text(hint))
    for alias, original in [*added.items(), *decorated]:
        if alias not in was:
            yield changes.AliasKeyword(symbol=symbol, parameter=names.get(original, original), name=alias)


def _forwarding(node: ast.stmt) -> tuple[str, str] | None:
    """The new and old name in `add = insert`, or of a function that only hands its own parameters to another."""
    match statements(node) if isinstance(node, Function) else None:
        case [ast.Return(value=ast.Call() as call) | ast.Return(value=ast.Await(value=ast.Call() as call))]:
            assert isinstance(node, Function)
            own = [
                arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg) and arg.arg not in ("self", "cls")
            ]
            given = [ast.unparse(value).lstrip("*") for value in [*call.args, *(k.value for k in call.keywords)]]
            is_near = ast.unparse(call.func).rpartition(".")[0] in ("", "self", "cls")
            return (node.name, last_name(call)) if is_near and sorted(own) == sorted(given) else None
    return second_name(node)


def _is_plumbing(node: ast.stmt) -> bool:
    is_ours = isinstance(node, ast.Assign | ast.AnnAssign) and ast.unparse(node).startswith(("__all__", "_UNSET"))
    return is_ours or isinstance(node, ast.Import | ast.ImportFrom)


def _header(node: Definition) -> list[object]:
    stars = [_text(node.args.vararg), _text(node.args.kwarg), len(node.args.args)] if isinstance(node, Function) else []
    others = [decorator for decorator in node.decorator_list if last_name(decorator) not in ALIAS_DECORATORS]
    return [type(node), *stars, *map(_text, others + getattr(node, "bases", []))]


def _shape(node: ast.AST) -> str:
    """A node's syntax tree as text, without docstrings."""
    with suppress(SyntaxError):
        node = ast.parse(ast.unparse(node))
        for part in ast.walk(node):
            if isinstance(part, Definition):
                part.body = statements(part)
    return ast.dump(node)


def _text(node: ast.AST | None) -> str:
    return ast.unparse(node) if node else ""


def _symbol(editor: SdkEditor, place: Location, node: ast.stmt) -> str:
    files = editor.files(editor.modules[place.file])
    for symbol in editor.sdk.symbols.values():
        if symbol.file in files and symbol.qualified_name == place.qualified_name:
            return symbol.name
    raise _refusal(place, node)


def _refusal(place: Location, node: ast.stmt) -> RefusedChangeError:
    line = ast.unparse(node).partition("\n")[0][:80]
    return RefusedChangeError(f"{place.file}, line {node.lineno}: the edit at `{line}` is not a known signature change")
