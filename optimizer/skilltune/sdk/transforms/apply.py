"""Makes one change to an SDK, and brings what is known about it up to date."""

import ast
import copy
import warnings
from pathlib import Path
from textwrap import indent
from typing import assert_never

import griffe

from skilltune.sdk import Sdk, Symbol
from skilltune.sdk.reading import gc_paused
from skilltune.sdk.signatures import signature_of
from skilltune.sdk.transforms import changes
from skilltune.sdk.transforms.annotations import annotate
from skilltune.sdk.transforms.defaults import give_default
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.exports import export
from skilltune.sdk.transforms.keywords import add_keyword_name
from skilltune.sdk.transforms.names import add_name
from skilltune.sdk.transforms.one_or_many import accept_either
from skilltune.sdk.transforms.pointers import point_to
from skilltune.sdk.transforms.source import bindings


@gc_paused()
def apply_api_change(sdk: Sdk, change: changes.ApiChange) -> Sdk:
    """The SDK with one change made, or a `RefusedChangeError`. The caller must spare generated and protected files."""
    editor = SdkEditor(sdk)
    match change:
        case changes.AliasName() | changes.Rename():
            add_name(editor, change)
        case changes.AliasKeyword() | changes.RenameKeyword():
            add_keyword_name(editor, change)
        case changes.Export():
            export(editor, change)
        case changes.AcceptOneOrMany():
            accept_either(editor, change)
        case changes.GiveDefault():
            give_default(editor, change)
        case changes.Annotate():
            annotate(editor, change)
        case changes.PointTo():
            point_to(editor, change)
        case _:
            assert_never(change)
    changed = [file for file, data in editor.sources.items() if data != sdk.sources[file]]
    for file in changed:
        _check_compiles(editor, file)
    edited = _edited(editor)
    symbols = [_refreshed(editor, symbol, edited) for symbol in sdk.symbols.values()]
    revised = sdk.model_copy(update={"sources": editor.sources, "symbols": {symbol.name: symbol for symbol in symbols}})
    return _with_new_names(revised, editor, change)


def _check_compiles(editor: SdkEditor, file: str) -> None:
    """Refuses a file with a fault that gets past the parser, such as a repeated parameter."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(editor[file].tree, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise changes.RefusedChangeError(f"{file} would not compile: {error.msg}") from None


def _edited(editor: SdkEditor) -> dict[Location, Location]:
    """Each function or class whose signature changed, with the function that it has it from."""
    found = {place: place for place in editor.edited}
    for place in editor.edited:
        if place.name == "__init__":
            heirs = [place.owner, *editor.descendants(place.owner)]
            found |= {heir: place for heir in heirs if editor.look_up(heir, "__init__") == place}
    return found


def _refreshed(editor: SdkEditor, symbol: Symbol, edited: dict[Location, Location]) -> Symbol:
    place = Location(symbol.file, symbol.qualified_name)
    if place not in edited:
        return symbol
    docstring = ast.get_docstring(editor.definitions(place)[-1])
    header = copy.copy(editor.functions(edited[place])[-1])
    header.body, header.decorator_list = [ast.Pass()], []
    holder = griffe.visit("module", Path("module.py"), "class Holder:\n" + indent(ast.unparse(header), " "))
    function = holder[f"Holder.{header.name}"]
    signature, parameters = signature_of(function, None) if edited[place] == place else signature_of(holder, function)
    text = (docstring or symbol.docstring).rstrip()
    sure_of = tuple(each for each in symbol.sure_of if each != "keywords")  # a decorator may now take more
    update = {"signature": signature, "parameters": parameters, "docstring": text, "sure_of": sure_of}
    return symbol.model_copy(update=update)


def _with_new_names(sdk: Sdk, editor: SdkEditor, change: changes.ApiChange) -> Sdk:
    """Enters the names that a change added or renamed in the SDK's tables."""
    members, aliases = _module_members(editor), dict(sdk.aliases)
    keys: dict[str, str] = {}
    public = {Location(symbol.file, symbol.qualified_name): symbol.name for symbol in sdk.symbols.values()}
    for place, name in (editor.added | editor.renamed).items():
        if place.owner.qualified_name:
            heirs = map(public.get, [place.owner, *editor.descendants(place.owner)])
            members |= {heir: members[heir] | {name} for heir in heirs if heir is not None and heir in members}
        if old := public.get(place):
            new = f"{old.rpartition('.')[0]}.{name}"
            if place in editor.renamed:
                keys[old], aliases[old] = new, new
            else:
                aliases[new] = old
    if isinstance(change, changes.Export):
        aliases[f"{change.module}.{change.symbol.rpartition('.')[2]}"] = editor.locate(change.symbol)[0]
    if not keys:
        return sdk.model_copy(update={"members": members, "aliases": aliases})
    qualified = {place.qualified_name: place.owner.child(name).qualified_name for place, name in editor.renamed.items()}
    symbols = [_renamed(symbol, keys, qualified) for symbol in sdk.symbols.values()]
    update = {
        "symbols": {symbol.name: symbol for symbol in symbols},
        "members": members | {_rekey(name, keys): names for name, names in members.items()},
        "aliases": {alias: _rekey(name, keys) for alias, name in aliases.items()},
    }
    return sdk.model_copy(update=update)


def _module_members(editor: SdkEditor) -> dict[str, frozenset[str]]:
    members = dict(editor.sdk.members)
    for file in (file for file, data in editor.sources.items() if data != editor.sdk.sources[file]):
        before = editor.original(file).tree.body
        # Our `__getattr__` adds no names, and whoever sees one in `members` stops checking that module.
        added = set(bindings(editor[file].tree.body)) - set(bindings(before)) - {"__getattr__"}
        for other, module in editor.modules.items():
            if module in members and (other == file or b"import *" in editor.sources[other]):
                members[module] |= {
                    name for name in added if other == file or editor.look_up(Location(other, ""), name)
                }
    return members


def _rekey(name: str, keys: dict[str, str]) -> str:
    """A dotted name after the renames in `keys`. A class takes its members with it."""
    return next((new + name[len(old) :] for old, new in keys.items() if f"{name}.".startswith(f"{old}.")), name)


def _renamed(symbol: Symbol, keys: dict[str, str], qualified: dict[str, str]) -> Symbol:
    name = _rekey(symbol.name, keys)
    update = {
        "name": name,
        "qualified_name": _rekey(symbol.qualified_name, qualified if name != symbol.name else {}),
        "returns": symbol.returns and _rekey(symbol.returns, keys),
        "heir_of": tuple(_rekey(base, keys) for base in symbol.heir_of),
        "ancestors": tuple(_rekey(base, qualified) for base in symbol.ancestors),
        "holds": {attribute: _rekey(held, keys) for attribute, held in symbol.holds.items()},
    }
    return symbol.model_copy(update=update)
