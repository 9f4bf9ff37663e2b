"""Runs pieces of code in one namespace, and keeps track of the answer."""

from __future__ import annotations

import _ast
import builtins
import os
import sys
from types import ModuleType

from .answers import serialise, settle, spelling
from .check import CheckRunner
from .failures import AGENT_FILE, CHECK_FILE, ErrorDescriber
from .imports import suppress
from .printed import PrintRecorder
from .sdk_log import SdkLog
from .setup_state import SetupState
from .tracer import CallTracer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from typing import Any, NoReturn

_COROUTINE_FLAG = 0x80  # inspect.CO_COROUTINE, without the import
# Held here, so that code which replaces the built-in names cannot turn a later check into nothing.
_compile, _evaluate = compile, eval
_PURE = {"abs", "bool", "dict", "float", "int", "len", "list", "max", "min", "round", "set", "sorted", "str", "sum"}
_EFFECTS = ("write", "save", "seek", "system", "truncate")


class Repl:
    """Runs a task's setup, the agent's turns and the check, each on the host's request."""

    def __init__(self, tracer: CallTracer, log: SdkLog) -> None:
        self._tracer = tracer
        self._log = log
        self._errors = ErrorDescriber()
        # A real module, so that pickle and dataclasses find what the code defines.
        main = sys.modules["__main__"] = ModuleType("__main__")
        self._names = vars(main)
        self._printed = PrintRecorder()
        self._setup_state: SetupState | None = None
        self._loop: Any = None
        self._turns = 0
        self._answer: list[object] = []  # at most one value
        self._answer_texts: list[str] = []
        self._answer_is_final = False
        self._submitted: list[object] = []  # at most one value, from the current call
        # The usual exit() closes standard input first.
        vars(builtins).update(submit=self._submit, exit=sys.exit, quit=sys.exit)

    @property
    def final_answer(self) -> list[object]:
        """The value that was submitted, if any was."""
        return self._answer if self._answer_is_final else []

    def setup(self, code: str) -> dict[str, object]:
        error = self._attempt(lambda: self._execute(self._parse(code, "<setup>"), "<setup>", self._names))
        return {"error": error, "trace": self._log.take()}

    def run(self, code: str) -> dict[str, object]:
        self._setup_state = self._setup_state or SetupState(self._names)
        self._turns += 1
        self._submitted = []
        self._printed.clear()
        if "pprint" in code:
            self._printed.note_pprint()
        reply: dict[str, object] = {}
        with self._tracer.watching(code):
            reply["error"] = self._attempt(lambda: self._run_turn(code, reply))
        # An answer that is followed by a crash is no answer.
        if reply["error"] and not self._answer_is_final:
            self._answer, self._answer_texts, reply["new_answer"] = [], [], []
        is_shown = not (reply["error"] or self._answer_is_final)
        reply["printed"] = list(dict.fromkeys([*self._answer_texts, *(self._printed.texts() if is_shown else ())]))
        reply["echo"] = self._printed.echoed if is_shown and not self._printed.used_stderr else None
        reply["submitted"] = bool(self._submitted)
        reply["called"] = list(self._tracer.called)
        reply["called_directly"] = list(self._tracer.called_directly)
        reply["returned"] = list(self._tracer.returned)
        reply["trace"] = self._log.take()
        return reply

    def check(self, code: str) -> dict[str, object]:
        setup_state = self._setup_state or SetupState(self._names)
        setup_state.restore()
        check = CheckRunner(setup_state, self._answer[0] if self._answer else None, self._await)

        def execute(tree: Any, names: dict[str, Any]) -> object:
            return self._execute(tree, CHECK_FILE, names)

        return {"error": self._attempt(lambda: check.run(code, self._parse(code, CHECK_FILE), execute))}

    def _attempt(self, action: Callable[[], object]) -> dict[str, str] | None:
        try:
            action()
        except BaseException as error:
            return self._errors.describe(error)
        finally:
            for stream in (sys.stdout, sys.stderr):
                with suppress(Exception):
                    stream.flush()
        return None

    def _run_turn(self, code: str, reply: dict[str, object]) -> None:
        filename = f"{AGENT_FILE}{self._turns}>"
        tree = self._parse(code, filename)
        last = tree.body.pop().value if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
        if "__file__" in code:  # only then, since multiprocessing would look for the file
            self._names.setdefault("__file__", f"{os.environ['HOME']}/main.py")
        value = None
        try:
            self._execute(tree, filename, self._names)
            value = last and self._execute(_ast.Expression(last), filename, self._names)
        except SystemExit as stop:
            if stop.code not in (None, 0) and self._printed.last() and not self._submitted:
                raise
            if isinstance(stop.code, str):
                self._printed.echo(f"{stop.code}\n")
        except BaseException:
            # Code that caught submit's exit and ran on had already finished.
            if not self._submitted:
                raise
        if value is not None and not self._submitted and not (_is_for_its_effect(last) and self._printed.last()):
            self._printed.echo(f"{value!r}\n")
        if offered := self._offered(value, last):
            # A generator's body runs only now, and may raise.
            answer = settle(offered[0], self._names, submitted=bool(self._submitted))
            is_printed = not self._submitted and offered[0] is not value
            # A call that follows a printed answer may have been made for its effect, so what was printed still counts.
            kept = [] if self._submitted or is_printed or _is_for_its_value(last) else self._answer_texts
            plain = serialise(answer)
            self._answer_texts = self._printed.texts() if is_printed else [*kept, *spelling(answer, plain)]
            self._answer, self._answer_is_final, reply["new_answer"] = [answer], bool(self._submitted), [plain]

    def _offered(self, value: object, last: object) -> list[object]:
        """This turn's answer, if it has one. `value` is that of `last`, the expression that ended its code."""
        if self._submitted or self._answer_is_final:
            return self._submitted
        shown = self._printed.last()
        if value is None or (_is_for_its_effect(last) and (shown or self._answer)):
            return shown
        is_label = bool(shown) and isinstance(shown[0], str) and shown[0].rstrip().endswith((":", "..."))
        return shown if shown and not is_label and not _is_for_its_value(last) else [value]

    def _parse(self, code: str, filename: str) -> Any:
        self._errors.remember(filename, code)
        return _compile(code, filename, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)

    def _execute(self, tree: Any, filename: str, names: dict[str, Any]) -> object:
        mode = "eval" if isinstance(tree, _ast.Expression) else "exec"
        # optimize=0 keeps a check's asserts whatever PYTHONOPTIMIZE says.
        compiled = _compile(tree, filename, mode, _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True, optimize=0)
        value = _evaluate(compiled, names)
        return self._await(value) if compiled.co_flags & _COROUTINE_FLAG else value

    def _await(self, coroutine: Coroutine[Any, Any, object]) -> object:
        import asyncio

        if self._loop is None or self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(coroutine)
        try:
            return self._loop.run_until_complete(task)
        finally:
            # If another task exited, this one must not resume during a later call.
            task.cancel()

    def _submit(self, value: object) -> NoReturn:
        """Gives the final answer and stops the code."""
        self._submitted = self._submitted or [value]
        # The one exception that passes through `except Exception`, event loops and threads without noise.
        raise SystemExit


def _is_for_its_value(node: Any) -> bool:
    """Whether a last line is there for its value: it can have no effect, and is no note in quotes."""
    is_note = isinstance(node, _ast.Constant) and isinstance(node.value, (str, type(...)))
    return not is_note and not _may_act(node)


def _is_for_its_effect(node: Any) -> bool:
    """Whether a last line is there for what it does, and its value is only a count of bytes or a status."""
    name = getattr(getattr(node, "func", None), "attr", "")
    return name.partition("_")[0] in _EFFECTS or name in ("writerow", "writestr")


def _may_act(tree: Any) -> bool:
    nodes = [tree]
    for node in nodes:
        if isinstance(node, _ast.Await) or (isinstance(node, _ast.Call) and getattr(node.func, "id", "") not in _PURE):
            return True
        if isinstance(node, list):
            nodes += node
        elif isinstance(node, _ast.AST):
            nodes += vars(node).values()
    return False
