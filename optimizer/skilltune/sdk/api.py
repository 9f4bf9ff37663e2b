"""An SDK's public functions and classes, and their text in a skill."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, get_args

import griffe
from pydantic import Field

from skilltune.errors import InputError
from skilltune.frozen import Frozen

ApiDetail = Literal["full", "summaries", "signatures"]
API_DETAILS: tuple[ApiDetail, ...] = get_args(ApiDetail)


class Symbol(Frozen):
    name: str  # as users spell it: "pkg.Table.insert"
    signature: str
    docstring: str
    file: str  # relative to the workspace
    qualified_name: str  # inside that file: "Table.insert"


class Sdk(Frozen):
    """The default is no SDK at all, for a workspace that tunes the skill alone."""

    packages: tuple[str, ...] = ()  # folders, relative to the workspace
    symbols: dict[str, Symbol] = Field(default_factory=dict)
    members: dict[str, frozenset[str]] = Field(default_factory=dict)  # of each module, private ones too
    sources: dict[str, bytes] = Field(default_factory=dict)  # of each file that defines a symbol

    @property
    def import_names(self) -> tuple[str, ...]:
        return tuple(Path(package).name for package in self.packages)


def read_sdk(root: Path, packages: Sequence[str]) -> Sdk:
    logging.getLogger("griffe").setLevel(logging.CRITICAL)
    folders = [root / package for package in packages]
    loader = griffe.GriffeLoader(search_paths=[folder.parent for folder in folders], allow_inspection=False)
    modules = []
    for package, folder in zip(packages, folders, strict=True):
        try:
            modules.append(loader.load(folder.name, try_relative_path=False))
        except (griffe.GriffeError, ImportError) as error:
            cause = " ".join(str(error).replace(f"{root}/", "").split())
            if isinstance(error, griffe.AliasResolutionError):
                cause += "; if it re-exports another package, list that one first in sdk.path"
            raise InputError(f"cannot be read as a Python package: {cause}", file=package) from None
    loader.resolve_aliases(implicit=True, external=False)
    # A symbol that is both defined and re-exported goes by its shortest name.
    shortest: dict[tuple[str, str], Symbol] = {}
    for module in modules:
        for symbol in _public_symbols(module, module.path, root, seen=set()):
            known = shortest.setdefault((symbol.file, symbol.qualified_name), symbol)
            if symbol.name.count(".") < known.name.count("."):
                shortest[symbol.file, symbol.qualified_name] = symbol
    return Sdk(
        packages=tuple(packages),
        symbols={symbol.name: symbol for symbol in shortest.values()},
        members={module.path: frozenset(module.members) for top in modules for module in _modules(top)},
        sources={file: (root / file).read_bytes() for file in {file for file, _ in shortest}},
    )


def render_api(sdk: Sdk, docstrings: Mapping[str, str], detail: ApiDetail) -> str:
    entries = []
    for name, symbol in sdk.symbols.items():
        text = {"full": docstrings[name], "summaries": docstrings[name].split("\n\n")[0], "signatures": ""}
        entries.append(f"`{name}{symbol.signature}`\n{text[detail]}".strip())
    return "\n\n".join(entries)


def _modules(module: griffe.Object | griffe.Alias) -> Iterator[griffe.Object | griffe.Alias]:
    yield module
    for member in module.members.values():
        if not member.is_alias and member.is_module:
            yield from _modules(member)


def _public_symbols(parent: griffe.Object | griffe.Alias, path: str, root: Path, seen: set[str]) -> Iterator[Symbol]:
    seen.add(parent.path)
    for name in _public_names(parent):
        member = parent.members[name]
        try:
            target = member.final_target if isinstance(member, griffe.Alias) else member
        except (griffe.AliasResolutionError, griffe.CyclicAliasError):
            continue  # from another distribution, or compiled
        if isinstance(target, griffe.Function | griffe.Class) and isinstance(target.filepath, Path):
            yield Symbol(
                name=f"{path}.{name}",
                signature=_signature(target),
                docstring=target.docstring.value if target.docstring else "",
                file=target.filepath.relative_to(root).as_posix(),
                qualified_name=target.path.removeprefix(f"{target.module.path}."),
            )
        if isinstance(target, griffe.Module | griffe.Class) and target.path not in seen:
            yield from _public_symbols(target, f"{path}.{name}", root, seen)


def _public_names(parent: griffe.Object | griffe.Alias) -> list[str]:
    if isinstance(parent, griffe.Module) and parent.exports is not None:
        # In the order of `__all__`, which is the author's order of presentation.
        return [name for name in map(str, parent.exports) if name in parent.members]
    # Without `__all__`, what a package imports is exported, and what a plain module imports is not.
    return [
        name
        for name, member in parent.members.items()
        if not name.startswith("_") and (not member.is_alias or parent.is_init_module)
    ]


def _signature(target: griffe.Function | griffe.Class) -> str:
    parameters = list(target.parameters)
    if parameters and parameters[0].name in ("self", "cls"):
        del parameters[0]
    returns = target.returns if isinstance(target, griffe.Function) else None
    text = griffe.Function("", parameters=griffe.Parameters(*parameters), returns=returns).signature()
    return f"{text}  # async" if "async" in target.labels else text
