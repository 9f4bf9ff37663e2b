"""Enters the names that a change added or renamed in an Sdk's tables."""

from skilltune.sdk import Sdk, Symbol
from skilltune.sdk.transforms.changes import ApiChange, Export
from skilltune.sdk.transforms.draft import Draft, Place
from skilltune.sdk.transforms.source import bindings, parse


def with_new_names(sdk: Sdk, draft: Draft, change: ApiChange) -> Sdk:
    members, aliases = _module_members(draft), dict(sdk.aliases)
    keys: dict[str, str] = {}
    public = {Place(symbol.file, symbol.qualified_name): symbol.name for symbol in sdk.symbols.values()}
    for place, name in (draft.added | draft.renamed).items():
        if place.owner.qualified_name:
            heirs = map(public.get, [place.owner, *draft.descendants(place.owner)])
            members |= {heir: members[heir] | {name} for heir in heirs if heir is not None and heir in members}
        if old := public.get(place):
            new = f"{old.rpartition('.')[0]}.{name}"
            if place in draft.renamed:
                keys[old], aliases[old] = new, new
            else:
                aliases[new] = old
    if isinstance(change, Export):
        aliases[f"{change.module}.{change.symbol.rpartition('.')[2]}"] = draft.locate(change.symbol)[0]
    if not keys:
        return sdk.model_copy(update={"members": members, "aliases": aliases})
    qualified = {place.qualified_name: place.owner.child(name).qualified_name for place, name in draft.renamed.items()}
    symbols = [_renamed(symbol, keys, qualified) for symbol in sdk.symbols.values()]
    update = {
        "symbols": {symbol.name: symbol for symbol in symbols},
        "members": members | {_rekey(name, keys): names for name, names in members.items()},
        "aliases": {alias: _rekey(name, keys) for alias, name in aliases.items()},
    }
    return sdk.model_copy(update=update)


def _module_members(draft: Draft) -> dict[str, frozenset[str]]:
    members = dict(draft.sdk.members)
    for file in (file for file, data in draft.sources.items() if data != draft.sdk.sources[file]):
        before = parse(draft.sdk.sources[file]).tree.body
        # Our `__getattr__` adds no names, and whoever sees one in `members` stops checking that module.
        added = set(bindings(draft[file].tree.body)) - set(bindings(before)) - {"__getattr__"}
        for other, module in draft.modules.items():
            if module in members and (other == file or b"import *" in draft.sources[other]):
                members[module] |= {name for name in added if other == file or draft.look_up(Place(other, ""), name)}
    return members


def _rekey(name: str, keys: dict[str, str]) -> str:
    """A class takes its members with it."""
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
