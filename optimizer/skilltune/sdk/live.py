"""Corrects the signatures that were read from an SDK's source, by what the sandbox finds in its live objects."""

import inspect
import json
from collections.abc import Iterable

import griffe
from pydantic import TypeAdapter

from skilltune.sdk import live_script
from skilltune.sdk.symbols import Parameter, Sdk, Symbol

_FOUND = TypeAdapter(dict[str, tuple[Parameter, ...]])


def live_check(sdk: Sdk, names: Iterable[str]) -> str:
    """Code for the sandbox, whose answer `Corrections` reads."""
    symbols = (sdk.symbols[name] for name in names)
    shown = {s.name: [[p.name, p.kind, p.required] for p in s.parameters] for s in symbols if s.kind != "property"}
    return f"{inspect.getsource(live_script)}\nsubmit(differences({sdk.module_names!r}, {json.dumps(shown)!r}))"


class Corrections:
    """The true parameters of the symbols whose source misleads, as a decorator or a metaclass can make it."""

    def __init__(self, sdk: Sdk, answer: object) -> None:
        found = _FOUND.validate_python(answer)
        self.names = sorted(found)
        self._true = {(name, sdk.symbols[name].signature): parameters for name, parameters in found.items()}

    def apply(self, sdk: Sdk) -> Sdk:
        """Corrects this or another version of the SDK, where its source gives the same signature."""
        corrected = {
            name: _corrected(symbol, self._true[name, symbol.signature])
            for name, symbol in sdk.symbols.items()
            if (name, symbol.signature) in self._true
        }
        return sdk.model_copy(update={"symbols": sdk.symbols | corrected})

    def __len__(self) -> int:
        return len(self._true)


def _corrected(symbol: Symbol, live: tuple[Parameter, ...]) -> Symbol:
    """Annotations and defaults stay as they are written, which reads better than their values."""
    written = {parameter.name: parameter for parameter in symbol.parameters}
    parameters = []
    for parameter in live:
        old = written.get(parameter.name, parameter)
        default = parameter.default and (old.default or parameter.default)
        parameters.append(parameter.model_copy(update={"annotation": old.annotation, "default": default}))
    result = symbol.signature.removesuffix("  # async").partition(") -> ")[2]
    text = griffe.Function("", parameters=griffe.Parameters(*map(_for_griffe, parameters)), returns=result or None)
    update = {
        "signature": text.signature() + "  # async" * symbol.signature.endswith("  # async"),
        "parameters": tuple(parameters),
        "sure_of": tuple(certainty for certainty in symbol.sure_of if certainty != "keywords"),
    }
    return symbol.model_copy(update=update)


def _for_griffe(parameter: Parameter) -> griffe.Parameter:
    return griffe.Parameter(
        parameter.name,
        kind=griffe.ParameterKind(parameter.kind),
        annotation=parameter.annotation or None,
        default=parameter.default or None,
    )
