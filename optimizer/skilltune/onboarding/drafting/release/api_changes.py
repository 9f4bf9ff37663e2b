"""Compares the public symbols of two versions of an SDK. Neither is run."""

import re
from collections.abc import Iterator

from skilltune.onboarding.drafting.release.differences import Finding
from skilltune.sdk import Parameter, Sdk, Symbol

_NAME = re.compile(r"(?!None$|True$|False$)[^\W\d][\w.]*")


def api_findings(old: Sdk, new: Sdk) -> Iterator[Finding]:
    yield from (Finding("removed", name) for name in _only_in(old, new))
    for name in _only_in(new, old):
        members = (member for member in new.symbols if member.startswith(f"{name}."))
        yield Finding("added", name, symbols=(name, *members))
    for name, before in old.symbols.items():
        if (now := new.find(name)) and now.reach != "unlisted":
            bases = filter(None, map(old.find, before.heir_of))
            yield from _changes(name, before, now, {p.name for base in bases for p in base.parameters})


def _only_in(one: Sdk, other: Sdk) -> list[str]:
    """The listed names that the other version lacks in every form. A class stands for its members."""

    def is_lacking(name: str) -> bool:
        owner, _, member = name.rpartition(".")
        holder = other.find(owner)
        return not other.find(name) and member not in other.members.get(holder.name if holder else owner, ())

    names = dict.fromkeys(n for n, symbol in one.symbols.items() if symbol.reach != "unlisted" and is_lacking(n))
    return [name for name in names if name.rpartition(".")[0] not in names]


def _changes(name: str, before: Symbol, now: Symbol, inherited: set[str]) -> Iterator[Finding]:
    """`inherited` are the parameters of its old bases, which a class may have taken through `**kwargs`."""
    if now.deprecated is not None:
        if before.deprecated is None:
            yield Finding("deprecated", name, now.deprecated)
        return
    if (before.kind == "property") != (now.kind == "property"):
        yield Finding("signature", name, f"is now a {now.kind}", (now.name,))
        return
    old, new = ({p.name: p for p in symbol.parameters if _is_named(p)} for symbol in (before, now))
    waning = sorted(now.deprecated_parameters.keys() - before.deprecated_parameters.keys())
    takes_any = any(parameter.kind == "variadic keyword" for parameter in now.parameters)
    taken = {*new, *now.other_keywords, *now.deprecated_parameters}
    lost = [] if takes_any else [name for name in old if name not in taken]
    gained = [name for name in new if name not in old]
    changed = [f"lost {_listed(lost)}"] if lost else []
    changed += [f"needs the new `{name}`" for name in gained if new[name].required]
    changed += [f"`{name}` {how}" for name in old if name in new and (how := _change(old[name], new[name]))]
    shared = [name for name in _positional(old) if name in _positional(new)]
    if not lost and any(_positional(old).index(name) != _positional(new).index(name) for name in shared):
        changed.append(f"takes {_listed(_positional(new))} in this order")
    if changed:
        yield Finding("signature", name, "; ".join(changed), (now.name,))
    if waning:
        yield Finding("deprecated", name, f"its {_listed(waning)}", (now.name,))
    if optional := [name for name in gained if not new[name].required and name not in inherited]:
        yield Finding("extended", name, _listed(optional), (now.name,))


def _change(before: Parameter, now: Parameter) -> str:
    if now.kind not in (before.kind, "positional or keyword"):
        return f"is now {now.kind}"
    if now.required and not before.required:
        return "is now required"
    # A default that is a name may have been renamed and no more.
    is_literal = not any(_NAME.fullmatch(default) for default in (before.default, now.default))
    differs = is_literal and before.default not in ("", now.default)
    return f"defaults to {now.default}, not {before.default}" if differs else ""


def _is_named(parameter: Parameter) -> bool:
    return "variadic" not in parameter.kind and not parameter.name.startswith("_")


def _positional(parameters: dict[str, Parameter]) -> list[str]:
    return [name for name, parameter in parameters.items() if parameter.kind != "keyword-only"]


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
