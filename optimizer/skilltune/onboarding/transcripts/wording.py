"""Says what an agent wrote and was told in the library's own words, so that none of a user's data comes along.

A scan finds keys and addresses, but not a customer's name or a price. So nothing is copied unless it is known to be
public: a value gives way to its type, and a word that is not in the library's source to an ellipsis.
"""

import ast
import builtins
import re

from skilltune.sdk import Sdk
from skilltune.sdk.code_analysis import Call

_HIDDEN = "..."
_LONGEST_MESSAGE = 200
_MOST_ARGUMENTS = 8
_PYTHONS_WORDS = """
a an and are argument arguments attribute await awaited be but by callable can cannot expression for from given got
has import in instances is iterable keyword missing module multiple must name named no not NoneType object of one
only operand positional required subscriptable support supported takes to type unexpected unhashable unsupported used
value values was were
"""
# How Python itself reports a wrong guess at a name.
_NAME = r"'(?P<name>[A-Za-z_]\w{0,40})'"
_GUESSES = (
    re.compile(rf"'(?P<owner>[\w.]+)' (?:object )?has no attribute {_NAME}"),
    re.compile(rf"^(?P<owner>[\w.]+?)(?:\.__init__|\.__new__)?\(\) got an unexpected keyword argument {_NAME}"),
    re.compile(rf"cannot import name {_NAME} from '(?P<owner>[\w.]+)'"),
)
_PIECE = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")|\S*[/\\@]\S*|\w+""")
_TYPES = {ast.JoinedStr: "str", ast.Lambda: "function", ast.Dict: "dict", ast.DictComp: "dict", ast.ListComp: "list"}


class Wording:
    """Rewrites calls and error messages with the vocabulary of one SDK."""

    def __init__(self, sdk: Sdk) -> None:
        source = b"\n".join(sdk.sources.values()).decode(errors="replace")
        self._names = {*dir(builtins), "NoneType", *(part for name in sdk.members for part in name.split("."))}
        for symbol in sdk.symbols.values():
            self._names.update(symbol.name.split("."), (parameter.name for parameter in symbol.parameters))
        self._words = {*re.findall(r"[^\W\d]\w*", source), *_PYTHONS_WORDS.split(), *self._names}
        self._owners = {*sdk.members, *(symbol.qualified_name for symbol in sdk.symbols.values())}

    def error(self, kind: str, message: str) -> str:
        guessed = self._guessed(message)

        def public(found: re.Match[str]) -> str:
            piece = found[0]
            if piece[0] in "'\"":  # most often a value, which may be any word
                return piece if set(piece[1:-1].split(".")) <= self._names | guessed else _HIDDEN
            is_count = piece.isdigit() and len(piece) == 1 and "positional" in message
            return piece if piece in self._words or is_count else _HIDDEN

        # Signs are kept only if they are ASCII, since a word of another script is no less private for being one sign.
        text = re.sub(r"[^\w -&(-_a-~']", "", _PIECE.sub(public, message[: 5 * _LONGEST_MESSAGE]))
        text = re.sub(r"\.\.\.(?:[ ,.:-]*\.\.\.)+", _HIDDEN, text).strip()
        name = kind.rpartition(".")[2]
        return f"{name if name in self._words else 'Exception'}: {text:.{_LONGEST_MESSAGE}}".removesuffix(": ")

    def call(self, call: Call, literals: dict[str, ast.expr], error: str = "") -> str:
        """Such as `Table.search(..., limit=int)`. A keyword that `error` names is kept, though the library lacks it."""
        known = self._names | self._guessed(error)
        given = [_kind_of(argument, literals) for argument in call.node.args]
        given += [f"{k.arg if k.arg in known else _HIDDEN}={_kind_of(k.value, literals)}" for k in call.node.keywords]
        return f"{call.symbol.qualified_name}({', '.join(given[:_MOST_ARGUMENTS])})"

    def _guessed(self, message: str) -> set[str]:
        """The names that were tried on the library. One that was tried on anything else is the user's own."""
        guesses = (found for pattern in _GUESSES for found in pattern.finditer(message))
        return {found["name"] for found in guesses if found["owner"] in self._owners}


def _kind_of(node: ast.expr, literals: dict[str, ast.expr]) -> str:
    node = literals.get(node.id, node) if isinstance(node, ast.Name) else node
    if isinstance(node, ast.Constant):
        return repr(node.value) if isinstance(node.value, bool | None) else type(node.value).__name__
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        kind, item = type(node).__name__.lower(), _kind_of(node.elts[0], {}) if node.elts else _HIDDEN
        return kind if item == _HIDDEN else f"{kind}[{item}]"
    return _TYPES.get(type(node), _HIDDEN)
