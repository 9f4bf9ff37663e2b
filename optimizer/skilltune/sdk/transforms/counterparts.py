"""Finds the definitions that must change together: overrides, async twins and stubs."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from skilltune.sdk.transforms.editor import Location, SdkEditor

_ASYNC_CLASSES = ("Async{}", "{}Async", "Aio{}")
_ASYNC_FUNCTIONS = ("a{}", "async_{}", "{}_async", "a_{}")
_ASYNC_MODULE = re.compile(r"(?<![a-z])(?:a?sync(?:io)?|aio)(?![a-z])|[._]")


class Counterpart(NamedTuple):
    """A definition that must change with the target, and how its name differs from the target's."""

    place: Location
    own: str = "{}"  # how it spells the name that the twins share
    targets: str = "{}"  # how the target does
    is_override: bool = False

    def spell(self, name: str) -> str:
        """Its own form of a new name for the target: `aadd` for `add`."""
        return self.own.format(_shared(name, self.targets) or name)


def counterparts(editor: SdkEditor, place: Location) -> list[Counterpart]:
    """The target itself, then its async twins, overrides and stubs."""
    found = {place: Counterpart(place)}
    for twin in _twins(editor, place):
        found.setdefault(twin.place, twin)
    if place.owner.qualified_name and place.name != "__init__":
        for counterpart in list(found.values()):
            for child in editor.descendants(counterpart.place.owner):
                if counterpart.place.name in editor.names(child):
                    override = child.child(counterpart.place.name)
                    found.setdefault(override, counterpart._replace(place=override, is_override=True))
    stubs = [r._replace(place=stub) for r in found.values() for stub in editor.with_stub(r.place) if stub not in found]
    return [*found.values(), *stubs]


def _twin_classes(editor: SdkEditor, place: Location) -> Iterator[Counterpart]:
    for own, targets in _forms(_ASYNC_CLASSES, "Sync{}"):
        if shared := _shared(place.name, targets):
            name = own.format(shared)
            nearby = place.owner.child(name)
            places = [nearby] if editor.class_at(nearby) else _defined(editor, name, "class")
            alike = [other for other in places if _stem(editor, other) == _stem(editor, place)]
            yield from (Counterpart(other, own, targets) for other in (places if len(places) == 1 else alike))
    yield from map(Counterpart, _in_twin_modules(editor, place, "class"))


def _twins(editor: SdkEditor, place: Location) -> Iterator[Counterpart]:
    if editor.class_at(place):
        yield from _twin_classes(editor, place)
        return
    owners = [twin.place for twin in _twin_classes(editor, place.owner)] if place.owner.qualified_name else []
    yield from (Counterpart(owner.child(place.name)) for owner in owners if editor.functions(owner.child(place.name)))
    if not place.owner.qualified_name:
        yield from map(Counterpart, _in_twin_modules(editor, place, "def"))
    for own, targets in _forms(_ASYNC_FUNCTIONS, "{}_sync"):
        if shared := _shared(place.name, targets):
            for owner in [place.owner, *owners]:
                twin = owner.child(own.format(shared))
                if editor.functions(twin) and _is_async(editor, twin) != _is_async(editor, place):
                    yield Counterpart(twin, own, targets)


def _forms(asynchronous: tuple[str, ...], synchronous: str) -> list[tuple[str, str]]:
    pairs = [(form, plain) for form in asynchronous for plain in ("{}", synchronous)] + [("{}", synchronous)]
    return pairs + [(plain, form) for form, plain in pairs]


def _shared(name: str, form: str) -> str | None:
    match = re.fullmatch(form.format(r"(\w+)"), name)
    return match[1] if match else None


def _is_async(editor: SdkEditor, place: Location) -> bool:
    return any(isinstance(node, ast.AsyncFunctionDef) for node in editor.functions(place))


def _stem(editor: SdkEditor, place: Location) -> str:
    return _ASYNC_MODULE.sub("", editor.modules[place.file])


def _defined(editor: SdkEditor, name: str, keyword: str) -> list[Location]:
    opening = f"{keyword} {name}".encode()
    files = (file for file in sorted(editor.modules) if file.endswith(".py") and opening in editor.sources[file])
    return [Location(file, name) for file in files if editor.definitions(Location(file, name))]


def _in_twin_modules(editor: SdkEditor, place: Location, keyword: str) -> list[Location]:
    """Namesakes in the async or sync twin of a module: `pkg.aio.client.Client` for `pkg.client.Client`."""
    stem, module = _stem(editor, place), editor.modules[place.file]
    twins = {file for file, other in editor.modules.items() if other != module and _ASYNC_MODULE.sub("", other) == stem}
    return [other for other in _defined(editor, place.qualified_name, keyword) if other.file in twins] if twins else []
