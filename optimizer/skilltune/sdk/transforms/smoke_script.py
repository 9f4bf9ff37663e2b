"""Writes programs for the sandbox: that both spellings of a change work, and that a new annotation is true."""

from collections.abc import Sequence

from skilltune.sdk import Sdk
from skilltune.sdk.transforms import changes
from skilltune.sdk.transforms.defaults import literal
from skilltune.sdk.transforms.editor import SdkEditor
from skilltune.sdk.transforms.forwarding import aliases, decorated_aliases, missing_checks
from skilltune.sdk.transforms.one_or_many import collection, run_time_types
from skilltune.sdk.transforms.parameters import function_of
from skilltune.sdk.transforms.source import parameters

# It runs on the SDK's Python, which may be 3.9.
_TOOLS = '''\
import contextlib, inspect, pkgutil, sys
from unittest.mock import MagicMock

class StopCall(BaseException):
    pass

class Holder:
    """An instance whose attributes have none of their own."""
    def __getattr__(self, name):
        return object()

def find(name):
    parent, _, last = name.rpartition(".")
    parent = pkgutil.resolve_name(parent)
    return inspect.getattr_static(parent, last) if inspect.isclass(parent) else getattr(parent, last)

def wrapped(name):
    found = find(name)
    found = found.__init__ if inspect.isclass(found) else found
    return getattr(found, "fget", None) or getattr(found, "__func__", found)

def function(name):
    return inspect.unwrap(wrapped(name))

def with_aliases(name):
    """The function under all decorators but those that accept another keyword."""
    def is_ours(it):
        return inspect.isfunction(it) and it.__code__.co_freevars == ("alias", "function", "of")
    return inspect.unwrap(wrapped(name), stop=is_ours)

def leads_to(old, new):
    """The new name is the old one or calls it, and takes nothing from a base that is outside the SDK."""
    parent, _, name = new.rpartition(".")
    parent = pkgutil.resolve_name(parent)
    for base in parent.__mro__[1:] if inspect.isclass(parent) else ():
        if base.__module__.partition(".")[0] != parent.__module__.partition(".")[0]:
            assert not {name, "__getattr__"} & set(vars(base)), f"the base {base.__name__} may answer to {name}"
    if find(old) is not find(new):
        holder = MagicMock()
        result = wrapped(new)(holder)
        if inspect.iscoroutine(result):
            with contextlib.suppress(TypeError):  # a stand-in cannot be awaited
                result.send(None)
        called = getattr(holder, old.rpartition(".")[2])
        assert result is called or called.called, f"{new} does not lead to {old}"

def reaches(name, keyword, value, holds, without=""):
    """Calls with stand-ins, and stops the call as soon as its variables satisfy `holds`."""
    target = function(name)
    own = inspect.signature(target).parameters.values()
    own = [p for p in own if p.name not in (keyword, without) and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    given = {p.name: MagicMock() for p in own if p.default is p.empty or p.name in INSISTED}
    given.update({keyword: value} if keyword else {})
    first = [n for n, p in inspect.signature(target).parameters.items() if p.kind is p.POSITIONAL_ONLY]
    def trace(frame, event, _):
        if frame.f_code is target.__code__:
            if holds(frame.f_locals):
                raise StopCall
            return trace
    sys.settrace(trace)
    try:
        result = with_aliases(name)(*[given.pop(n) for n in first if n in given], **given)
        (result.asend(None) if inspect.isasyncgen(result) else result).send(None)
    except StopCall:
        return
    finally:
        sys.settrace(None)
    raise AssertionError(f"{keyword} does not reach the body of {name}")

'''

