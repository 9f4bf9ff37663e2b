"""Finds the tool calls in a reply, in any of the forms that models write them."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from skilltune.agents.tools.tool import Tool
from skilltune.models.json_replies import repaired_json

_TAGGED = re.compile(r"<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)", re.DOTALL)
_NAME_KEYS = ("name", "tool", "function")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


class ToolCall(NamedTuple):
    """One call that a reply asks for. Its tool is None if there is none of that name."""

    name: str
    arguments: dict[str, Any]
    tool: Tool | None


def find_calls(reply: str, tools: Sequence[Tool]) -> list[ToolCall]:
    """Each distinct call, in order. Without tags, only what names a tool is one: the rest may be the answer."""
    tagged = _TAGGED.findall(reply)
    calls: list[ToolCall] = []
    for text in tagged or [reply]:
        for call in list(_as_json(repaired_json(text), tools)) or _as_python(text, tools):
            if (tagged or call.tool) and call not in calls:
                calls.append(call)
    return calls


def _as_json(value: Any, tools: Sequence[Tool]) -> Iterator[ToolCall]:
    if isinstance(value, list):
        for item in value:
            yield from _as_json(item, tools)
    # A small model may go on to copy the definition of a tool.
    elif isinstance(value, dict) and not {"description", "parameters"} <= value.keys():
        name = next((value[key] for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
        if name is None:
            yield from _as_json(value.get("tool_calls") or value.get("function"), tools)
            return
        beside = {key: item for key, item in value.items() if key not in (*_NAME_KEYS, "type", "id")}
        given = next((value[key] for key in _ARGUMENT_KEYS if key in value), beside)
        if isinstance(given, str) and given.lstrip().startswith("{"):
            given = repaired_json(given)
        tool = _named(name, tools)
        by_place = given if isinstance(given, list) else [] if given is None else [given]
        yield ToolCall(tool.name if tool else name, given if isinstance(given, dict) else _placed(by_place, tool), tool)


def _as_python(text: str, tools: Sequence[Tool]) -> list[ToolCall]:
    """Calls in Python's syntax, such as `[search(query="x")]`. They are read as literals, and never run."""
    calls = []
    for piece in re.split(r"```\w*", text):
        with suppress(*UNREADABLE):
            for node in ast.walk(ast.parse(piece.strip())):
                if isinstance(node, ast.Call) and (tool := _named(ast.unparse(node.func), tools)):
                    arguments = _placed([ast.literal_eval(argument) for argument in node.args], tool)
                    arguments |= {word.arg: ast.literal_eval(word.value) for word in node.keywords if word.arg}
                    calls.append(ToolCall(tool.name, json.loads(json.dumps(arguments)), tool))
    return calls


def _named(name: str, tools: Sequence[Tool]) -> Tool | None:
    return next((tool for tool in tools if name.rpartition(".")[2].strip().lower() == tool.name.lower()), None)


def _placed(values: list[Any], tool: Tool | None) -> dict[str, Any]:
    return dict(zip(tool.parameters if tool else ["value"], values, strict=False))
