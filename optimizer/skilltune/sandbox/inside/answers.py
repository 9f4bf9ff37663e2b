"""Turns any object into plain JSON data of a bounded size."""

from __future__ import annotations

import itertools
import math
import os
import sys
from _collections_abc import Iterator, Mapping, MappingView, Sequence, Set
from types import GeneratorType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LARGEST = 1_000_000  # characters of JSON, roughly
_MOST_ITEMS = _LARGEST // 2  # each takes at least a digit and a comma
_LONGEST_SPELLING = 10_000
_DEEPEST = 60
_WIDEST_INT = 4096  # bits; parsers refuse much longer numbers
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def settle(value: object, names: dict[str, Any], *, submitted: bool) -> object:
    """Reads an iterator into a list, so that both the host and a check can see its items."""
    # A file or a cursor that was only displayed is still in use.
    if not isinstance(value, Iterator) or not (submitted or _is_plain_iterator(value)):
        return value
    items = list(itertools.islice(value, _MOST_ITEMS + 1))
    replay = itertools.chain(items, value)
    names.update({name: replay for name, bound in names.items() if bound is value})
    return items


def serialise(value: object) -> object:
    try:
        return _Serialiser().plain(value)
    except _TooLarge:
        return f"<{type(value).__name__} too large for an answer>"


def spelling(value: object, plain: object) -> list[str]:
    """The text of a value that JSON has no type for, such as a decimal or an address, beside its `plain` form."""
    if type(value).__module__ == "builtins" or isinstance(plain, (list, dict)):
        return []
    try:
        return [str(value)[:_LONGEST_SPELLING].encode(errors="replace").decode()]
    except Exception:
        return []


class _TooLarge(BaseException):
    """Not an `Exception`, so that it passes the handler for objects that fail to convert."""


class _Serialiser:
    def __init__(self) -> None:
        self._room = _LARGEST
        self._ancestors: list[int] = []

    def plain(self, value: Any) -> object:
        if id(value) in self._ancestors or len(self._ancestors) > _DEEPEST:
            return self._text("...")
        self._spend(1)
        self._ancestors.append(id(value))
        try:
            return self._convert(value)
        except (Exception, SystemExit):
            return self._text(f"<{type(value).__name__}>")
        finally:
            self._ancestors.pop()

    def _convert(self, value: Any) -> object:
        if _is(value, "enum", "Enum"):
            return self.plain(value.value)
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, float) and not math.isfinite(value):
            return self._text(_NOT_FINITE[repr(float(value))])
        if isinstance(value, int) and value.bit_length() > _WIDEST_INT:
            return self._text(hex(value))
        if value is None or isinstance(value, (int, float)):
            self._spend(len(str(value)))
            return value
        if isinstance(value, Mapping):
            return {self._key(key): self.plain(item) for key, item in value.items()}
        simpler = _simplify(value)
        if simpler is not value:
            return self.plain(simpler)
        if isinstance(value, Set) and not isinstance(value, MappingView):
            return _sorted([self.plain(item) for item in value])
        if _is_list_like(value):
            return [self.plain(item) for item in value]
        return self._text(repr(value))

    def _key(self, key: object) -> str:
        plain = self.plain(key)
        return self._text(str(key)) if isinstance(plain, (list, dict)) else str(plain)

    def _text(self, text: str) -> str:
        self._spend(len(text) + 2)
        # A lone surrogate is not valid in JSON.
        return text.encode(errors="replace").decode()

    def _spend(self, characters: int) -> None:
        self._room -= characters
        if self._room < 0:
            raise _TooLarge


def _simplify(value: Any) -> Any:
    """An equivalent made of built-in types, or `value` itself if its type is not known."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if _is(value, "datetime", "date") or _is(value, "datetime", "time"):
        return value.isoformat()
    if _is(value, "decimal", "Decimal") or _is(value, "fractions", "Fraction"):
        return float(value)
    if _is(value, "uuid", "UUID"):
        return str(value)
    if _is(value, "numpy", "ndarray") or _is(value, "numpy", "generic"):
        if value.size > _MOST_ITEMS:
            raise _TooLarge
        return value.tolist()
    if _is(value, "pydantic.main", "BaseModel"):
        return value.model_dump() if hasattr(value, "model_dump") else value.dict()
    if hasattr(type(value), "__dataclass_fields__"):
        import dataclasses

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value


def _is(value: object, module: str, name: str) -> bool:
    # A module that nobody imported has no instances.
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_list_like(value: object) -> bool:
    is_binary = isinstance(value, (bytes, bytearray))
    return (isinstance(value, (Sequence, MappingView)) and not is_binary) or _is_plain_iterator(value)


def _is_plain_iterator(value: object) -> bool:
    is_built_in = type(value).__module__ in ("builtins", "itertools")
    return isinstance(value, GeneratorType) or (is_built_in and isinstance(value, Iterator))


def _sorted(items: list[Any]) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)
