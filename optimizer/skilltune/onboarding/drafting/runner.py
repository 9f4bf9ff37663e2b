"""Runs a library's examples in the sandbox, to see what they call and return."""

import ast
import copy
from contextlib import ExitStack
from importlib import resources

from pydantic import JsonValue, ValidationError

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.frozen import Frozen
from skilltune.onboarding.drafting.programs import ExampleProgram
from skilltune.sandbox import Session

_SECONDS = 10


class Callee(Frozen):
    """A function that an example called, as the sandbox saw it."""

    module: str
    name: str
    doc: str
    parameters: tuple[str, ...]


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


def calls_in(expression: ast.expr) -> list[ast.Call]:
    return [node for node in ast.walk(expression) if isinstance(node, ast.Call)]


class ExampleRunner:
    """Runs examples in one long session, which is quick. The tasks that are kept are checked again in fresh ones."""

    def __init__(self, environment: CandidateEnvironment) -> None:
        self._environment = environment
        self._open = ExitStack()
        self._session: Session | None = None

    def observe(self, program: ExampleProgram, reference: tuple[str, str] | None = None) -> Observation | None:
        """Runs a program, and compares it with the `reference` value, if any. None if it does not run."""
        expression = copy.deepcopy(program.expression)
        for number, call in enumerate(calls_in(expression)):
            call.func = ast.Call(ast.Name("_note"), [ast.Constant(number), call.func], [])
        setup = "\n".join([*program.imports_for([program.expression]), program.setup])
        session = self._session or self._start()
        execution = session.run(f"submit(observe({setup!r}, {ast.unparse(expression)!r}, {reference!r}))")
        if not execution.alive:
            self.close()
        try:
            return Observation.model_validate(execution.answer) if execution.submitted and not execution.error else None
        except ValidationError:
            return None

    def close(self) -> None:
        self._session = None
        self._open.close()

    def _start(self) -> Session:
        candidate = self._environment.start.candidate
        policy = self._environment.policy(candidate)
        limits = policy.limits.model_copy(update={"seconds": min(policy.limits.seconds, _SECONDS)})
        session = self._environment.session(candidate, policy=policy.model_copy(update={"limits": limits}))
        self._session = self._open.enter_context(session)
        self._session.setup(resources.files(__package__).joinpath("inside.py").read_text(encoding="utf-8"))
        return self._session
