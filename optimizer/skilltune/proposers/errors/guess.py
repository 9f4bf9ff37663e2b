"""One thing that an agent expected of the SDK, and that is not so."""

from typing import Literal, NamedTuple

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
