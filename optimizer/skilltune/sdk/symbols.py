"""What is known of an SDK: its public symbols, the names that its modules and classes have, and its source."""

import base64
import json
import zlib
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, PlainSerializer

from skilltune.frozen import Frozen

ApiDetail = Literal["full", "summaries", "signatures"]
API_DETAILS: tuple[ApiDetail, ...] = get_args(ApiDetail)

ParameterKind = Literal[
    "positional-only", "positional or keyword", "variadic positional", "keyword-only", "variadic keyword"
]
# "unlisted" is for a name without an underscore that `__all__` leaves out and that nothing exported returns.
Visibility = Literal["exported", "returned", "unlisted"]
# What the source shows beyond doubt: every keyword that a call takes, every member of a class, the class of a result.
Certainty = Literal["keywords", "members", "result"]
UNKNOWN_SIGNATURE = "(...)"  # of a class whose constructor the source does not show
_BYTE_FOR_BYTE = "latin-1"  # base64 inside the compression would double the size


class Parameter(Frozen):
    """One parameter of a function, or of a class's constructor."""

    name: str  # without stars
    kind: ParameterKind
    required: bool
    annotation: str = ""
    default: str = ""  # as written


class Symbol(Frozen):
    """One function, class, method or property of an SDK, under one name. `Sdk.find` knows its other names."""

    name: str  # as users spell it: "pkg.Table.insert"
    signature: str
    docstring: str
    file: str  # relative to the workspace
    qualified_name: str  # inside that file: "Table.insert"
    kind: Literal["function", "class", "method", "property"] = "function"
    parameters: tuple[Parameter, ...] = ()  # without self
    returns: str | None = None  # the symbol of the class that it returns; a class returns itself
    reach: Visibility = "exported"
    ancestors: tuple[str, ...] = ()  # of a class: the qualified names of those in the SDK
    heir_of: tuple[str, ...] = ()  # of a class: the names under which its bases' members are symbols, nearest first
    holds: dict[str, str] = Field(default_factory=dict)  # of a class: the SDK's class of each plain attribute
    enters: str | None = None  # of a class: the SDK's class that `with` gives
    deprecated: str | None = None  # the SDK's notice, which may be empty; None unless it is deprecated
    deprecated_parameters: dict[str, str] = Field(default_factory=dict)  # their notices; `parameters` may lack some
    other_keywords: tuple[str, ...] = ()  # that it takes and does not show, such as a field's other aliases
    sure_of: tuple[Certainty, ...] = ()


class Sdk(Frozen):
    """An SDK's public symbols and source. The default is no SDK at all, for a workspace that tunes the skill alone."""

    packages: tuple[str, ...] = ()  # folders or single modules, relative to the workspace
    namespaces: dict[str, str] = Field(default_factory=dict)  # of each package in one: "google.cloud"
    symbols: dict[str, Symbol] = Field(default_factory=dict)
    aliases: dict[str, str] = Field(default_factory=dict)  # other names of functions and classes, to their symbols'
    # Of each module and public class, private names too. Absent where the source does not show them all.
    members: dict[str, frozenset[str]] = Field(default_factory=dict)
    sources: dict[str, bytes] = Field(default_factory=dict)  # of every .py and .pyi
    notes: tuple[str, ...] = ()  # on what could not be read
    # An earlier release stored it. Its run's API changes are written as they were measured, without today's guards.
    has_old_forms: bool = False

    @property
    def module_names(self) -> tuple[str, ...]:
        """What each package is imported as."""
        return tuple(
            f"{self.namespaces.get(package, '')}.{Path(package).stem}".lstrip(".") for package in self.packages
        )

    @property
    def import_names(self) -> tuple[str, ...]:
        """The top-level names that the SDK is imported under."""
        return tuple(dict.fromkeys(name.partition(".")[0] for name in self.module_names))

    @property
    def homes(self) -> tuple[str, ...]:
        """For each package, the folder that Python would need on its path."""
        depths = (name.count(".") for name in self.module_names)
        return tuple(Path(p).parents[depth].as_posix() for p, depth in zip(self.packages, depths, strict=True))

    def find(self, name: str) -> Symbol | None:
        """Finds a symbol by any of its names: where it is defined or re-exported, or on a class that inherits it."""
        if symbol := self.symbols.get(name) or self.symbols.get(self.aliases.get(name, "")):
            return symbol
        path, _, member = name.rpartition(".")
        owner = self.find(path) if path else None
        if owner is None:
            return None
        offered = filter(None, (self.symbols.get(f"{holder}.{member}") for holder in owner.heir_of))
        inherited = (symbol for symbol in offered if symbol.qualified_name.rpartition(".")[0] in owner.ancestors)
        return self.symbols.get(f"{owner.name}.{member}") or next(inherited, None)


def _pack(sdk: Sdk) -> str:
    """An SDK as compressed text, for a run to keep: a large one has tens of megabytes of source."""
    fields = sdk.model_dump(mode="json", exclude={"sources"}, exclude_defaults=True)
    fields["has_old_forms"] = sdk.has_old_forms  # the earlier releases left it out
    fields["sources"] = {file: source.decode(_BYTE_FOR_BYTE) for file, source in sdk.sources.items()}
    return base64.b64encode(zlib.compress(json.dumps(fields).encode())).decode()


def _unpack(stored: object) -> object:
    if isinstance(stored, dict):  # from before it was compressed
        return Sdk.model_validate_json(json.dumps({"has_old_forms": True} | stored))
    if not isinstance(stored, str):
        return stored
    fields = {"has_old_forms": True} | json.loads(zlib.decompress(base64.b64decode(stored)))
    sources = {file: source.encode(_BYTE_FOR_BYTE) for file, source in fields.pop("sources").items()}
    return Sdk.model_validate(fields).model_copy(update={"sources": sources})


PackedSdk = Annotated[Sdk, BeforeValidator(_unpack), PlainSerializer(_pack, when_used="json")]
