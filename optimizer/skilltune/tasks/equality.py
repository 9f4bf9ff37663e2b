"""Whether a value in an answer equals one in a task's `expected`."""

import struct
import unicodedata
from decimal import Decimal
from typing import Any

from pydantic import JsonValue

_RELATIVE = 5e-6  # six digits, as in 0.166667
_PLACES = 6  # decimals that must agree, however large the number is
_ROUNDING = 1e-13  # of its size, by which a long sum of floats depends on its order
_ROUNDING_AT_ZERO = 1e-12
_ROUNDING_OF_WHOLES = 1e-9
_SINGLE_DIGITS = 6  # that a 32-bit float always keeps
_MOST_TYPED_DIGITS = 12  # a float with more was computed, and its last digits mean nothing
_ANY = "$any"


def same(answer: Any, expected: Any) -> bool:
    if options := alternatives(expected):
        return any(same(answer, option) for option in options)
    if isinstance(answer, bool) or isinstance(expected, bool):
        return answer is expected
    if isinstance(expected, str):
        return isinstance(answer, str) and _same_text(answer, expected)
    if isinstance(expected, int | float) and isinstance(answer, int | float):
        return _same_number(answer, expected)
    if isinstance(expected, list | tuple) and isinstance(answer, list | tuple):
        return len(answer) == len(expected) and all(map(same, answer, expected))
    if isinstance(expected, dict) and isinstance(answer, dict):
        given, wanted = by_key(answer), by_key(expected)
        return given.keys() == wanted.keys() and all(same(given[key], wanted[key]) for key in wanted)
    return answer is None and expected is None


def composed(text: str) -> str:
    """The one form of texts that Unicode calls equivalent."""
    return unicodedata.normalize("NFC", text)


def by_key(value: dict[Any, Any]) -> dict[str, Any]:
    return {composed(str(key)): item for key, item in value.items()}


def widest_gap(number: float) -> float:
    """The furthest that a number can lie from this one and still be the `same`."""
    near_zero = _ROUNDING_AT_ZERO if abs(number) <= _ROUNDING_AT_ZERO else 0
    single = abs(number) * 2**-24 if abs(number) < 10**_SINGLE_DIGITS else 0
    return 2 * max(_rounding(number), min(_RELATIVE * abs(number), 0.5 * 10.0**-_PLACES), single, near_zero)


def _same_text(answer: str, expected: str) -> bool:
    # A block in YAML ends in a line end, but spaces around the expected text were put there on purpose.
    wanted = expected.strip("\r\n")
    return composed(answer.strip() if wanted == wanted.strip() else answer.strip("\r\n")) == composed(wanted)


def _same_number(answer: float, expected: float) -> bool:
    if answer == expected or (isinstance(answer, int) and isinstance(expected, int)):
        return answer == expected
    try:
        return abs(answer - expected) <= _tolerance(expected) or _is_in_single_precision(answer, expected)
    except OverflowError:
        return False


def _is_in_single_precision(answer: float, expected: float) -> bool:
    """Whether the answer is the expected number as a 32-bit float, as 123.44999694824219 is 123.45."""
    fits = 1 < abs(expected) < 10**_SINGLE_DIGITS and float(f"{expected:.{_SINGLE_DIGITS}g}") == expected
    return fits and (answer,) == struct.unpack("f", struct.pack("f", expected))


def _tolerance(expected: float) -> float:
    if expected == 0:
        return _ROUNDING_AT_ZERO
    if isinstance(expected, int):
        return max(_rounding(expected), _ROUNDING_OF_WHOLES)
    _, digits, exponent = Decimal(repr(expected)).as_tuple()
    places = max(_PLACES, -int(exponent)) if len(digits) <= _MOST_TYPED_DIGITS else _PLACES
    return max(_rounding(expected), min(_RELATIVE * abs(expected), 0.5 * 10.0**-places))


def _rounding(number: float) -> float:
    """The error of rounding that is allowed. It never lets a count, an id or a time be off by one."""
    error = _ROUNDING * abs(number)
    return min(error, 0.001) if abs(number) < 2**53 else error


def alternatives(value: object) -> list[Any] | None:
    """The values that `{"$any": [a, b]}` accepts, anywhere in a task's `expected`. None for an ordinary value."""
    if not (isinstance(value, dict) and _ANY in value):
        return None
    options = value[_ANY]
    if len(value) > 1 or not (isinstance(options, list) and options):
        raise ValueError(f"{_ANY!r} takes a list of one or more values, and no key beside it")
    return options


def whole_answers(value: JsonValue) -> list[JsonValue]:
    """Answers without alternatives, enough of them for each alternative to be in one."""
    if options := alternatives(value):
        return [answer for option in options for answer in whole_answers(option)]
    if not isinstance(value, list | dict):
        return [value]
    parts = [whole_answers(part) for part in (value.values() if isinstance(value, dict) else value)]
    rows = [[part[turn % len(part)] for part in parts] for turn in range(max(map(len, parts), default=1))]
    return [dict(zip(value, row, strict=True)) if isinstance(value, dict) else row for row in rows]
