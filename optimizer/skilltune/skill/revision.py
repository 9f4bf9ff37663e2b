"""The SDK as a candidate's changes leave it."""

from collections.abc import Sequence
from typing import NamedTuple

from skilltune.sdk import Sdk, set_docstring
from skilltune.skill.edits import DocstringChange, ExtendDocstring, SdkChange, UnusableEditError


class Revision(NamedTuple):
    sdk: Sdk  # with the changes to its API
    docstrings: dict[str, str]
    files: dict[str, bytes | None]  # those that differ from the start


def revise_sdk(sdk: Sdk, changes: Sequence[SdkChange]) -> Revision:
    docstrings = {name: symbol.docstring for name, symbol in sdk.symbols.items()}
    for change in changes:
        docstrings[change.symbol] = _changed_docstring(docstrings.get(change.symbol), change)
    files: dict[str, bytes] = {}
    for name in dict.fromkeys(change.symbol for change in changes):
        symbol = sdk.symbols[name]
        if docstrings[name] != symbol.docstring:
            source = files.get(symbol.file, sdk.sources[symbol.file])
            files[symbol.file] = set_docstring(source, symbol.qualified_name, docstrings[name])
    return Revision(sdk, docstrings, dict(files))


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
