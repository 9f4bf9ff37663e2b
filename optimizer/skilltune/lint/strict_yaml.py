"""Checks that YAML loads in the specification's validator, which takes a small subset, and in an ordinary parser."""

from functools import lru_cache

import strictyaml  # type: ignore[import-untyped]
import yaml

from skilltune.skill.document import LINE_END
from skilltune.skill.yaml_entries import UNREADABLE

_CURES = {
    "FlowMappingDisallowed": "the specification's validator rejects YAML in [] or {}; write one item a line, or quote",
    "AnchorTokenDisallowed": "a value that starts with & is a YAML anchor, which the validator rejects; quote it",
    "TagTokenDisallowed": "a value that starts with ! is a YAML tag, which the validator rejects; quote it",
    "InconsistentIndentationDisallowed": "the validator wants every nested mapping indented alike; indent them so",
}


@lru_cache(maxsize=256)
def yaml_fault(source: str, *, is_strict: bool = True) -> tuple[int, str] | None:
    """Finds a syntax error: its line, from 0, and its cause and cure.

    Unless `is_strict`, the validator is not asked.
    """
    source = LINE_END.sub("\n", source) + "\n"
    try:
        yaml.compose(source, yaml.BaseLoader)
        if not is_strict:
            yaml.safe_load(source)
            return None
    except UNREADABLE as fault:
        return _described(fault)
    try:
        data = strictyaml.load(source).data
    except Exception as fault:  # its parser also fails with errors that are not its own
        return _described(fault)
    if isinstance(data, dict) and not all(isinstance(value, str | list | dict) for value in data.values()):
        return 0, "the validator does not read this as text; quote it"  # a lone = or <<
    return None


def _described(fault: Exception) -> tuple[int, str]:
    mark = getattr(fault, "problem_mark", None)
    cause = getattr(fault, "problem", None) or getattr(fault, "reason", None) or "it cannot be parsed"
    general = f"not valid YAML ({cause}); put text in double quotes, and indent with spaces"
    return mark.line if mark else 0, _CURES.get(type(fault).__name__, general)
