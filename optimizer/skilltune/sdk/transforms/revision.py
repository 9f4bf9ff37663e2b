"""Makes one change to an SDK, and brings what is known about it up to date."""

import ast
import copy
import warnings
from pathlib import Path
from typing import assert_never

import griffe

from skilltune.sdk import Sdk, Symbol
from skilltune.sdk.transforms import changes
from skilltune.sdk.transforms.annotations import annotate
from skilltune.sdk.transforms.defaults import give_default
from skilltune.sdk.transforms.draft import Draft, Place
from skilltune.sdk.transforms.exports import export
from skilltune.sdk.transforms.keywords import add_spelling
from skilltune.sdk.transforms.names import add_name
from skilltune.sdk.transforms.one_or_many import accept_either
from skilltune.sdk.transforms.pointers import point_to
from skilltune.sdk.transforms.source import Function, bindings, parse


def revise(sdk: Sdk, change: changes.ApiChange) -> Sdk:
    """Raises RefusedChangeError. It is for the caller to spare generated and protected files."""
    draft = Draft(sdk)
    match change:
        case changes.AliasName() | changes.Rename():
            add_name(draft, change)
        case changes.AliasKeyword() | changes.RenameKeyword():
            add_spelling(draft, change)
        case changes.Export():
            export(draft, change)
        case changes.AcceptOneOrMany():
            accept_either(draft, change)
        case changes.GiveDefault():
            give_default(draft, change)
        case changes.Annotate():
            annotate(draft, change)
        case changes.PointTo():
            point_to(draft, change)
        case _:
            assert_never(change)
    changed = [file for file, data in draft.sources.items() if data != sdk.sources[file]]
    for file in changed:
        _check_compiles(draft, file)
    edited = _edited(draft)
    symbols = (_renamed(draft, _refreshed(draft, symbol, edited)) for symbol in sdk.symbols.values())
    update = {"sources": draft.sources, "symbols": {s.name: s for s in symbols}, "members": _members(draft, changed)}
    return sdk.model_copy(update=update)


def _check_compiles(draft: Draft, file: str) -> None:
    """Some faults, such as a repeated parameter, get past the parser."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(draft[file].tree, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise changes.RefusedChangeError(f"{file} would not compile: {error.msg}") from None


def _members(draft: Draft, changed: list[str]) -> dict[str, frozenset[str]]:
    members = dict(draft.sdk.members)
    for file in changed:
        before = parse(draft.sdk.sources[file]).tree.body
        # Our `__getattr__` adds no names, and whoever sees one in `members` stops checking that module.
        added = set(bindings(draft[file].tree.body)) - set(bindings(before)) - {"__getattr__"}
        members[draft.modules[file]] = members.get(draft.modules[file], frozenset()) | added
        for other in draft.modules if added else ():
            if b"import *" in draft.sources[other]:
                found = {name for name in added if name[0] != "_" and draft.look_up(Place(other, ""), name)}
                members[draft.modules[other]] = members.get(draft.modules[other], frozenset()) | found
    return members


def _edited(draft: Draft) -> dict[Place, Place]:
    """Each function or class whose signature changed, with the function that it has it from."""
    found = {place: place for place in draft.edited}
    for place in draft.edited:
        if place.name == "__init__":
            heirs = [place.owner, *draft.descendants(place.owner)]
            found |= {heir: place for heir in heirs if draft.look_up(heir, "__init__") == place}
    return found


def _refreshed(draft: Draft, symbol: Symbol, edited: dict[Place, Place]) -> Symbol:
    place = Place(symbol.file, symbol.qualified_name)
    if place not in edited:
        return symbol
    docstring = ast.get_docstring(draft.definitions(place)[-1])
    signature = _signature(draft.functions(edited[place])[-1], has_result=edited[place] == place)
    return symbol.model_copy(update={"signature": signature, "docstring": (docstring or symbol.docstring).rstrip()})


def _signature(node: Function, *, has_result: bool) -> str:
    header = copy.copy(node)
    header.body, header.decorator_list = [ast.Pass()], []
    function = griffe.visit("module", Path("module.py"), ast.unparse(header)).functions[node.name]
    own = [p for index, p in enumerate(function.parameters) if index or p.name not in ("self", "cls")]
    returns = function.returns if has_result else None
    text = griffe.Function("", parameters=griffe.Parameters(*own), returns=returns).signature()
    return f"{text}  # async" if isinstance(node, ast.AsyncFunctionDef) else text


def _renamed(draft: Draft, symbol: Symbol) -> Symbol:
    """A class takes its methods with it."""
    for place, name in draft.renamed.items():
        if place.file == symbol.file and f"{symbol.qualified_name}.".startswith(f"{place.qualified_name}."):
            rest = symbol.qualified_name.removeprefix(place.qualified_name)
            update = {
                "name": symbol.name.removesuffix(place.name + rest) + name + rest,
                "qualified_name": place.owner.child(name).qualified_name + rest,
            }
            return symbol.model_copy(update=update)
    return symbol
