"""An SDK's symbols as text."""

from collections.abc import Mapping

from skilltune.sdk.api import ApiDetail, Sdk


def render_api(sdk: Sdk, docstrings: Mapping[str, str], detail: ApiDetail) -> str:
    entries = []
    for name, symbol in sdk.symbols.items():
        if symbol.reach != "unlisted":
            text = {"full": docstrings[name], "summaries": docstrings[name].split("\n\n")[0], "signatures": ""}
            entries.append(f"`{name}{symbol.signature}`\n{text[detail]}".strip())
    return "\n\n".join(entries)
