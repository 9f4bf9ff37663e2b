"""Writes a task's prompt from its program: each call of the SDK is told by its docstring's summary and its inputs."""

import ast
import copy
import re
from collections.abc import Callable, Iterable

from pydantic import JsonValue

from skilltune.onboarding.drafting.programs import ExampleProgram
from skilltune.onboarding.drafting.runner import Callee, Observation, calls_in

_MOST_STEPS = 3
_LONGEST_DATA = 400
_LONGEST = 220
_FORMS = {
    "table": "a dict from each column's name to the list of its values",
    "text": "the result as a string",
    "set": "a list, in any order",
    "date": "a date",
    "time": "a time",
    "datetime": "a datetime",
    "timedelta": "a timedelta",
}
_KINDS = {bool: "boolean", int: "whole number", float: "number", str: "string", list: "list", dict: "dict"}
# Such a sentence points at other code, and says nothing by itself.
_POINTER = re.compile(
    r"(?i):\w+:`|>>>|\w\(|deprecated|\b(alias|equivalent|same as|similar to|variant|version of|see)\b|^like\b"
)
_NOUN_ROLE = re.compile(r":(?:class|exc|attr):`~?(?:\w*\.)*(\w+)`")  # Sphinx's link, which reads as plain words


class NoFairPromptError(Exception):
    """No fair prompt can be made of the program."""


def write_prompt(program: ExampleProgram, seen: Observation, packages: tuple[str, ...], prose: str) -> str:
    """The prompt for a program, from what running it showed. Raises `NoFairPromptError` if it cannot be told."""
    expression = copy.deepcopy(program.expression)
    calls = enumerate(calls_in(expression))
    callees = {call: seen.callees[n] for n, call in calls if n in seen.callees}
    writer = _PromptWriter(
        {call: callee for call, callee in callees.items() if callee.module.partition(".")[0] in packages},
        program,
        seen,
        {name for name, line in program.imports.items() if line.split()[1].partition(".")[0] in packages},
        prose,
    )
    ending = _ending(writer.visit(expression))
    if not 1 <= len(writer.steps) <= _MOST_STEPS:
        raise NoFairPromptError
    library = " and ".join(packages)
    if len(writer.steps) == 1:
        work = f"Use {library} for this. {writer.steps[0]}"
    else:
        work = "\n".join([f"Use {library} for these steps.", *(f"{n}. {s}" for n, s in enumerate(writer.steps, 1))])
    inputs = [writer.introduce(name) for name in writer.named]
    return "\n".join([*inputs, work, f"Answer with {form_of(seen.answer, seen.form)}{ending}."])


