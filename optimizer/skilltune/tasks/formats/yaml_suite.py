"""A YAML list of tasks, alone, under `tasks:`, or under `evals:` among skill-creator's other keys."""

import sys
from collections.abc import Iterator

import yaml
from pydantic import JsonValue

from skilltune.tasks.formats.bare_values import bare_value, reads_as_text
from skilltune.tasks.formats.row import CANNOT_EXTEND_EVALS, Fields, LineError, Row, on_line, with_last_line_ended
from skilltune.tasks.formats.yaml_tree import YamlNode, read_tree
from skilltune.user_files import did_you_mean

_ADVICE = "write a list of tasks, each starting with '- id:', alone or under 'tasks:'"
_NULLS = ("", "~", "null", "Null", "NULL")


def rows(text: str) -> Iterator[Row]:
    for task in _tasks(read_tree(text))[1]:
        if not isinstance(task.value, dict):
            raise LineError(f"not a task; {_ADVICE}", task.line)
        with on_line(task.line):
            fields = {key: _value(node, key) for key, node in task.value.items() if not _is_null(node)}
        yield Row(task.line, fields, {key: node.line for key, node in task.value.items()})


def extended(text: str, fields: Fields, suffix: str) -> str:
    if _evals(root := read_tree(text)):
        raise LineError(CANNOT_EXTEND_EVALS, None)
    holder, tasks = _tasks(root)
    if holder and tasks and not holder.is_bare:
        end = tasks[-1].end
        return f"{text[:end]},\n  {_dumped(fields, flow=True).rstrip()}{text[end:]}"
    end, indent = len(text), 0
    if holder and tasks:
        end, indent = holder.end, holder.start - text.rfind("\n", 0, holder.start) - 1
    elif holder:  # an empty list, or a null
        text = text[: holder.start].rstrip(" ") + text[holder.end :]
    lines = _dumped([fields], flow=False).splitlines(keepends=True)
    return with_last_line_ended(text[:end]) + "".join(" " * indent + line for line in lines) + text[end:]


def _evals(root: YamlNode | None) -> YamlNode | None:
    return root.value.get("evals") if root and isinstance(root.value, dict) and "tasks" not in root.value else None


def _tasks(holder: YamlNode | None) -> tuple[YamlNode | None, list[YamlNode]]:
    """The node below the document's root that holds the tasks, and the tasks."""
    if evals := _evals(holder):
        holder = evals
    elif holder and isinstance(holder.value, dict):
        for key, node in holder.value.items():
            if key != "tasks":
                raise LineError(f"unknown key {key!r:.60}{did_you_mean(key, ['tasks']) or f'; {_ADVICE}'}", node.line)
        holder = holder.value.get("tasks")
    if holder is None or _is_null(holder):
        return holder, []
    if not isinstance(holder.value, list):
        raise LineError(f"not a list; {_ADVICE}", holder.line)
    return holder, holder.value


def _is_null(node: YamlNode) -> bool:
    return node.is_bare and node.value in _NULLS


def _value(node: YamlNode, field: str) -> JsonValue:
    """A field's value. Only an answer can be anything but text."""
    if isinstance(node.value, list):
        return [_value(item, field) for item in node.value]
    if isinstance(node.value, dict):
        return {key: _value(item, field) for key, item in node.value.items()}
    if field != "expected" or not node.is_bare:
        return node.value
    with on_line(node.line, field):
        return None if _is_null(node) else bare_value(node.value, "put it in quotes")


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None if reads_as_text(text) else '"'
        if "\n" in text:
            style = "|" if text == text.strip() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style if _is_legible(text) else '"')

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)


def _is_legible(text: str) -> bool:
    return text.replace("\n", "").isprintable()


def _dumped(value: object, *, flow: bool) -> str:
    return yaml.dump(
        value, Dumper=_Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )
