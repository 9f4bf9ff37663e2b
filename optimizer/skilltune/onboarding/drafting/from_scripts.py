"""Drafts a task from a whole example: to finish the script, and say what it prints.

This serves a library whose work is no single expression, such as a simulation.
"""

import ast
import copy
import re
from collections.abc import Callable, Mapping

from skilltune.onboarding.drafting.drafts import Flaw, TaskDraft
from skilltune.onboarding.drafting.examples import Example, Step, compared
from skilltune.onboarding.drafting.gaps import name_called, write_gap_prompt
from skilltune.onboarding.drafting.programs import Script
from skilltune.onboarding.drafting.runner import ExampleRunner, ScriptRun, agrees, calls_in
from skilltune.onboarding.drafting.soundness import answer_flaw, names_the_call, prompt_flaw, shows
from skilltune.onboarding.drafting.variation import variations
from skilltune.sdk import Sdk
from skilltune.tasks import Task

_LONGEST_SCRIPT = 3500
_GUESSABLE = re.compile(r"\W*(True|False|None|0|1)?\W*")  # as a line of output
_NO_USERS_CODE = re.compile(r"(?<!self)\._[a-z]|\b(pytest|mock|unittest)\b")
_RANDOM = re.compile(r"\b((?:np\.|numpy\.)?random)\.\w+\(")


class ScriptDrafter:
    """Drafts tasks from whole scripts, with no model."""

    def __init__(
        self, sdk: Sdk, runner: ExampleRunner, uses: Mapping[str, float], is_topic: Callable[[str], bool]
    ) -> None:
        """`uses` counts the examples that use each name. A task must be about a symbol that `is_topic`."""
        self._sdk, self._runner, self._uses, self._is_topic = sdk, runner, uses, is_topic

    def draft(self, task_id: str, example: Example, script: Script) -> TaskDraft | Flaw | None:
        """None if the example shows nothing."""
        if len(script.code) > 2 * _LONGEST_SCRIPT or _NO_USERS_CODE.search(script.code):
            return Flaw("no_fair_prompt")
        run = self._runner.run(script)
        if not run or any(result.error for result in run.results[-len(script.steps) :]):
            return Flaw("does_not_run")
        if not _agrees(example, script, run):
            return Flaw("disagrees")
        if not (printing := _printing(script, run)):
            return None
        original = self._task(task_id, example, printing)
        if isinstance(original, Flaw) or example.source == "test":
            return original if isinstance(original, Flaw) else TaskDraft("test", original)
        for statements in variations(printing.statements):
            task = self._task(task_id, example, printing.with_statements(statements))
            if isinstance(task, Task) and task.expected != original.expected:
                return TaskDraft(example.source, task)
        return TaskDraft(example.source, original, as_documented=True)

    def _task(self, task_id: str, example: Example, script: Script) -> Task | Flaw:
        run = self._runner.run(script)
        if not run or any(result.error for result in run.results):
            return Flaw("does_not_run")
        called = {call: (callee, callee.symbol_in(self._sdk)) for call, callee in run.callees_of(script).items()}
        symbols = {name_called(call): symbol for call, (_, symbol) in called.items() if symbol}
        if any(result.deprecation for result in run.results):
            return Flaw("deprecated")
        answer = "".join(result.printed for result in run.results).strip()
        if all(map(_GUESSABLE.fullmatch, answer.splitlines())):
            return Flaw("trivial")
        if flaw := answer_flaw(answer):
            return flaw
        # What few examples use is what this one is about.
        preferred = sorted(
            symbols, key=lambda name: (not self._is_topic(symbols[name]), name != example.subject, self._uses[name])
        )
        callees = {call: callee for call, (callee, symbol) in called.items() if symbol}
        written = write_gap_prompt(script, callees, " and ".join(self._sdk.import_names), preferred)
        if not written or len(script.code) > _LONGEST_SCRIPT or not self._is_topic(symbols[written[1]]):
            return Flaw("no_fair_prompt")
        prompt, subject = written
        task = Task(
            id=task_id, prompt=prompt, expected=answer, solution=script.code, uses=symbols[subject], group=example.group
        )
        is_shown = all(_GUESSABLE.fullmatch(line) or shows(prompt, line) for line in answer.splitlines())
        return Flaw("given_away") if is_shown or names_the_call(task) else prompt_flaw(task) or task


def as_a_user_would_write(script: Script) -> Script:
    """The script with prints for its assertions, a seed for its random numbers, and no docstrings."""

    def rewritten(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        pairs = ((step, _Rewriter().visit(copy.deepcopy(step.statement))) for step in steps)
        return tuple(step._replace(statement=statement) for step, statement in pairs if isinstance(statement, ast.stmt))

    script = script._replace(context=rewritten(script.context), steps=rewritten(script.steps))
    unseeded = sorted(name for name in set(_RANDOM.findall(script.code)) if f"{name}.seed(" not in script.code)
    seeds = (Step(ast.parse(f"{name}.seed(1)").body[0]) for name in unseeded)
    return script._replace(context=(*seeds, *script.context))


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, ast.stmt) and (sides := compared(node)):
            return _print(max(sides, key=lambda side: not isinstance(side, ast.Constant | ast.List | ast.Dict)))
        match node:
            case ast.Assert() | ast.Expr(value=ast.Constant(value=str())):
                return None
            case ast.Expr(value=ast.Call(func=callee)) if ast.unparse(callee).startswith(
                ("pytest.fail", "self.assert")
            ):
                return None
        self.generic_visit(node)
        if getattr(node, "body", None) == []:
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
        return node


def _agrees(example: Example, script: Script, run: ScriptRun) -> bool:
    results = run.results[-len(script.steps) :]
    pairs = [(step.shown, result.output) for step, result in zip(script.steps, results, strict=True)]
    pairs.append((example.output, "".join(result.printed for result in results)))
    return all(agrees(shown, output) for shown, output in pairs if shown and shown.strip())


def _printing(script: Script, run: ScriptRun) -> Script | None:
    """The script without the context that failed, and with a print for each value that it shows. None if silent."""
    results = run.results[len(script.import_lines) :]
    statements = [step.statement for step, result in zip(script.context, results, strict=False) if not result.error]
    prints = False
    for step, result in zip(script.steps, results[len(script.context) :], strict=True):
        is_shown = bool(step.shown or step is script.steps[-1]) and bool(result.value) and " at 0x" not in result.value
        statement = step.statement
        statements.append(_print(statement.value) if is_shown and isinstance(statement, ast.Expr) else statement)
        prints = prints or is_shown or bool(result.printed)
    match statements:
        case [*_, ast.Assign(targets=[ast.Name(id=name)], value=value)] if not prints and calls_in(value):
            statements.append(_print(ast.Name(name, ast.Load())))
        case _ if not prints:
            return None
    # A test's expected value, which nothing compares with any more, would give the answer away.
    read = {n.id for s in statements for n in ast.walk(s) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    return script.with_statements(statement for statement in statements if not _is_idle(statement, read))


def _is_idle(statement: ast.stmt, read: set[str]) -> bool:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            return name not in read and not calls_in(value)
    return False


def _print(value: ast.expr) -> ast.stmt:
    return ast.Expr(ast.Call(ast.Name("print", ast.Load()), [value], []))
