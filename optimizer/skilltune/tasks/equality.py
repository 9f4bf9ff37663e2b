"""Whether a value in an answer equals one in a task's `expected`."""

import struct
import unicodedata
from decimal import Decimal
from typing import Any

from skilltune.tasks.alternatives import alternatives

_RELATIVE = 5e-6  # six digits, as in 0.166667
_PLACES = 6  # decimals that must agree, however large the number is
_ROUNDING = 1e-13  # of its size, by which a long sum of floats depends on its order
_ROUNDING_AT_ZERO = 1e-12
_ROUNDING_OF_WHOLES = 1e-9
_SINGLE_DIGITS = 6  # that a 32-bit float always keeps
_MOST_TYPED_DIGITS = 12  # a float with more was computed, and its last digits mean nothing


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
    """No two numbers that are the `same` lie further apart, if this is one of them."""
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
    """An array of 32-bit floats gives 123.45 back as 123.44999694824219."""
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
    """Counts, ids and times must not be off by one, as far as a float can tell them apart."""
    error = _ROUNDING * abs(number)
    return min(error, 0.001) if abs(number) < 2**53 else error