_WATCH = """\
import collections.abc, dis, threading, types, typing

WATCHED, STARTED = [], {}

def is_a(value, hint):
    origin, inside = typing.get_origin(hint), typing.get_args(hint)
    if hint is typing.Any or isinstance(hint, typing.TypeVar) or type(value).__module__ == "unittest.mock":
        return True
    if origin in (typing.Union, getattr(types, "UnionType", typing.Union)):
        return any(is_a(value, member) for member in inside)
    if origin is typing.Literal:
        return value in inside
    if not isinstance(value, (int, float) if hint is float else origin or hint):
        return False
    if isinstance(value, dict) and len(inside) == 2:
        return all(is_a(key, inside[0]) and is_a(item, inside[1]) for key, item in value.items())
    if origin is tuple and inside and inside[-1] is not ...:
        return len(value) == len(inside) and all(map(is_a, value, inside))
    return not (inside and isinstance(value, (list, tuple, set, frozenset))) or all(is_a(v, inside[0]) for v in value)

def watch(symbol, name):
    target = function(symbol)
    alone = types.SimpleNamespace(__annotations__={name: target.__annotations__[name]})
    hint = typing.get_type_hints(alone, target.__globals__)[name]
    WATCHED.append((target, symbol, name, hint, set()))
    sys.settrace(on_call)
    threading.settrace(on_call)

def on_call(frame, event, _):
    own = [each for each in WATCHED if each[0].__code__ is frame.f_code]
    if not own:
        return None
    # A generator or a coroutine comes here again each time that it goes on.
    given = STARTED.setdefault(id(frame), dict(frame.f_locals))
    def on_return(frame, event, result):
        step = dis.opname[frame.f_code.co_code[frame.f_lasti]]
        # Tests pass wrong types on purpose, so a call that raises shows nothing.
        if event == "return" and not step.startswith(("YIELD", "RESUME")):
            STARTED.pop(id(frame), None)
        if event == "return" and step.startswith("RETURN"):
            for target, _, name, hint, seen in own:
                if name == "return" and (inspect.isgeneratorfunction(target) or inspect.isasyncgenfunction(target)):
                    continue
                value = result if name == "return" else given[name]
                if value is not frame.f_globals.get("_UNSET", WATCHED):
                    seen.add(verdict(value, hint))
        return on_return
    return on_return

def verdict(value, hint):
    try:
        return None if is_a(value, hint) else f"one has a {type(value).__name__} that does not fit"
    except TypeError:
        return "its type cannot be checked at run time"

def unproven():
    sys.settrace(None)
    for _, symbol, name, hint, seen in WATCHED:
        if seen != {None}:
            return f"`{name}` of {symbol}: {min(seen - {None}, default='none shows its type')}"
"""


def smoke_script(sdk: Sdk, change: changes.ApiChange) -> str:
    """A script that fails unless the change works. `sdk` may be the SDK before the change or after it."""
    return _TOOLS + "\n".join(_checks(SdkEditor(sdk), change)) + "\n"


def annotation_watch(sdk: Sdk, annotated: Sequence[changes.Annotate]) -> str:
    """A script that watches all later calls. `unproven()` then says which annotation they did not bear out."""
    editor, lines = SdkEditor(sdk), []
    for change in annotated:
        node = editor.functions(function_of(editor, change.symbol))[-1]
        name = (aliases(node) | decorated_aliases(node)).get(change.parameter, change.parameter)
        lines.append(f"watch({change.symbol!r}, {name!r})\n")
    return _TOOLS + _WATCH + "".join(lines)


def _checks(editor: SdkEditor, change: changes.ApiChange) -> list[str]:
    symbol = repr(change.symbol)
    if isinstance(change, changes.AliasName | changes.Rename | changes.Export):
        return [f"leads_to(*{changes.spellings(change)!r})"]
    if isinstance(change, changes.PointTo):
        parent, _, guess = change.guess.rpartition(".")
        return [
            f"owner = pkgutil.resolve_name({parent!r})",
            "try:",
            f"    owner.__getattr__(*[Holder()] * inspect.isclass(owner), {guess!r})",
            "except AttributeError as error:",
            "    assert '; use ' in str(error), error",
            "else:",
            "    raise AssertionError('the wrong guess raises nothing')",
        ]
    place = function_of(editor, change.symbol)
    node = editor.functions(place)[-1]
    own, known = parameters(node), aliases(node) | decorated_aliases(node)
    name = known.get(change.parameter, change.parameter)
    if isinstance(change, changes.Annotate):
        return [f"assert {name!r} in function({symbol}).__annotations__"]
    required = [p for p, (_, default) in own.items() if default is None or p in missing_checks(node)]
    lines = [f"INSISTED = {required!r}", "item = MagicMock()"]
    if isinstance(change, changes.GiveDefault):
        return [
            *lines,
            f"reaches({symbol}, '', None, lambda v: repr(v[{name!r}]) == repr({literal(change.value)!r}), {name!r})",
        ]
    if isinstance(change, changes.AliasKeyword | changes.RenameKeyword):
        held = known.get(change.name, change.name) if isinstance(change, changes.RenameKeyword) else name
        test = f"lambda v: v[{held!r}] is item"
        return lines + [f"reaches({symbol}, {k!r}, item, {test}, {name!r})" for k in (change.parameter, change.name)]
    if change.takes == "one":
        return [*lines, f"reaches({symbol}, {name!r}, [item], lambda v: any(x is item for x in v.values()))"]
    hint = own[name][0].annotation
    found = collection(hint) if hint else None
    kind = next(iter(run_time_types(editor, place.file, found[1]) if found else []), "str")
    test = f"lambda v: type(v[{name!r}]) in (list, tuple, set) and list(v[{name!r}]) == [item]"
    lines.append(f"item = MagicMock(spec=eval({kind!r}, function({symbol}).__globals__))")
    return lines + [f"reaches({symbol}, {name!r}, {value}, {test})" for value in ("item", "[item]")]
