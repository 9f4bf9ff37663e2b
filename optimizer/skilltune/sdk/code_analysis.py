"""Reads code against an SDK's types, without running it, to see what it calls and what it expects back."""

import ast
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from skilltune.sdk.symbols import Sdk, Symbol
from skilltune.sdk.syntax import parse_leniently

_BUILT_IN_METHODS = {name for kind in (str, bytes, list, dict, set) for name in dir(kind)} | {"read", "write", "close"}


class Call(NamedTuple):
    """A call of one of the SDK's symbols."""

    symbol: Symbol
    node: ast.Call


class Absent(NamedTuple):
    """A name that the code looks for in a module or a class of the SDK, which lacks it."""

    owner: str
    name: str
    call: ast.Call | None = None


class Handling(NamedTuple):
    """Something that the code does with what a symbol returned, or with an item of that."""

    symbol: str
    how: str  # an attribute's name, or "[]", "()", "len" or "for"


@dataclass
class CodeAnalysis:
    """What a piece of code does with an SDK, as far as reading it can tell."""

    used: dict[str, Symbol] = field(default_factory=dict)  # in the order of their first use
    calls: list[Call] = field(default_factory=list)
    absent: list[Absent] = field(default_factory=list)
    handlings: list[Handling] = field(default_factory=list)
    item_handlings: list[Handling] = field(default_factory=list)
    literals: dict[str, ast.expr] = field(default_factory=dict)  # what each variable was last given

    def literal(self, node: ast.expr) -> ast.expr:
        return self.literals.get(node.id, node) if isinstance(node, ast.Name) else node


def analyse(sdk: Sdk, turns: Iterable[str]) -> CodeAnalysis:
    """The turns run one after another, in one namespace."""
    analyser = _Analyser(sdk)
    for code in turns:
        with suppress(RecursionError):  # a small model may repeat itself for hundreds of terms
            analyser.visit(parse_leniently(code))
    return analyser.analysis


def symbols_used(sdk: Sdk, *turns: str) -> list[str]:
    return list(analyse(sdk, turns).used)


class _Value(NamedTuple):
    kind: Literal["module", "symbol", "instance", "result", "item", "absent", "foreign"]
    name: str
    made_by: str | None = None  # of an instance


_FOREIGN = _Value("foreign", "")  # from another library


