"""Follows values through a piece of code, to tell which class's `filter` it calls."""

import ast
from collections.abc import Iterable
from contextlib import suppress

from skilltune.sdk.api import Sdk, Symbol
from skilltune.sdk.usage import parse_leniently

_FOREIGN = ""  # a value that is known not to be the SDK's
_EVERYDAY = {name for kind in (str, bytes, list, dict, set) for name in dir(kind)}


class Tracer:
    def __init__(self, sdk: Sdk) -> None:
        self._sdk = sdk
        self._namesakes: dict[str, list[Symbol]] = {}
        for name, symbol in sdk.symbols.items():
            if symbol.kind in ("method", "property") and symbol.reach != "unlisted":
                self._namesakes.setdefault(name.rpartition(".")[2], []).append(symbol)
        self._values: dict[str, str | None] = {}
        self._used: dict[str, None] = {}

    def symbols_used(self, pieces: Iterable[str]) -> list[str]:
        """The pieces run one after another, in one namespace."""
        self._values, self._used = {name: name for name in self._sdk.import_names}, {}
        for code in pieces:
            with suppress(RecursionError):
                self._value(parse_leniently(code))
        return list(self._used)

    def _value(self, node: ast.AST) -> str | None:
        """The dotted name of a module, a function or a class, which also stands for its instances. None if unknown."""
        match node:
            case ast.Name():
                return self._values.get(node.id)
            case ast.Attribute():
                return self._member(self._value(node.value), node.attr)
            case ast.Await():
                return self._value(node.value)
            case ast.Subscript():
                owner, _ = self._value(node.value), self._value(node.slice)
                return self._result(self._member(owner, "__getitem__")) if owner else None
            case ast.Call():
                function, *_ = map(self._value, (node.func, *node.args, *node.keywords))
                return self._result(function)
            case ast.BinOp() | ast.Compare():
                return next(filter(None, list(map(self._value, ast.iter_child_nodes(node)))), None)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.Assign():
                self._bind(node.targets, self._value(node.value))
            case ast.AnnAssign(value=ast.expr() as value) | ast.NamedExpr(value=value):
                self._bind([node.target], self._value(value))
            case ast.withitem():
                self._bind([node.optional_vars], self._value(node.context_expr))
            case _:
                for child in ast.iter_child_nodes(node):
                    self._value(child)
        return None

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                is_ours = (node.module or "").partition(".")[0] in self._sdk.import_names
                self._values[alias.asname or alias.name] = (
                    self._member(node.module, alias.name) if is_ours else _FOREIGN
                )
            else:
                top = alias.name.partition(".")[0]
                module = alias.name if alias.asname else top
                self._values[alias.asname or top] = module if top in self._sdk.import_names else _FOREIGN

    def _bind(self, targets: Iterable[ast.expr | None], value: str | None) -> None:
        for target in filter(None, targets):
            if isinstance(target, ast.Name):
                self._values[target.id] = value
            else:
                self._value(target)

    def _member(self, owner: str | None, name: str) -> str | None:
        if owner == _FOREIGN:
            return _FOREIGN
        holder = self._sdk.symbols.get(owner or "")
        if holder and name in holder.holds:
            return holder.holds[name]
        symbol = self._sdk.find(f"{owner}.{name}") if owner else None
        if owner and not holder and not symbol:
            return f"{owner}.{name}"  # a module, or a constant
        if symbol := symbol or self._guess(name):
            self._used[symbol.name] = None
            return symbol.returns if symbol.kind == "property" else symbol.name
        return None

    def _guess(self, name: str) -> Symbol | None:
        """On a value of unknown class: the member of a class that the code has met, or else the only one so named."""
        namesakes = () if name in _EVERYDAY else self._namesakes.get(name, ())
        met = {self._sdk.symbols[used].returns for used in self._used}
        familiar = (symbol for symbol in namesakes if symbol.name.rpartition(".")[0] in met)
        return next(familiar, namesakes[0] if len(namesakes) == 1 else None)

    def _result(self, function: str | None) -> str | None:
        symbol = self._sdk.symbols.get(function or "")
        return symbol.returns if symbol else _FOREIGN if function == _FOREIGN else None


def symbols_used(sdk: Sdk, code: str) -> list[str]:
    """The public symbols in the code, in order."""
    return Tracer(sdk).symbols_used([code])
