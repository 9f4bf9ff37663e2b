"""The changes that can be made to an API. Each `symbol` is a key of `Sdk.symbols`."""

from typing import Annotated, Literal, assert_never

from pydantic import Field

from skilltune.frozen import Frozen


class RefusedChangeError(ValueError):
    """A change cannot be made safely. The message is one line that says why, for people and proposers."""


class AliasName(Frozen):
    """Gives a function, method or class a second name."""

    kind: Literal["alias"] = "alias"
    symbol: str
    name: str


class Rename(Frozen):
    """Renames a function, method or class. The old name stays as an alias."""

    kind: Literal["rename"] = "rename"
    symbol: str
    name: str


class AliasKeyword(Frozen):
    """Gives a parameter a second keyword."""

    kind: Literal["alias_keyword"] = "alias_keyword"
    symbol: str
    parameter: str
    name: str


class RenameKeyword(Frozen):
    """Renames a parameter. The old keyword stays as an alias."""

    kind: Literal["rename_keyword"] = "rename_keyword"
    symbol: str
    parameter: str
    name: str


class Export(Frozen):
    """Exports a function or class from one more module."""

    kind: Literal["export"] = "export"
    symbol: str
    module: str


class AcceptOneOrMany(Frozen):
    """Lets a parameter take either one item or a list of them."""

    kind: Literal["one_or_many"] = "one_or_many"
    symbol: str
    parameter: str
    takes: Literal["one", "many"]  # today


class GiveDefault(Frozen):
    """Gives a required parameter a default."""

    kind: Literal["default"] = "default"
    symbol: str
    parameter: str
    value: str  # a Python literal


class Annotate(Frozen):
    """Annotates a parameter or the result."""

    kind: Literal["annotate"] = "annotate"
    symbol: str
    parameter: str  # or "return"
    annotation: str


class PointTo(Frozen):
    """Makes a wrong guess at a name raise an error that names the right symbol."""

    kind: Literal["point_to"] = "point_to"
    symbol: str
    guess: str  # dotted: "pkg.Table.add"


AnyApiChange = (
    AliasName | Rename | AliasKeyword | RenameKeyword | Export | AcceptOneOrMany | GiveDefault | Annotate | PointTo
)
ApiChange = Annotated[AnyApiChange, Field(discriminator="kind")]


def describe_change(change: ApiChange) -> str:
    match change:
        case AliasName():
            return f"Accept `{change.name}` as another name for {change.symbol}"
        case Rename():
            return f"Rename {change.symbol} to `{change.name}`, keeping the old name"
        case AliasKeyword():
            return f"Accept `{change.name}` as another name for `{change.parameter}` in {change.symbol}"
        case RenameKeyword():
            return f"Rename `{change.parameter}` to `{change.name}` in {change.symbol}, keeping the old keyword"
        case Export():
            return f"Export {change.symbol} from {change.module}"
        case AcceptOneOrMany():
            return f"Accept one item or a list for `{change.parameter}` in {change.symbol}"
        case GiveDefault():
            return f"Default `{change.parameter}` to `{change.value}` in {change.symbol}"
        case Annotate():
            what = "the result" if change.parameter == "return" else f"`{change.parameter}`"
            return f"Annotate {what} of {change.symbol} as `{change.annotation}`"
        case PointTo():
            return f"Point from {change.guess} to {change.symbol} in the error"
    assert_never(change)


def spellings(change: ApiChange) -> tuple[str, str] | None:
    """A change's old and new name, dotted or a bare keyword. None if it adds no name."""
    parent, _, name = change.symbol.rpartition(".")
    match change:
        case AliasName() | Rename():
            return change.symbol, f"{parent}.{change.name}"
        case AliasKeyword() | RenameKeyword():
            return change.parameter, change.name
        case Export():
            return change.symbol, f"{change.module}.{name}"
    return None
