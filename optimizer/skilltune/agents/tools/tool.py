"""Describes an SDK's function to a model, and writes the code that calls it in the sandbox."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from skilltune.errors import InputError
from skilltune.sdk import Parameter, Sdk, no_match

_JSON_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    **dict.fromkeys(("list", "tuple", "set", "sequence", "iterable", "collection"), "array"),
    **dict.fromkeys(("dict", "mapping"), "object"),
}
_READ_FROM_TEXT = {"integer": int, "number": int | float, "boolean": bool, "array": list, "object": dict}


class Tool:
    """One function of `agent.tools`. Raises `InputError` if the SDK has no such function."""

    def __init__(self, path: str, sdk: Sdk) -> None:
        symbol = sdk.find(path)
        if symbol is None:
            raise InputError(no_match(sdk, path))
        if symbol.kind != "function":
            raise InputError(f"{path} is a {symbol.kind}, and a tool must be a function of a module")
        self.module, _, self.name = path.rpartition(".")
        self._symbol = symbol
        self.parameters = {p.name: p for p in symbol.parameters if not p.kind.startswith("variadic")}
        self.required = [name for name, parameter in self.parameters.items() if parameter.required]

    def schema(self) -> dict[str, Any]:
        """Its description in the shape of OpenAI's `tools`, which open models are trained on too."""
        properties = {name: _describe(parameter) for name, parameter in self.parameters.items()}
        parameters = {"type": "object", "properties": properties, "required": self.required}
        function = {"name": self.name, "description": self._symbol.docstring, "parameters": parameters}
        return {"type": "function", "function": function}

    def code(self, arguments: dict[str, Any]) -> str:
        """Code that calls it and prints the result. The arguments are one string literal, so they stay data."""
        if len(arguments) == len(self.required) == 1 and not arguments.keys() & self.parameters.keys():
            arguments = dict(zip(self.required, arguments.values(), strict=True))  # only its name is wrong
        options = {}
        for name, value in arguments.items():
            parameter = self.parameters.get(name)
            if value is not None or parameter is None or parameter.required:
                options[name] = _converted(value, _json_types(parameter.annotation) if parameter else [])
        by_place = []
        for name, parameter in self.parameters.items():
            if parameter.kind != "positional-only" or name not in options:
                break
            by_place.append(options.pop(name))
        wait = "await " if self._symbol.signature.endswith("# async") else ""
        return (
            f"import json\nfrom {self.module} import {self.name} as tool\n"
            f"by_place, by_name = json.loads({json.dumps([by_place, options])!r})\n"
            f"print({wait}tool(*by_place, **by_name))"
        )


def tools_problem(paths: Sequence[str], sdk: Sdk) -> str | None:
    try:
        names = [Tool(path, sdk).name for path in paths]
    except InputError as error:
        return str(error)
    return next((f"two tools are called {name!r}" for name in names if names.count(name) > 1), None)


def _describe(parameter: Parameter) -> dict[str, Any]:
    types = _json_types(parameter.annotation)
    # A JSON type leaves out a list's items and a Literal's choices, so the annotation is there too.
    as_written = ", ".join(filter(None, [parameter.annotation, parameter.default and f"default {parameter.default}"]))
    return ({"type": types[0] if len(types) == 1 else types} if types else {}) | {"description": as_written}


def _json_types(annotation: str) -> list[str]:
    """The JSON types that an annotation allows; none if it allows anything that JSON has no type for."""
    text = re.sub(r"^(?:\w+\.)?(?:Optional|Union)\[(.*)\]$", r"\1", annotation.strip("'\""))
    while (flatter := re.sub(r"\[[^][]*\]", "", text)) != text:
        text = flatter
    names = [name.strip().rpartition(".")[2].lower() for name in re.split(r"[|,]", text) if name.strip() != "None"]
    return list(dict.fromkeys(_JSON_TYPES[name] for name in names)) if set(names) <= _JSON_TYPES.keys() else []


def _converted(value: Any, types: list[str]) -> Any:
    """Mends what a tool server's validation would: "5" for 5, 2024 for "2024", and one item for a list of one."""
    if isinstance(value, str) and "string" not in types:
        with suppress(ValueError, RecursionError):
            read = json.loads(value.lower() if "boolean" in types else value)
            if any(isinstance(read, _READ_FROM_TEXT[kind]) for kind in types):
                return read
    if type(value) in (int, float) and "string" in types and not {"integer", "number"} & set(types):
        return str(value)
    return [value] if types == ["array"] and value is not None and not isinstance(value, list) else value
