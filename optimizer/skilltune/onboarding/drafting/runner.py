"""Runs a library's examples in the sandbox, to see what they call and return."""

import ast
import copy
import doctest
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import resources
from typing import TypeVar

from pydantic import JsonValue, ValidationError

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.frozen import Frozen
from skilltune.onboarding.drafting.programs import ExampleProgram, Script
from skilltune.sandbox import Session
from skilltune.sdk import Sdk
from skilltune.skill import Candidate

Seen = TypeVar("Seen", bound=Frozen)

_SECONDS = 10
_LENIENT = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS


class Callee(Frozen):
    """A function that an example called, as the sandbox saw it."""

    module: str
    name: str
    doc: str
    parameters: tuple[str, ...]

    def symbol_in(self, sdk: Sdk) -> str | None:
        """Its name as a symbol. Its `__module__` may say where it is exported or where it is defined."""
        if f"{self.module}.{self.name}" in sdk.symbols:
            return f"{self.module}.{self.name}"
        path = self.module.replace(".", "/")
        files = (f"/{path}.py", f"/{path}/__init__.py", f"/{path}.pyi")
        namesakes = (symbol for symbol in sdk.symbols.values() if symbol.qualified_name == self.name)
        return next((symbol.name for symbol in namesakes if f"/{symbol.file}".endswith(files)), None)


class Input(Frozen):
    """A variable that an example's set-up defined."""

    type: str
    columns: tuple[str, ...]


class Observation(Frozen):
    """What running an example showed: its calls, its inputs and its answer."""

    callees: dict[int, Callee]  # by position in `calls_in`
    inputs: dict[str, Input]
    deprecated: bool
    equal: bool | None
    shown: tuple[str, ...]
    conversion: str
    form: str
    answer: JsonValue


class StepResult(Frozen):
    """What one statement of a script did."""

    printed: str
    value: str  # an expression's repr, unless it gave None
    error: str
    deprecation: str

    @property
    def output(self) -> str:
        """What an interactive session would show."""
        return self.printed + self.value


class ScriptRun(Frozen):
    """What running a script showed."""

    callees: dict[int, Callee]  # by position in `calls_in`
    results: tuple[StepResult, ...]  # of its import lines, and then of its statements

    def callees_of(self, script: Script) -> dict[ast.Call, Callee]:
        """What each of the script's calls called, if it was reached."""
        calls = enumerate(calls_in(*script.statements))
        return {call: self.callees[number] for number, call in calls if number in self.callees}


def calls_in(*code: ast.AST) -> list[ast.Call]:
    return [node for tree in code for node in ast.walk(tree) if isinstance(node, ast.Call)]


def agrees(shown: str, output: str) -> bool:
    """Whether the output is what a document shows, as doctest would judge it leniently."""
    return doctest.OutputChecker().check_output(f"{shown.strip()}\n", f"{output.strip()}\n", _LENIENT)


class ExampleRunner:
    """Runs examples in long sessions, which is quick. The tasks that are kept are checked again in fresh ones."""

    def __init__(self, environment: CandidateEnvironment, candidate: Candidate | None = None) -> None:
        """The examples import the candidate's SDK, or else the start's."""
        self._environment = environment
        self._candidate = candidate or environment.start.candidate
        self._open = ExitStack()
        # Scripts have their own, since a library that has started its threads cannot be forked.
        self._sessions: dict[type, Session] = {}

    def observe(self, program: ExampleProgram, reference: tuple[str, str] | None = None) -> Observation | None:
        """Runs a program, and compares it with the `reference` value, if any. None if it does not run."""
        setup = "\n".join([*program.imports_for([program.expression]), program.setup])
        return self._ask(f"observe({setup!r}, {_noted([program.expression])[0]!r}, {reference!r})", Observation)

    def run(self, script: Script) -> ScriptRun | None:
        """Runs every statement of a script. None if it breaks a limit."""
        are_expressions = (isinstance(statement, ast.Expr) for statement in script.statements)
        steps = list(zip(_noted(script.statements), are_expressions, strict=True))
        return self._ask(f"run_script({script.import_lines!r}, {steps!r})", ScriptRun)

    def close(self) -> None:
        self._sessions.clear()
        self._open.close()

    def _ask(self, call: str, kind: type[Seen]) -> Seen | None:
        if kind not in self._sessions:
            self._sessions[kind] = self._start()
        execution = self._sessions[kind].run(f"submit({call})")
        if not execution.alive:
            self.close()
        try:
            return kind.model_validate(execution.answer) if execution.submitted and not execution.error else None
        except ValidationError:
            return None

    def _start(self) -> Session:
        policy = self._environment.policy(self._candidate)
        limits = policy.limits.model_copy(update={"seconds": min(policy.limits.seconds, _SECONDS)})
        opening = self._environment.session(self._candidate, policy=policy.model_copy(update={"limits": limits}))
        session = self._open.enter_context(opening)
        session.setup(resources.files(__package__).joinpath("inside.py").read_text(encoding="utf-8"))
        return session


def _noted(code: Sequence[ast.AST]) -> list[str]:
    """The code with each callee `f` as `_note(n, f)`."""
    code = copy.deepcopy(code)
    for number, call in enumerate(calls_in(*code)):
        call.func = ast.Call(ast.Name("_note"), [ast.Constant(number), call.func], [])
    return [ast.unparse(ast.fix_missing_locations(node)) for node in code]
