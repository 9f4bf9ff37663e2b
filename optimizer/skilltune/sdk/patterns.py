"""Finds symbols by their dotted names, and by globs of them."""

import difflib
import fnmatch
import re

from skilltune.sdk.symbols import Sdk

_WILDCARD = re.compile(r"[*?[]")


def matching(sdk: Sdk, pattern: str, *, inherited: bool = True) -> list[str]:
    """The names of the symbols that a glob matches by any of their names, in the SDK's order. `*` passes over dots."""
    if not _WILDCARD.search(pattern):
        return [symbol.name] if (symbol := sdk.find(pattern)) else []
    matches = re.compile(fnmatch.translate(pattern)).match
    found = {*filter(matches, sdk.symbols), *(name for alias, name in sdk.aliases.items() if matches(alias))}
    path, _, members = pattern.rpartition(".")
    if owner := sdk.find(path):
        holders = {owner.name, *(owner.heir_of if inherited else ())}
        offered = (name.rpartition(".")[2] for name in sdk.symbols if name.rpartition(".")[0] in holders)
        own = (sdk.find(f"{owner.name}.{name}") for name in fnmatch.filter(offered, members))
        found |= {symbol.name for symbol in own if symbol}
    return [name for name in sdk.symbols if name in found]


def covered(sdk: Sdk, pattern: str, *, inherited: bool = True) -> set[str]:
    """The symbols that match a glob, and all those inside a class or a module that matches."""
    found = {name for glob in (pattern, f"{pattern}.*") for name in matching(sdk, glob, inherited=inherited)}
    for name in sdk.symbols:  # a class comes before its members
        if name.rpartition(".")[0] in found:
            found.add(name)
    return found


def no_match(sdk: Sdk, pattern: str) -> str:
    """The message for a glob that matches nothing, with a guess at what was meant."""
    last = pattern.removesuffix(".*").rpartition(".")[2]
    namesakes = [name for name in sdk.symbols if name.endswith(f".{last}")]
    close = namesakes or difflib.get_close_matches(pattern.removesuffix(".*"), sdk.symbols, n=1, cutoff=0.8)
    hint = f"; did you mean {close[0]}{'.*' * pattern.endswith('.*')}?" if close else ""
    return f"no public symbol of the SDK matches {pattern!r}{hint}"
