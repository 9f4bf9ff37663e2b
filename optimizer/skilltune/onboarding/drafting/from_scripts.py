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
from skilltune.sdk import Sdk, names_reached
from skilltune.tasks import Task

_LONGEST_SCRIPT = 3500
_GUESSABLE = re.compile(r"\W*(True|False|None|0|1)?\W*")  # as a line of output
_NO_USERS_CODE = re.compile(r"(?<!self)\._[a-z]|\b(pytest|mock|unittest)\b")
_SET = re.compile(r"\{'[^']*', |set\(\{")  # of texts, whose order is by chance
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
        if not (printing := _printing(example, script, run)):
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
        if _SET.search(answer):
            return Flaw("unstable")
        # It is about what its own steps call and few other examples do.
        own = names_reached(step.statement for step in example.steps)
        preferred = sorted(
            filter(own.__contains__, symbols),
            key=lambda name: (not self._is_topic(symbols[name]), name != example.subject, self._uses.get(name, 0)),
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
        # A record that is made and printed only repeats its inputs.
        is_echo = len(script.steps) <= 2 and all(self._sdk.symbols[name].kind == "class" for name in symbols.values())
        return Flaw("given_away") if is_shown or is_echo or names_the_call(task) else prompt_flaw(task) or task


def as_a_user_would_write(script: Script) -> Script:
    """The script with prints for its assertions, a seed for its random numbers, and no docstrings."""

    def rewritten(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        pairs = ((step, _Rewriter().visit(copy.deepcopy(step.statement))) for step in steps)
        return tuple(step._replace(statement=statement) for step, statement in pairs if isinstance(statement, ast.stmt))

    return seeded(script._replace(context=rewritten(script.context), steps=rewritten(script.steps)))


def seeded(script: Script) -> Script:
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


def _printing(example: Example, script: Script, run: ScriptRun) -> Script | None:
    """The script with a print for each value that it shows, and less the context that failed. None if it is silent."""
    results = run.results[len(script.import_lines) :]
    context = [step.statement for step, result in zip(script.context, results, strict=False) if not result.error]
    own, prints = [], False
    for step, result in zip(script.steps, results[len(script.context) :], strict=True):
        is_shown = bool(step.shown and result.value) and " at 0x" not in result.value
        statement = step.statement
        own.append(_print(statement.value) if is_shown and isinstance(statement, ast.Expr) else statement)
        prints = prints or is_shown or bool(result.printed)
    match own[-1]:
        case _ if prints:
            pass
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call()) if example.source in ("readme", "docs"):
            own.append(_print(ast.Name(name, ast.Load())))  # a page often ends a block with its result
        case _:
            return None
    return script.with_statements(_without_idle(context, own))


def _without_idle(context: list[ast.stmt], own: list[ast.stmt]) -> list[ast.stmt]:
    """Leaves out variables that nothing reads, such as a test's expected value, which would give the answer away."""
    statements = [*context, *own]
    for statement in statements[::-1]:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if statement in context or not calls_in(value):
                names = (node for each in statements for node in ast.walk(each) if isinstance(node, ast.Name))
                if not any(node.id == name and isinstance(node.ctx, ast.Load) for node in names):
                    statements.remove(statement)
    return statements


def _print(value: ast.expr) -> ast.stmt:
    return ast.Expr(ast.Call(ast.Name("print", ast.Load()), [value], []))
