"""An SDK's symbols as text."""

import re
from collections.abc import Collection

from skilltune.sdk.symbols import ApiDetail, Parameter, Symbol
from skilltune.sdk.tips import split_tips

LONGEST_DEFAULT = 12  # characters, in a short signature
LONGEST_RESULT = 40

_STARS = {"variadic positional": "*", "variadic keyword": "**"}


def render_entry(symbol: Symbol, signature: str, docstring: str, detail: ApiDetail, *, with_tips: bool = False) -> str:
    rest, tips = split_tips(docstring) if with_tips and detail != "full" else (docstring, "")
    text = "" if detail == "signatures" else rest if detail == "full" else rest.partition("\n\n")[0]
    body = f"{text}\n\n{tips}".strip()
    return f"`{symbol.name}{signature}`{_deprecation(symbol, signature, detail)}\n{body}".strip()


def _deprecation(symbol: Symbol, signature: str, detail: ApiDetail) -> str:
    """What follows the signature on its line. It is there at any detail, since a docstring may be cut or silent."""
    if symbol.deprecated is not None:
        return f" Deprecated. {symbol.deprecated}".rstrip()
    notices = symbol.deprecated_parameters
    if detail == "full":
        marks = [f"{name} ({text.rstrip('.')})" if text else name for name, text in notices.items()]
    else:
        marks = [name for name in notices if re.search(rf"\b{re.escape(name)}\b", signature)]
    return f" Deprecated parameters: {', '.join(marks)}." if marks else ""


def short_signature(symbol: Symbol, left_out: Collection[str], annotated: Collection[Parameter] = ()) -> str:
    """A signature without long defaults or the parameters `left_out`, and with only `annotated` ones annotated."""
    if symbol.kind == "property":
        return symbol.signature if len(symbol.signature) <= LONGEST_RESULT else ""
    parts: list[str] = []
    for parameter in (p for p in symbol.parameters if p.name not in left_out):
        if parameter.kind == "keyword-only" and not any(part.startswith("*") for part in parts):
            parts.append("*")
        text = _STARS.get(parameter.kind, "") + parameter.name
        if parameter in annotated and parameter.annotation:
            text += f": {parameter.annotation}"
        if not parameter.required and parameter.kind not in _STARS:
            text += f"={parameter.default if 0 < len(parameter.default) <= LONGEST_DEFAULT else '...'}"
        parts.append(text)
    if any(parameter.name in left_out for parameter in symbol.parameters):
        parts.append("...")
    call, comment, remark = (
        symbol.signature.rpartition("  # ") if symbol.signature.endswith("async") else (symbol.signature, "", "")
    )
    _, arrow, result = call.rpartition(") -> ")
    returns = f" -> {result}" if arrow and len(result) <= LONGEST_RESULT else ""
    return f"({', '.join(parts)}){returns}{comment}{remark}"