class _PromptWriter(ast.NodeTransformer):
    """Replaces each call of the SDK with the words for its result, and notes a step for it."""

    def __init__(
        self,
        callees: dict[ast.Call, Callee],
        program: ExampleProgram,
        seen: Observation,
        sdk_names: set[str],
        prose: str,
    ) -> None:
        self.steps: list[str] = []
        self.named: dict[str, None] = {}
        self._callees, self._program, self._seen = callees, program, seen
        self._sdk_names, self._prose = sdk_names, prose
        self._columns = {column for given in seen.inputs.values() for column in given.columns}

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._sdk_names and not node.id[0].isupper():
            raise NoFairPromptError
        if node.id in self._seen.inputs and node.id not in self._program.imports:
            self.named[node.id] = None
            return ast.Name(f"`{node.id}`")
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_constant = self._is_of_sdk(node) and node.attr[0].isupper()
        return ast.Name(node.attr) if is_constant else self.generic_visit(node)

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        if any(call in self._callees for call in calls_in(node)):
            raise NoFairPromptError
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not (callee := self._callees.get(node)):
            return self.generic_visit(node)
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        is_method = isinstance(node.func, ast.Attribute) and not self._is_of_sdk(node.func)
        if not is_method and name != self._program.subject:
            if name[:1].isupper():
                return ast.Name(f"a {name} made from {self._data(node)}")
            if self._picks_columns(node, callee):
                return ast.Name(f"column {joined_with_and([ast.unparse(argument) for argument in node.args])}")
        receiver = node.func
        while is_method and isinstance(receiver, ast.Attribute):  # past namespaces, as in `column.str.strip()`
            receiver = receiver.value
        start = self._words(receiver) if is_method else None
        given = arguments_in(node, callee, self._words)
        if not (request := request_in(callee.doc)):
            raise NoFairPromptError
        keywords = [keyword.arg for keyword in node.keywords if keyword.arg]
        remark = remark_in(self._prose, callee.doc, keywords) if name == self._program.subject else None
        if start:
            details = f"Apply this to {start}" + (f", where {joined_with_and(given)}." if given else ".")
        else:
            details = f"Here {joined_with_and(given)}." if given else ""
        self.steps.append(" ".join(filter(None, [request, remark, details])))
        return ast.Name(f"the result of step {len(self.steps)}")

    def introduce(self, name: str) -> str:
        given = self._seen.inputs[name]
        kind = f"{'an' if given.type[0] in 'AEIOUaeiou' else 'a'} {given.type}"
        about = f"{kind} with the columns {joined_with_and(list(map(repr, given.columns)))}" if given.columns else kind
        mentions = [
            statement
            for statement in self._program.inputs
            if any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(statement))
        ]
        match mentions:
            case [ast.Assign(targets=[ast.Name()], value=value)] if len(ast.unparse(value)) <= _LONGEST_DATA:
                used = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
                if used & (self._seen.inputs.keys() - self._program.imports.keys()):
                    pass  # its text would lean on a name that the prompt does not give
                elif not used & self._sdk_names:
                    about = ast.unparse(value)
                elif isinstance(value, ast.Call) and given.type in ast.unparse(value.func) and value.args:
                    about = f"{kind} made from {self._data(value)}"
        return f"`{name}` is already defined: {about}."

    def _data(self, call: ast.Call) -> str:
        if any(inner in self._callees for inner in calls_in(call)[1:]):
            raise NoFairPromptError
        given = [*map(ast.unparse, call.args), *map(ast.unparse, call.keywords)]
        text = joined_with_and(given) if given else "nothing"
        for name in self._sdk_names:
            text = re.sub(rf"(?<![\w.']){name}\.(?=[A-Z])", "", text)
        return text

    def _picks_columns(self, call: ast.Call, callee: Callee) -> bool:
        names = [getattr(argument, "value", None) for argument in call.args]
        is_picker = callee.name.lower().rpartition(".")[2] in ("col", "column")
        return is_picker and bool(names) and all(isinstance(name, str) and name in self._columns for name in names)

    def _is_of_sdk(self, node: ast.AST) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id in self._sdk_names

    def _words(self, node: ast.expr) -> str:
        if len(words := ast.unparse(self.visit(node))) > _LONGEST_DATA:
            raise NoFairPromptError
        return words


def arguments_in(call: ast.Call, callee: Callee, words_for: Callable[[ast.expr], str]) -> list[str]:
    """Says what each parameter is given, as in "start at is 5"."""
    values: dict[str, list[str]] = {}
    parameters = list(callee.parameters)
    for argument in call.args:
        if isinstance(argument, ast.Starred):
            raise NoFairPromptError
        name = parameters[0] if parameters else "*input"
        parameters = parameters if name.startswith("*") else parameters[1:]
        values.setdefault(_spoken(name), []).append(words_for(argument))
    for keyword in call.keywords:
        if keyword.arg is None:
            raise NoFairPromptError
        # A keyword that is no parameter is the caller's own label, and must be spelt exactly.
        name = _spoken(keyword.arg) if keyword.arg in callee.parameters else f"the one named {keyword.arg!r}"
        values[name] = [words_for(keyword.value)]
    return [f"{name} {'is' if len(words) == 1 else 'are'} {joined_with_and(words)}" for name, words in values.items()]


