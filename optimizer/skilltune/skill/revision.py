"""The SDK as a candidate's changes leave it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from skilltune.sdk import Sdk, set_docstring
from skilltune.sdk.transforms import ApiChange, RefusedChangeError, Rename, apply_api_change
from skilltune.skill.edits import DocstringChange, Edit, ExtendDocstring, RewriteDocstring, SdkChange, UnusableEditError


class Revision(NamedTuple):
    sdk: Sdk  # with the changes to its API
    docstrings: dict[str, str]
    files: dict[str, bytes | None]  # those that differ from the start


def revise_sdk(sdk: Sdk, changes: Sequence[SdkChange]) -> Revision:
    """The API changes first, so that it can go into a commit of its own."""
    api = tuple(change for change in changes if not isinstance(change, DocstringChange))
    revised = _with_api_changes(_Itself(sdk), api)
    files = {path: source for path, source in revised.sources.items() if source != sdk.sources[path]} if api else {}
    docstrings = {name: symbol.docstring for name, symbol in revised.symbols.items()}
    edited = [(_present_name(c.symbol, api), c) for c in changes if isinstance(c, DocstringChange)]
    for name, change in edited:
        # A rewrite stands though a later change to the API has mended the text that it replaces.
        if (
            isinstance(change, RewriteDocstring)
            and name in docstrings
            and docstrings[name] == revised.symbols[name].docstring
        ):
            for made in range(len(api)):
                then = _with_api_changes(_Itself(sdk), api[:made]).symbols.get(change.symbol)
                docstrings[name] = change.before if then and then.docstring == change.before else docstrings[name]
        docstrings[name] = _changed_docstring(docstrings.get(name), change)
    for name in dict(edited):
        symbol = revised.symbols[name]
        if docstrings[name] != symbol.docstring:
            source = files.get(symbol.file, revised.sources[symbol.file])
            files[symbol.file] = set_docstring(source, symbol.qualified_name, docstrings[name])
    return Revision(revised, docstrings, dict(files))


def revised_sdk(sdk: Sdk, edits: Iterable[Edit]) -> Sdk:
    """With the edits' changes to its API, and none to its docstrings."""
    return _with_api_changes(_Itself(sdk), tuple(change for edit in edits for change in edit.api_changes))


@dataclass(frozen=True)
class _Itself:
    """Keys a cache by an SDK without hashing all of it."""

    sdk: Sdk

    def __hash__(self) -> int:
        return id(self.sdk)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and other.sdk is self.sdk


@lru_cache(maxsize=256)
def _with_api_changes(start: _Itself, changes: tuple[ApiChange, ...]) -> Sdk:
    if not changes:
        return start.sdk
    earlier, last = changes[:-1], changes[-1]
    sdk = _with_api_changes(start, earlier)
    try:
        return apply_api_change(sdk, last.model_copy(update={"symbol": _present_name(last.symbol, earlier)}))
    except RefusedChangeError as refusal:
        raise UnusableEditError(str(refusal)) from None


def _present_name(symbol: str, changes: Iterable[ApiChange]) -> str:
    for change in changes:
        if isinstance(change, Rename) and f"{symbol}.".startswith(f"{change.symbol}."):
            symbol = f"{change.symbol.rpartition('.')[0]}.{change.name}{symbol.removeprefix(change.symbol)}"
    return symbol


def _changed_docstring(current: str | None, change: DocstringChange) -> str:
    if current is None:
        raise UnusableEditError(f"the SDK has no public symbol {change.symbol!r}")
    if not change.text.strip():
        raise UnusableEditError("its text is empty")
    if isinstance(change, ExtendDocstring):
        return f"{current}\n\n{change.text.strip()}".strip()
    if current != change.before:
        raise UnusableEditError(f"another edit changes the docstring of {change.symbol}")
    return change.text.strip()
