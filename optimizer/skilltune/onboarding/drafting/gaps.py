"""Writes the prompt for a whole script: the user's code, with words in the place of its calls of the SDK."""

import ast
import copy
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from skilltune.onboarding.drafting.programs import Script, code_of
from skilltune.onboarding.drafting.prompts import NoFairPromptError, arguments_in, joined_with_and, request_in
from skilltune.onboarding.drafting.runner import Callee, calls_in

_MOST_NAMES = 3
_MOST_GAPS = 6
_PROMPT = """\
I am writing this script with {library}, and do not know the right {calls} for {marks}.

```python
{code}
```

{gaps}

Finish the script and run it. Answer with exactly the text that it prints."""


def write_gap_prompt(
    script: Script, callees: Mapping[ast.Call, Callee], library: str, preferred: Sequence[str]
) -> tuple[str, str] | None:
    """The prompt, and the first name that it leaves out. None if no name can be left out fairly.

    `callees` has the calls of the SDK, and `preferred` has their names, in the order in which to try them.
    """
    names: list[str] = []
    prompt = ""
    for name in preferred:
        with suppress(NoFairPromptError):
            if len(names) < _MOST_NAMES:
                prompt = _prompt(script, callees, library, [*names, name])
                names.append(name)
    return (prompt, names[0]) if names else None


def name_called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _prompt(script: Script, callees: Mapping[ast.Call, Callee], library: str, names: Sequence[str]) -> str:
    statements = copy.deepcopy(script.statements)
    copies = zip(calls_in(*statements), calls_in(*script.statements), strict=True)
    cutter = _GapCutter(
        {new: callees[old] for new, old in copies if old in callees and name_called(old) in names}, script
    )
    imports = [line for line in script.import_lines if set(names).isdisjoint(line.split())]
    code = code_of(imports, list(map(cutter.visit, statements)))
    gaps = "\n".join(f"- {mark}: {words}" for words, mark in cutter.marks.items())
    # A call that was never reached, a bare decorator or a subclass would spell the name out.
    spellings = (rf"\b{name}\b" if name in script.imports else rf"\b{name}\(|\.{name}\b" for name in names)
    is_spelt = any(re.search(spelling, f"{code}\n{gaps}") for spelling in spellings)
    if is_spelt or len(cutter.marks) > _MOST_GAPS:
        raise NoFairPromptError
    calls = "call" if len(cutter.marks) == 1 else "calls"
    marks = joined_with_and(list(cutter.marks.values()))
    return _PROMPT.format(library=library, calls=calls, marks=marks, code=code, gaps=gaps)


class _GapCutter(ast.NodeTransformer):
    """Replaces each of the calls with a mark, and notes the words for it. Equal calls share a mark."""

    def __init__(self, callees: Mapping[ast.Call, Callee], script: Script) -> None:
        self.marks: dict[str, str] = {}  # by their words
        self._callees, self._imports = callees, script.imports

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if not (callee := self._callees.get(node)):
            return node
        if not (request := request_in(callee.doc)):
            raise NoFairPromptError
        given = arguments_in(node, callee, lambda argument: f"`{ast.unparse(argument)}`")
        receiver = ast.unparse(node.func.value) if isinstance(node.func, ast.Attribute) else ""
        is_imported = re.fullmatch(r"[\w.]+", receiver) and receiver.partition(".")[0] in self._imports
        if receiver and not is_imported:
            details = f"Use `{receiver}`" + (f", where {joined_with_and(given)}." if given else ".")
        else:
            details = f"Here {joined_with_and(given)}." if given else ""
        return ast.Name(
            self.marks.setdefault(f"{request} {details}".strip(), f"TODO_{len(self.marks) + 1}"), ast.Load()
        )