def _spoken(parameter: str) -> str:
    return parameter.strip("*_").replace("_", " ")


def _ending(rest: ast.expr) -> str:
    """The words for what plain Python does with the last step's result."""
    match rest:
        case ast.Name():
            return ""
        case ast.Call(func=ast.Name(id="list" | "tuple" | "set" | "dict"), args=[inner], keywords=[]):
            return _ending(inner)
        case ast.Call(func=ast.Name(id="map"), args=[ast.Name(id="list" | "tuple"), inner]):
            return _ending(inner)
        case ast.ListComp(
            elt=ast.Call(func=ast.Name(id="list" | "tuple"), args=[ast.Name()]),
            generators=[ast.comprehension(iter=inner, ifs=[])],
        ):
            return _ending(inner)
        case ast.Call(func=ast.Name(id="sorted"), args=[ast.Name()], keywords=[]):
            return ", sorted"
        case ast.Call(func=ast.Name(id="str"), args=[ast.Name()]):
            return ": the result as text"
        case ast.Call(func=ast.Name(id="len"), args=[inner]) if not _ending(inner):
            return ": the length of the result"
        case ast.Attribute(value=ast.Name(), attr=attribute):
            return f": the result's {_spoken(attribute)}"
    raise NoFairPromptError


def request_in(doc: str) -> str | None:
    """A docstring's first sentence as an instruction, or None if it would not do as one."""
    sentence = _NOUN_ROLE.sub(lambda role: re.sub(r"(?<=[a-z])(?=[A-Z])", " ", role[1]).lower(), _first_sentence(doc))
    if _POINTER.search(sentence) or not len(sentence.split()) >= 3 or len(sentence) > _LONGEST:
        return None
    verb, _, rest = _unmarked(sentence).partition(" ")
    if re.fullmatch(r"[A-Z][a-z]+[^siu]s", verb) and not rest.startswith(("of ", "are ", "that ")):
        verb = re.sub(r"(?<=ss|sh|ch)es$|s$", "", re.sub(r"ies$", "y", verb))
    verb = "Get" if verb in ("Return", "Yield") else verb
    return f"{verb[:1].upper()}{verb[1:]} {rest.rstrip('.:, ')}."


def remark_in(prose: str, doc: str, keywords: Iterable[str]) -> str | None:
    """The prose before an example, if it explains a keyword of the call and quotes no data, which will change."""
    sentence = _first_sentence(prose)
    explains = any(re.search(rf"[`*]{re.escape(keyword)}\b", sentence) for keyword in keywords)
    if not explains or _POINTER.search(sentence) or re.search(r"[\d=]|---", sentence) or len(sentence) > _LONGEST:
        return None
    return None if sentence == _first_sentence(doc) else f"{_unmarked(sentence).rstrip('.:, ')}."


def form_of(answer: JsonValue, form: str) -> str:
    if form in _FORMS:
        return _FORMS[form]
    kind = f"a {_KINDS.get(type(answer), 'value')}"
    items = {_KINDS.get(type(item)) for item in answer if item is not None} if isinstance(answer, list) else set()
    return f"{kind} of {items.pop()}s" if len(items) == 1 else kind


def joined_with_and(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _first_sentence(text: str) -> str:
    paragraph = " ".join(re.split(r"\n\s*\n|\n\s*(?=:\w+[ :]|>>>)", text.strip())[0].split())
    return re.split(r"(?<!e\.g\.)(?<!i\.e\.)(?<=\.) (?=[A-Z*`])", paragraph)[0]


def _unmarked(text: str) -> str:
    plain = re.sub(r"`+|(?<!\w)\*+(?=\w)|(?<=\w)\*+(?!\w)", "", text)
    return re.sub(r"(?<=[a-z])_(?=[a-z])", " ", plain)
