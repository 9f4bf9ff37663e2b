"""One thing that an agent expected of the SDK, and that is not so."""

import difflib
from collections.abc import Iterable
from typing import Literal, NamedTuple

ALIKE = 0.6  # of two names, by difflib's ratio

Kind = Literal["import", "name", "keyword", "missing", "shape", "value", "result", "item"]


class Guess(NamedTuple):
    """
    | kind    | about             | wrong               | right                                    |
    | import  | a package         | what it imported    |                                          |
    | name    | a module or class | the name            | the symbol that it meant                 |
    | keyword | a symbol          | the keyword         | the parameter that it meant              |
    | missing | a symbol          |                     | the literal that solutions give, if any  |
    | shape   | a symbol          | "one" or "many"     | the other                                |
    | value   | a symbol          | the string          | its right spelling                       |
    | result  | a symbol          | what it did with it | the type that came back; `item` likewise |
    """

    kind: Kind
    about: str
    wrong: str = ""
    right: str = ""
    parameter: str = ""
    fits: bool = False  # of a name: the agent's arguments would have suited the symbol that it meant


def closest(wrong: str, options: Iterable[str], least: float) -> str | None:
    def likeness(option: str) -> float:
        return difflib.SequenceMatcher(None, wrong.casefold(), option.casefold()).ratio()

    best = max(sorted(options), key=likeness, default=None)
    return best if best is not None and likeness(best) >= least else None
