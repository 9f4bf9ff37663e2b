"""A copy of a skill whose frontmatter has no errors that can be mended without its author."""

import textwrap
from contextlib import suppress
from typing import Any

import yaml

from skilltune.lint import naming, rewriting
from skilltune.lint.entries import UNREADABLE
from skilltune.lint.frontmatter import KEYS, Head, read_frontmatter, read_head
from skilltune.lint.keys import is_client_key
from skilltune.lint.mending import has_aliases, mend
from skilltune.lint.problem import LINE_END
from skilltune.lint.specification import check_specification
from skilltune.lint.splices import Splice, naming_it, spliced
from skilltune.lint.strict_yaml import yaml_fault

_NEEDS_AN_AUTHOR = ("description", "too-long", "name", "name-folder")


def make_portable(text: str, *, folder_name: str, keep_client_keys: bool = True) -> str:
    """The body is never changed. A valid name stays even if it is not the folder's: put the copy in one of that name.

    Unlike `--fix`, this also settles what needs a decision. The keys that a client acts on stay where they work,
    unless the copy is for a reader that rejects them.
    """
    given = read_frontmatter(text).name or ""
    name = given if naming.is_valid(given) else naming.slug(given) or naming.slug(folder_name) or "skill"
    if not _errors(text, name, keep_client_keys=keep_client_keys):
        return text
    text = mend(text, name)
    head = read_head(text)
    if not head.text:
        newline = found[0] if (found := LINE_END.search(text)) else "\n"
        return newline.join(["---", f"name: {rewriting.scalar(name)}", "---", "", text])
    body = text[len(head.text) :]
    if not head.is_closed or (has_aliases(head.yaml) and head.yaml.count("*") > 8):
        return text  # nobody knows where the body starts, or how large the values grow once spelt out
    if _errors(text, name, keep_client_keys=keep_client_keys).difference(_NEEDS_AN_AUTHOR):
        afresh = _afresh(head, name, keep_client_keys=keep_client_keys)
        return spliced(head, [Splice(head.start, head.end, afresh)]) + body
    return text if read_frontmatter(text).name == name else spliced(head, naming_it(head, name)) + body


def _errors(text: str, name: str, *, keep_client_keys: bool) -> set[str]:
    problems = check_specification(text, name)
    return {p.rule for p in problems if p.severity == "error" or (p.rule == "client-key" and not keep_client_keys)}


def _afresh(head: Head, name: str, *, keep_client_keys: bool) -> str:
    values, typed = head.values | {"name": name}, _typed(head)
    given = values.get("metadata") or {}
    metadata = dict(given) if isinstance(given, dict) else {"metadata": given}
    kept = {}
    for key, value in values.items():
        if keep_client_keys and is_client_key(key, value):
            kept[key] = value
        elif key not in KEYS:
            while key in metadata:
                key += "_"
            metadata[key] = value
    tools = values.get("allowed-tools")
    if isinstance(tools, list):
        values = values | {"allowed-tools": " ".join(map(rewriting.as_text, tools))}
    lines = [_line(key, values[key]) for key in KEYS if key in values and key != "metadata"]
    lines += [_setting(key, value, typed, is_strict=False) for key, value in kept.items()]
    if metadata:
        own = typed["metadata"] if isinstance(typed.get("metadata"), dict) else {}
        below = (_setting(key, value, own, is_strict=True) for key, value in metadata.items())
        lines += ["metadata:", *(textwrap.indent(line, "  ") for line in below)]
    return "".join(f"{line}\n" for line in lines)


def _typed(head: Head) -> dict[Any, Any]:
    """The values as clients read them. If the whole is no YAML, those of the keys that are."""
    typed: dict[Any, Any] = {}
    for source in (*(entry.source for entry in head.entries), head.yaml):
        with suppress(*UNREADABLE):
            if isinstance(loaded := yaml.safe_load(source), dict):
                typed |= loaded
    return typed


def _setting(key: str, value: Any, typed: dict[Any, Any], *, is_strict: bool) -> str:
    """A switch, a list or a mapping stays one, since a client may act on it. Anything else becomes text."""
    if isinstance(typed.get(key), bool | list | dict):
        written = yaml.safe_dump({key: typed[key]}, sort_keys=False, width=1 << 30).rstrip("\n")
        if "---" not in written and not yaml_fault(written, is_strict=is_strict):
            return written
    return _line(key, value)


def _line(key: str, value: Any) -> str:
    return f"{rewriting.scalar(key)}: {rewriting.scalar(rewriting.as_text(value))}"
