"""Runs in the sandbox, where it asks Python for the parameters of an SDK's live objects.

It imports nothing of skilltune, and must work on every Python that a sandbox may have.
"""

from __future__ import annotations

import enum
import importlib
import inspect
import json
import keyword
import warnings
from contextlib import suppress
from typing import Any


def differences(packages: tuple[str, ...], shown: str) -> dict[str, list[dict[str, Any]]]:
    """The true parameters of each symbol for which `shown`, in JSON, has another name, kind or need of a value."""
    warnings.simplefilter("ignore")
    for package in packages:
        importlib.import_module(package)
    found = {}
    for name, expected in json.loads(shown).items():
        with suppress(Exception):  # it needs an optional dependency, say, or is compiled and has no signature
            live = [_described(parameter) for parameter in _parameters(name, [each[0] for each in expected])]
            if [[each["name"], each["kind"], each["required"]] for each in live] != expected:
                found[name] = live
    return found


def _parameters(name: str, shown: list[str]) -> list[inspect.Parameter]:
    """Raises an exception wherever Python's word is no better than the source's."""
    path, _, own = name.rpartition(".")
    owner = _resolve(path)
    target = getattr(owner, own)
    if isinstance(target, enum.EnumMeta) or _has_hidden_aliases(target):
        raise ValueError(name)
    parameters = list(inspect.signature(target).parameters.values())
    stored = inspect.getattr_static(owner, own) if inspect.isclass(owner) else None
    if hasattr(type(stored), "__get__") and not isinstance(stored, (staticmethod, classmethod)):
        # Only of a function is it certain that an instance fills its first parameter.
        if not inspect.isfunction(stored) and [parameter.name for parameter in parameters[1:]] != shown:
            raise ValueError(name)
        if parameters and parameters[0].kind is not inspect.Parameter.VAR_POSITIONAL:
            del parameters[0]
    if parameters and all("variadic" in parameter.kind.description for parameter in parameters):
        raise ValueError(name)  # a wrapper, which passes on whatever it gets
    return parameters


def _resolve(path: str) -> Any:
    above, _, own = path.rpartition(".")
    holder = _resolve(above) if above else None
    found = getattr(holder, own, None)
    return found if inspect.isclass(found) or inspect.ismodule(found) else importlib.import_module(path)


def _has_hidden_aliases(target: Any) -> bool:
    """pydantic's signature names a field whose alias it cannot show, though a call by that name fails."""
    fields = getattr(target, "model_fields", None) or getattr(target, "__fields__", {})
    aliases = (getattr(field, "validation_alias", None) or getattr(field, "alias", None) for field in fields.values())
    return any(not str(alias).isidentifier() or keyword.iskeyword(alias) for alias in aliases if alias)


def _described(parameter: inspect.Parameter) -> dict[str, Any]:
    kind, default = parameter.kind.description, parameter.default
    # Any other value may differ from one process to the next, or come from the environment, as a key does.
    text = repr(default) if default is None or type(default) is bool else "..."
    is_bare = default is parameter.empty
    return {
        "name": parameter.name,
        "kind": kind,
        "required": is_bare and "variadic" not in kind,
        "default": "" if is_bare else text,
    }
