"""Writes a program that shows, with no real arguments, that both spellings of a change work."""

from skilltune.sdk import Sdk
from skilltune.sdk.transforms import changes
from skilltune.sdk.transforms.defaults import literal
from skilltune.sdk.transforms.editor import SdkEditor
from skilltune.sdk.transforms.forwarding import aliases, missing_checks
from skilltune.sdk.transforms.one_or_many import collection, run_time_types
from skilltune.sdk.transforms.parameters import function_of
from skilltune.sdk.transforms.source import parameters

# It runs on the SDK's Python, which may be 3.9.
_TOOLS = '''\
import inspect, pkgutil, sys
from unittest.mock import MagicMock

class StopCall(BaseException):
    pass

def find(name):
    parent, _, last = name.rpartition(".")
    parent = pkgutil.resolve_name(parent)
    return inspect.getattr_static(parent, last) if inspect.isclass(parent) else getattr(parent, last)

def function(name):
    found = find(name)
    found = found.__init__ if inspect.isclass(found) else found
    return inspect.unwrap(getattr(found, "__func__", found))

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
        result = target(*[given.pop(n) for n in first if n in given], **given)
        (result.asend(None) if inspect.isasyncgen(result) else result).send(None)
    except StopCall:
        return
    finally:
        sys.settrace(None)
    raise AssertionError(f"{keyword} does not reach the body of {name}")

'''


def smoke_script(sdk: Sdk, change: changes.ApiChange) -> str:
    """A script that fails unless the change works. `sdk` may be the SDK before the change or after it."""
    return _TOOLS + "\n".join(_checks(SdkEditor(sdk), change)) + "\n"


def _checks(editor: SdkEditor, change: changes.ApiChange) -> list[str]:
    symbol = repr(change.symbol)
    if isinstance(change, changes.AliasName | changes.Rename | changes.Export):
        old, new = changes.spellings(change) or ("", "")
        return [f"assert find({old!r}) is find({new!r}), {f'{new} is not {old}'!r}"]
    if isinstance(change, changes.PointTo):
        parent, _, guess = change.guess.rpartition(".")
        return [
            f"owner = pkgutil.resolve_name({parent!r})",
            "try:",
            f"    owner.__getattr__(*[MagicMock(spec=[])] * inspect.isclass(owner), {guess!r})",
            "except AttributeError as error:",
            "    assert '; use ' in str(error), error",
            "else:",
            "    raise AssertionError('the wrong guess raises nothing')",
        ]
    place = function_of(editor, change.symbol)
    node = editor.functions(place)[-1]
    own, known = parameters(node), aliases(node)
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
