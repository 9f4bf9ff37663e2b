"""Reads a transcript of Claude Code or Codex as the tool calls in it. What anybody said is never read."""

import json
import re
import shlex
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from skilltune.errors import InputError

# Claude Code's sessions and its stream-json; Codex's sessions; `codex exec --json`.
_KINDS_OF_RECORD = ("assistant", "response_item", "item.completed")
_CALLS = ("tool_use", "function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("tool_result", "function_call_output", "custom_tool_call_output")

_JAVASCRIPT_STRING = re.compile(r"""(?s)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`""")
_ESCAPES = {"n": "\n", "t": "\t"}
_PATCHED_FILE = re.compile(r"(?ms)^\*\*\* (?:Add|Update) File: ([^\n]+)\n(.*?)(?=^\*\*\* )")
_HERE_DOCUMENT = re.compile(r"(?ms)<<-? *['\"]?(\w+)['\"]?[^\n]*\n(.*?)^\s*\1$")


@dataclass
class Step:
    """One call of a tool."""

    command: str = ""  # or the arguments of a tool that reads or searches
    code: tuple[str, ...] = ()  # what may be Python, which it wrote or ran
    written: tuple[str, ...] = ()  # paths
    output: str = ""


def transcript_files(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*.jsonl") if file.is_file()) if path.is_dir() else [path]


def read_steps(file: Path) -> list[Step] | None:
    """The tool calls in order, or None if the file is no transcript."""
    steps: dict[str, Step] = {}
    files: dict[str, str] = {}
    is_transcript = False
    for record in _records(file):
        is_transcript = is_transcript or record.get("type") in _KINDS_OF_RECORD
        for item in _items(record):
            kind, key = item.get("type"), str(item.get("call_id") or item.get("tool_use_id") or item.get("id"))
            if kind in _CALLS:
                steps[key] = _step(item.get("input") or item.get("arguments") or item.get("action"), files)
            elif kind in _RESULTS and key in steps:
                steps[key].output = "\n".join(_texts(item.get("content") or item.get("output")))
            elif kind == "command_execution":
                steps[key] = _of_command(str(item.get("command")))
                steps[key].output = str(item.get("aggregated_output") or "")
    return list(steps.values()) if is_transcript else None


def _records(file: Path) -> Iterator[dict[str, Any]]:
    """A line that is no record is passed over: a session that is still open may end in half of one."""
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            yield from (record for record in map(_decoded, lines) if isinstance(record, dict))
    except OSError as error:
        raise InputError((error.strerror or "cannot be read").lower(), file=file) from None


def _items(record: dict[str, Any]) -> list[dict[str, Any]]:
    message = record.get("message")
    blocks = message.get("content") if isinstance(message, dict) else [record.get("payload") or record.get("item")]
    return [block for block in blocks if isinstance(block, dict)] if isinstance(blocks, list) else []


def _step(given: Any, files: dict[str, str]) -> Step:
    """`files` has the text of each file that was written, since an edit alone is seldom whole code."""
    arguments = _decoded(given) if isinstance(given, str) else given
    if not isinstance(arguments, dict):
        return _of_command(text if (text := str(given)).startswith("***") else "\n".join(_strings_in(text)))
    if command := arguments.get("command") or arguments.get("cmd"):
        return _of_command(shlex.join(map(str, command)) if isinstance(command, list) else str(command))
    path = str(arguments.get("file_path") or arguments.get("notebook_path"))
    if "new_string" in arguments:
        old, new = str(arguments.get("old_string")), str(arguments["new_string"])
        files[path] = files[path].replace(old, new) if old in files.get(path, "") else textwrap.dedent(new)
    elif content := arguments.get("content") or arguments.get("new_source"):
        files[path] = str(content)
    else:
        return Step(command=" ".join(_texts(arguments)))
    return Step(code=(files[path],), written=(path,))


def _of_command(command: str) -> Step:
    words: list[str] = []
    with suppress(ValueError):
        words = shlex.split(_HERE_DOCUMENT.sub("", command) if not re.match(r"\S*sh -l?c ", command) else command)
    if len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc"):
        return _of_command(words[2])
    if patches := _PATCHED_FILE.findall(command):
        hunks = (hunk for _, patch in patches for hunk in re.split(r"(?m)^@@.*\n", patch))
        code = (textwrap.dedent("\n".join(re.findall(r"(?m)^[+ ](.*)", hunk))) for hunk in hunks)
        return Step(code=tuple(filter(None, code)), written=tuple(path for path, _ in patches))
    given = [word for option, word in pairwise(words) if option == "-c"]
    return Step(command, code=(*(body for _, body in _HERE_DOCUMENT.findall(command)), *given))


def _strings_in(javascript: str) -> Iterator[str]:
    """Some of Codex's models call their tools from a script."""
    for literal in _JAVASCRIPT_STRING.findall(javascript):
        text = re.sub(r"(?s)\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), literal[1:-1])
        if not text.isidentifier():  # such as a key in quotes
            yield text


def _texts(value: Any) -> Iterator[str]:
    """Every text in a value. Codex wraps some outputs in JSON of their own."""
    if isinstance(value, str):
        inner = _decoded(value) if value.startswith("{") else None
        yield from _texts(inner) if inner else [value]
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
