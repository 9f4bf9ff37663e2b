"""Rewrites working code to use a change's new spelling."""

import ast

from skilltune.sdk import Sdk, Symbol, symbols_used
from skilltune.sdk.syntax import parse_with_hidden
from skilltune.sdk.transforms import changes
from skilltune.sdk.transforms.source import last_name


def rewrite_calls(code: str, sdk: Sdk, change: changes.ApiChange) -> str | None:
    """The code with the change's new spelling, or None if that alters nothing. `sdk` is from before the change."""
    symbol = sdk.find(change.symbol)
    if symbol is None or symbol.name not in symbols_used(sdk, code):
        return None
    tree, hidden = parse_with_hidden(code)
    if hidden:  # it could not be written back
        return None
    before = ast.dump(tree)
    name = change.symbol.rpartition(".")[2]
    uses = _uses(tree, sdk, symbol, name)
    if isinstance(change, changes.AliasName | changes.Rename) and "." in symbol.qualified_name:
        for node in uses:
            if isinstance(node, ast.Attribute):
                _prefer(node, change.name)
    elif isinstance(change, changes.AliasName | changes.Rename | changes.Export):
        module, _, new = (changes.spellings(change) or ("", ""))[1].rpartition(".")
        tree = _Replacer(uses, ast.Name(f"_new_{new}")).visit(tree)
        futures = [i + 1 for i, node in enumerate(tree.body) if getattr(node, "module", "") == "__future__"]
        if uses:
            tree.body.insert(max(futures, default=0), ast.ImportFrom(module, [ast.alias(new, f"_new_{new}")], 0))
    else:
        for call in [node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.func in uses]:
            _rewrite_call(call, symbol, change)
    return ast.unparse(tree) + "\n" if ast.dump(tree) != before else None


def _uses(tree: ast.Module, sdk: Sdk, symbol: Symbol, name: str) -> list[ast.expr]:
    nodes = list(ast.walk(tree))
    paths = {root: root for root in sdk.import_names}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            paths |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}

    def is_use(node: ast.Name | ast.Attribute) -> bool:
        if "." in symbol.qualified_name:
            return isinstance(node, ast.Attribute) and node.attr == name
        root, dot, rest = ast.unparse(node).partition(".")
        return root in paths and sdk.find(paths[root] + dot + rest) == symbol

    return [n for n in nodes if isinstance(n, ast.Name | ast.Attribute) and isinstance(n.ctx, ast.Load) and is_use(n)]


def _prefer(node: ast.Attribute, new: str) -> None:
    """Renames an attribute. Syntax cannot tell `table.insert` from `a_list.insert`, so it falls back at run time."""
    chooser = (
        f"lambda it: __import__('types').SimpleNamespace({new}=it.{new} if hasattr(it, {new!r}) else it.{node.attr})"
    )
    if hasattr(list, node.attr) or hasattr(dict, node.attr) or hasattr(str, node.attr) or hasattr(set, node.attr):
        node.value = ast.Call(ast.parse(chooser, mode="eval").body, [node.value], [])
    node.attr = new


def _rewrite_call(call: ast.Call, symbol: Symbol, change: changes.ApiChange) -> None:
    parameter = getattr(change, "parameter", None)
    keyword = next((keyword for keyword in call.keywords if keyword.arg == parameter), None)
    positional = [p.name for p in symbol.parameters if p.kind.startswith("positional")][: len(call.args)]
    is_builtin = "." in symbol.qualified_name and any(hasattr(t, last_name(call)) for t in (list, dict, str, set))
    is_plain = len(positional) == len(call.args) and not any(isinstance(arg, ast.Starred) for arg in call.args)
    index = positional.index(parameter) if parameter in positional and is_plain and not is_builtin else None
    value = keyword.value if keyword else call.args[index] if index is not None else None
    if value is None:
        return
    if isinstance(change, changes.AliasKeyword | changes.RenameKeyword):
        if keyword:
            keyword.arg = change.name
        elif index is not None:
            call.keywords[:0] = map(ast.keyword, [change.name, *positional[index + 1 :]], call.args[index:])
            del call.args[index:]
    elif isinstance(change, changes.AcceptOneOrMany):
        if change.takes == "one":
            _Replacer([value], ast.List([value])).visit(call)
        elif isinstance(value, ast.List | ast.Tuple) and len(value.elts) == 1:
            _Replacer([value], value if isinstance(value.elts[0], ast.Starred) else value.elts[0]).visit(call)


class _Replacer(ast.NodeTransformer):
    def __init__(self, old: list[ast.expr], new: ast.expr) -> None:
        self._old, self._new = old, new

    def generic_visit(self, node: ast.AST) -> ast.AST:
        return self._new if node in self._old else super().generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return self.generic_visit(node)
