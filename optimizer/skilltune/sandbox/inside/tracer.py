"""Notices which of some named functions, methods and classes run.

It traces calls rather than wrapping the symbols, so the SDK is unchanged and every alias is covered.
"""

from __future__ import annotations

import sys
from types import BuiltinFunctionType, FrameType, FunctionType, MethodDescriptorType

from .failures import AGENT_FILE
from .imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Generators and coroutines: whoever drives them is on the stack, not whoever called them.
_GENERATOR_FLAG = 0x20
_DEFERRED_FLAGS = _GENERATOR_FLAG | 0x80 | 0x200


class _Target:
    """A Python function whose running means that the symbol `name` ran."""

    def __init__(self, name: str, function: FunctionType, owner: type | None) -> None:
        self.name = name
        self.function = function
        self._owner = owner

    def is_running_in(self, frame: FrameType) -> bool:
        code = frame.f_code
        # The wrappers that one decorator makes share their code, and differ in what they close over.
        for index, cell in enumerate(self.function.__closure__ or ()):
            with suppress(KeyError, ValueError):
                if frame.f_locals[code.co_freevars[index]] is not cell.cell_contents:
                    return False
        # So does an inherited method, which differs in its instance.
        if self._owner and code.co_argcount and code.co_varnames[0] in ("self", "cls"):
            first = frame.f_locals.get(code.co_varnames[0])
            return self._owner in (first if isinstance(first, type) else type(first)).__mro__
        return True


class CallTracer:
    """Records which of the named symbols were called, by the agent's own code or not, and which returned."""

    def __init__(
        self,
        names: list[str],
        agents_files: tuple[str, ...] = (AGENT_FILE,),
        report: Callable[..., None] = lambda **news: None,
    ) -> None:
        """The files of the agent's own code begin with one of `agents_files`. `report` hears of each fact once."""
        self._report = report
        self._agents_files = agents_files
        self.called: set[str] = set()
        self.called_directly: set[str] = set()
        self.returned: set[str] = set()
        self._names = names
        # A call that one of these makes is not the agent's, even into another, such as an SDK's into sqlite3.
        self._packages = {name.partition(".")[0] for name in names}
        self._unresolved = list(names)
        self._by_code: dict[int, list[_Target]] = {}
        self._native: dict[str, list[tuple[str, object]]] = {}
        self._words: set[str] = set()
        self._active = False
        if names:
            import threading

            # From the start, because a pool that the setup creates may do the agent's work later.
            threading.settrace(self._on_call)

    def watching(self, code: str) -> CallTracer:
        """The context to enter while `code` runs."""
        if self._names:
            import re

            self._words.update(re.findall(r"\w+", code))
            self._unresolved = [name for name in self._unresolved if not self._resolve(name)]
        return self

    def __enter__(self) -> None:
        if self._names:
            self._active = True
            sys.settrace(self._on_call)
        # Only a profiler sees compiled functions, and it costs several times more.
        if self._native:
            sys.setprofile(self._on_native_call)

    def __exit__(self, *_: object) -> None:
        if self._names:
            sys.settrace(None)
            sys.setprofile(None)
            self._active = False

    def _resolve(self, name: str) -> bool:
        import pkgutil
        import threading

        try:
            symbol = pkgutil.resolve_name(name)
            parent = pkgutil.resolve_name(name.rpartition(".")[0])
            functions = _functions_of(symbol)
        except BaseException:
            # If the package is broken, the agent's own import will say how.
            return False
        if isinstance(symbol, (BuiltinFunctionType, MethodDescriptorType)):
            self._native.setdefault(symbol.__qualname__, []).append((name, symbol))
            threading.setprofile(self._on_native_call)
        owner = next((kind for kind in (symbol, parent) if isinstance(kind, type)), None)
        for function in functions:
            self._by_code.setdefault(id(function.__code__), []).append(_Target(name, function, owner))
        return True

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Callable[..., Any] | None:
        if id(frame.f_code) not in self._by_code or not self._active:
            return None
        names = []
        for target in self._by_code[id(frame.f_code)]:
            is_known = target.name in self.called_directly and target.name in self.returned
            if not is_known and target.is_running_in(frame):
                deferred = frame.f_code.co_flags & _DEFERRED_FLAGS
                self._note(target.name, None if deferred else frame.f_back)
                names.append(target.name)
        return None if self.returned.issuperset(names) else self._follow(frame, names)

    def _follow(self, frame: FrameType, names: list[str]) -> Callable[..., Any]:
        """A trace function for one call, to see how it ends."""
        frame.f_trace_lines = False
        raised: list[type] = []

        def on_event(frame: FrameType, event: str, argument: Any) -> Callable[..., Any]:
            if event == "exception":
                raised[:] = argument[:1]
            # An exit is no failure: it is how `submit` ends the code.
            elif event == "return" and (raised == [SystemExit] or _gave_a_value(frame, argument, bool(raised))):
                for name in names:
                    self._note_return(name)
            return on_event

        return on_event

    def _on_native_call(self, frame: FrameType, event: str, function: Any) -> None:
        if event in ("c_call", "c_return") and self._active:
            for name, symbol in self._native.get(function.__qualname__, ()):
                if function == symbol or isinstance(symbol, MethodDescriptorType):
                    self._note(name, frame)
                    if event == "c_return":
                        self._note_return(name)

    def _note_return(self, name: str) -> None:
        if name not in self.returned:
            self.returned.add(name)
            self._report(called=name, returned=True)

    def _note(self, name: str, caller: FrameType | None) -> None:
        is_direct = self._is_direct(name, caller)
        if name not in (self.called_directly if is_direct else self.called):
            self.called.add(name)
            if is_direct:
                self.called_directly.add(name)
            self._report(called=name, directly=is_direct)

    def _is_direct(self, name: str, caller: FrameType | None) -> bool:
        if caller and caller.f_code.co_filename.startswith(self._agents_files):
            return True
        while caller and not caller.f_code.co_filename.startswith(self._agents_files):
            if str(caller.f_globals.get("__name__")).partition(".")[0] in self._packages:
                return False
            caller = caller.f_back
        # A pool or an event loop made the call, and the stack does not say for whom.
        return name.rpartition(".")[2] in self._words


def _gave_a_value(frame: FrameType, value: object, saw_exception: bool) -> bool:
    """Whether a "return" event is a real one: it also comes when an exception leaves the frame, and at an `await`."""
    from opcode import opname

    code = frame.f_code
    operation = opname[code.co_code[frame.f_lasti]]
    if operation in ("RETURN_VALUE", "RETURN_CONST"):
        return True
    is_yield = code.co_flags & _GENERATOR_FLAG and (value is not None or not saw_exception)
    return bool(is_yield) or type(value).__name__ == "async_generator_wrapped_value"


def _functions_of(symbol: Any) -> list[FunctionType]:
    if isinstance(symbol, FunctionType):
        return [symbol]
    if isinstance(symbol, type):
        constructors = _functions_of(symbol.__init__) + _functions_of(symbol.__new__)  # type: ignore[misc]
        # With no constructor to see, a class is known by its methods.
        members = (member for member in vars(symbol).values() if not isinstance(member, type))
        return constructors or [function for member in members for function in _functions_of(member)]
    # Bound methods, properties, decorators that are objects, and partials.
    for attribute in ("__func__", "fget", "__wrapped__", "func"):
        if callable(inner := getattr(symbol, attribute, None)):
            return _functions_of(inner)
    return []
