"""Matches a call's arguments to a symbol's parameters."""

import ast
from typing import NamedTuple

from skilltune.sdk.symbols import Symbol


class Binding(NamedTuple):
    """Which parameters a call gives, and what is wrong with its arguments."""

    given: dict[str, ast.expr]
    unknown: dict[str, ast.expr]
    missing: list[str]
    extra: int  # positional arguments with no place

    @property
    def fits(self) -> bool:
        return not (self.unknown or self.missing or self.extra)


def bind(symbol: Symbol, call: ast.Call) -> Binding:
    """Matches arguments to parameters as Python would. With a star among them, nothing is known to be missing."""
    kinds = {parameter.kind for parameter in symbol.parameters}
    by_place = [p.name for p in symbol.parameters if p.kind in ("positional-only", "positional or keyword")]
    by_name = {p.name for p in symbol.parameters if p.kind in ("positional or keyword", "keyword-only")}
    keywords = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    given = dict(zip(by_place, call.args, strict=False)) | {k: v for k, v in keywords.items() if k in by_name}
    is_spread = len(keywords) < len(call.keywords) or any(isinstance(argument, ast.Starred) for argument in call.args)
    required = [p.name for p in symbol.parameters if p.required and not p.kind.startswith("variadic")]
    return Binding(
        given=given,
        unknown={} if "variadic keyword" in kinds else {k: v for k, v in keywords.items() if k not in by_name},
        missing=[] if is_spread else [name for name in required if name not in given],
        extra=0 if is_spread or "variadic positional" in kinds else max(0, len(call.args) - len(by_place)),
    )
