"""The definitions that must change together: overrides, async twins and stubs."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from skilltune.sdk.transforms.draft import Draft, Place

_ASYNC_CLASSES = ("Async{}", "{}Async", "Aio{}")
_ASYNC_FUNCTIONS = ("a{}", "async_{}", "{}_async", "a_{}")
_ASYNC_MODULE = re.compile(r"(?<![a-z])(?:a?sync(?:io)?|aio)(?![a-z])|[._]")


class Relative(NamedTuple):
    place: Place
    own: str = "{}"  # how it spells the name that the twins share
    targets: str = "{}"  # how the target does
    is_override: bool = False

    def spell(self, name: str) -> str:
        """Its counterpart of a new name for the target: `aadd` for `add`."""
        return self.own.format(_shared(name, self.targets) or name)


def family(draft: Draft, place: Place) -> list[Relative]:
    """The target comes first."""
    found = {place: Relative(place)}
    for twin in _twins(draft, place):
        found.setdefault(twin.place, twin)
    if place.owner.qualified_name and place.name != "__init__":
        for relative in list(found.values()):
            for child in draft.descendants(relative.place.owner):
                if relative.place.name in draft.names(child):
                    override = child.child(relative.place.name)
                    found.setdefault(override, relative._replace(place=override, is_override=True))
    stubs = [r._replace(place=stub) for r in found.values() for stub in draft.with_stub(r.place) if stub not in found]
    return [*found.values(), *stubs]


def twin_classes(draft: Draft, place: Place) -> Iterator[Relative]:
    for own, targets in _forms(_ASYNC_CLASSES, "Sync{}"):
        if shared := _shared(place.name, targets):
            name = own.format(shared)
            nearby = place.owner.child(name)
            places = [nearby] if draft.class_at(nearby) else _defined(draft, name, "class")
            alike = [other for other in places if _stem(draft, other) == _stem(draft, place)]
            yield from (Relative(other, own, targets) for other in (places if len(places) == 1 else alike))
    yield from map(Relative, _in_twin_modules(draft, place, "class"))


def _twins(draft: Draft, place: Place) -> Iterator[Relative]:
    if draft.class_at(place):
        yield from twin_classes(draft, place)
        return
    owners = [twin.place for twin in twin_classes(draft, place.owner)] if place.owner.qualified_name else []
    yield from (Relative(owner.child(place.name)) for owner in owners if draft.functions(owner.child(place.name)))
    if not place.owner.qualified_name:
        yield from map(Relative, _in_twin_modules(draft, place, "def"))
    for own, targets in _forms(_ASYNC_FUNCTIONS, "{}_sync"):
        if shared := _shared(place.name, targets):
            for owner in [place.owner, *owners]:
                twin = owner.child(own.format(shared))
                if draft.functions(twin) and _is_async(draft, twin) != _is_async(draft, place):
                    yield Relative(twin, own, targets)


def _forms(asynchronous: tuple[str, ...], synchronous: str) -> list[tuple[str, str]]:
    pairs = [(form, plain) for form in asynchronous for plain in ("{}", synchronous)] + [("{}", synchronous)]
    return pairs + [(plain, form) for form, plain in pairs]


def _shared(name: str, form: str) -> str | None:
    match = re.fullmatch(form.format(r"(\w+)"), name)
    return match[1] if match else None


def _is_async(draft: Draft, place: Place) -> bool:
    return any(isinstance(node, ast.AsyncFunctionDef) for node in draft.functions(place))


def _stem(draft: Draft, place: Place) -> str:
    return _ASYNC_MODULE.sub("", draft.modules[place.file])


def _defined(draft: Draft, name: str, keyword: str) -> list[Place]:
    opening = f"{keyword} {name}".encode()
    files = (file for file in sorted(draft.modules) if file.endswith(".py") and opening in draft.sources[file])
    return [Place(file, name) for file in files if draft.definitions(Place(file, name))]


def _in_twin_modules(draft: Draft, place: Place, keyword: str) -> list[Place]:
    """`pkg.aio.client.Client` for `pkg.client.Client`."""
    stem, module = _stem(draft, place), draft.modules[place.file]
    twins = {file for file, other in draft.modules.items() if other != module and _ASYNC_MODULE.sub("", other) == stem}
    return [other for other in _defined(draft, place.qualified_name, keyword) if other.file in twins] if twins else []