class _Analyser(ast.NodeVisitor):
    def __init__(self, sdk: Sdk) -> None:
        self.analysis = CodeAnalysis()
        self._sdk = sdk
        # Agents forget their imports, and mean the same.
        self._names: dict[str, _Value | None] = {name: _Value("module", name) for name in sdk.import_names}

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            module, top = self._imported(alias.name), alias.name.partition(".")[0]
            self._names[alias.asname or top] = module if alias.asname else self._imported(top)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = self._imported(node.module or "")
        for alias in node.names:
            if alias.name != "*":
                self._names[alias.asname or alias.name] = module and self._member(module, alias.name)

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self._assign(target, value)
            if isinstance(target, ast.Name):
                self.analysis.literals[target.id] = node.value

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> None:
        if node.value:
            self.visit_Assign(ast.Assign([node.target], node.value))

    def visit_BinOp(self, node: ast.BinOp | ast.Compare) -> _Value | None:
        """Operators on an SDK's values, such as polars' expressions, mostly give another of them."""
        operands = [self.visit(part) for part in ast.iter_child_nodes(node)]
        return next((_Value("instance", each.name) for each in operands if each and each.kind == "instance"), None)

    def visit_withitem(self, node: ast.withitem) -> None:
        self._assign(node.optional_vars, self.visit(node.context_expr))

    def visit_For(self, node: ast.For | ast.comprehension) -> None:
        self._assign(node.target, self._handle(self.visit(node.iter), "for"))
        for part in [*node.body, *node.orelse] if isinstance(node, ast.For) else node.ifs:
            self.visit(part)

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> None:
        for generator in node.generators:
            self.visit_For(generator)
        self.visit(node.elt)

    visit_SetComp = visit_GeneratorExp = visit_ListComp  # noqa: N815
    visit_NamedExpr, visit_Compare = visit_AnnAssign, visit_BinOp  # noqa: N815

    def visit_Await(self, node: ast.Await) -> _Value | None:
        return self._value(node.value)

    def visit_Name(self, node: ast.Name) -> _Value | None:
        return self._names.get(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> _Value | None:
        base = self._value(node.value)
        self._handle(base, node.attr)
        if base is None or base.kind in ("result", "item"):
            return self._guess(node.attr)
        return None if base.kind == "absent" else self._member(base, node.attr)

    def visit_Subscript(self, node: ast.Subscript) -> _Value | None:
        base = self._value(node.value)
        self.visit(node.slice)
        getter = self._sdk.find(f"{base.name}.__getitem__") if base and base.kind == "instance" else None
        return self._result(self._use(getter)) if getter else self._handle(base, "[]")

    def visit_Call(self, node: ast.Call) -> _Value | None:
        function = self._value(node.func)
        if function and function.kind == "absent":
            owner, _, name = function.name.rpartition(".")
            self.analysis.absent.append(Absent(owner, name, node))
        arguments = [self._value(argument) for argument in (*node.args, *(k.value for k in node.keywords))]
        if function and function.kind == "symbol":
            symbol = self._sdk.symbols[function.name]
            self.analysis.calls.append(Call(symbol, node))
            return self._result(symbol)
        if isinstance(node.func, ast.Name) and node.func.id == "len" and arguments:
            self._handle(arguments[0], "len")
        self._handle(function, "()")
        return function if function == _FOREIGN else None

    def _value(self, node: ast.expr) -> _Value | None:
        value: _Value | None = self.visit(node)
        return value

    def _imported(self, dotted: str) -> _Value | None:
        first, *rest = dotted.split(".")
        value: _Value | None = _Value("module", first) if first in self._sdk.import_names else _FOREIGN
        for name in rest:
            value = self._member(value, name) if value and value.kind in ("module", "foreign") else None
        return value

    def _member(self, owner: _Value, name: str) -> _Value | None:
        sdk, dotted = self._sdk, f"{owner.name}.{name}"
        if owner == _FOREIGN:
            return owner
        if (holder := sdk.symbols.get(owner.name)) and name in holder.holds:
            return _Value("instance", holder.holds[name])
        if symbol := sdk.find(dotted):
            return self._reach(symbol)
        if dotted in sdk.members:
            return _Value("module", dotted)
        members = sdk.members.get(owner.name)
        if members is None or members & {name, "__getattr__"} or name.startswith("__"):
            return None if members and name in members else self._guess(name)
        self.analysis.absent.append(Absent(owner.name, name))
        return _Value("absent", dotted)

    def _guess(self, name: str) -> _Value | None:
        """On a value of unknown class: the member of a class that the code has met, or else the only one so named."""
        symbols = () if name in _BUILT_IN_METHODS else self._sdk.symbols.values()
        members = (s for s in symbols if s.kind in ("method", "property") and s.reach != "unlisted")
        namesakes = [symbol for symbol in members if symbol.name.endswith(f".{name}")]
        met = {symbol.returns for symbol in self.analysis.used.values()}
        familiar = [symbol for symbol in namesakes if symbol.name.rpartition(".")[0] in met]
        return self._reach((familiar or namesakes)[0]) if familiar or len(namesakes) == 1 else None

    def _reach(self, symbol: Symbol) -> _Value:
        return self._result(symbol) if self._use(symbol).kind == "property" else _Value("symbol", symbol.name)

    def _use(self, symbol: Symbol) -> Symbol:
        return self.analysis.used.setdefault(symbol.name, symbol)

    def _result(self, symbol: Symbol) -> _Value:
        return _Value("instance", symbol.returns, symbol.name) if symbol.returns else _Value("result", symbol.name)

    def _handle(self, value: _Value | None, how: str) -> _Value | None:
        """Gives an item of a result."""
        if value and value.kind == "item":
            self.analysis.item_handlings.append(Handling(value.name, how))
        elif value and (maker := value.name if value.kind == "result" else value.made_by):
            self.analysis.handlings.append(Handling(maker, how))
            return _Value("item", maker)
        return None

    def _assign(self, target: ast.expr | None, value: _Value | None) -> None:
        if isinstance(target, ast.Name):
            self._names[target.id] = value
        elif isinstance(target, ast.Attribute | ast.Subscript):
            self.visit(target.value)
