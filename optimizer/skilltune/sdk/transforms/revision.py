"""Makes one change to an SDK, and brings what is known about it up to date."""

import ast
import copy
import warnings
from pathlib import Path
from textwrap import indent
from typing import assert_never

import griffe

from skilltune.sdk import Sdk, Symbol
from skilltune.sdk.reading import without_collection
from skilltune.sdk.signatures import describe
from skilltune.sdk.transforms import changes
from skilltune.sdk.transforms.annotations import annotate
from skilltune.sdk.transforms.defaults import give_default
from skilltune.sdk.transforms.draft import Draft, Place
from skilltune.sdk.transforms.exports import export
from skilltune.sdk.transforms.keywords import add_spelling
from skilltune.sdk.transforms.names import add_name
from skilltune.sdk.transforms.one_or_many import accept_either
from skilltune.sdk.transforms.pointers import point_to
from skilltune.sdk.transforms.registry import with_new_names


@without_collection()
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
    symbols = [_refreshed(draft, symbol, edited) for symbol in sdk.symbols.values()]
    revised = sdk.model_copy(update={"sources": draft.sources, "symbols": {symbol.name: symbol for symbol in symbols}})
    return with_new_names(revised, draft, change)


def _check_compiles(draft: Draft, file: str) -> None:
    """Some faults, such as a repeated parameter, get past the parser."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(draft[file].tree, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise changes.RefusedChangeError(f"{file} would not compile: {error.msg}") from None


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
    header = copy.copy(draft.functions(edited[place])[-1])
    header.body, header.decorator_list = [ast.Pass()], []
    holder = griffe.visit("module", Path("module.py"), "class Holder:\n" + indent(ast.unparse(header), " "))
    function = holder[f"Holder.{header.name}"]
    signature, parameters = describe(function, None) if edited[place] == place else describe(holder, function)
    text = (docstring or symbol.docstring).rstrip()
    return symbol.model_copy(update={"signature": signature, "parameters": parameters, "docstring": text})
