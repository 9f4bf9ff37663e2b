"""Rewrites a skill's frontmatter for publishing, so that it meets the specification."""

import textwrap
from contextlib import suppress
from typing import Any

import yaml

from skilltune.lint.fixes import fix_frontmatter, has_aliases
from skilltune.lint.specification import check_specification, is_client_key, is_valid_name, nearest_name
from skilltune.lint.strict_yaml import yaml_fault
from skilltune.lint.yaml_edits import Splice, scalar, setting_name, spliced, value_as_text
from skilltune.skill.document import LINE_END
from skilltune.skill.frontmatter import KEYS, RawFrontmatter, read_frontmatter, read_raw_frontmatter
from skilltune.skill.yaml_entries import UNREADABLE

_NEEDS_AN_AUTHOR = ("description", "too-long", "name", "name-folder")


def make_portable(text: str, *, folder_name: str, keep_client_keys: bool = True) -> str:
    """The skill's text with every error of its frontmatter fixed that does not need its author.

    Unlike `--fix`, this also settles what needs a decision. The keys that a client acts on stay where they work, unless
    the copy is for a reader that rejects them. The body is never changed. A valid name stays even if it is not the
    folder's: put the copy in one of that name.
    """
    given = read_frontmatter(text).name or ""
    name = given if is_valid_name(given) else nearest_name(given) or nearest_name(folder_name) or "skill"
    if not _errors(text, name, keep_client_keys=keep_client_keys):
        return text
    text = fix_frontmatter(text, name)
    raw = read_raw_frontmatter(text)
    if not raw.text:
        newline = found[0] if (found := LINE_END.search(text)) else "\n"
        return newline.join(["---", f"name: {scalar(name)}", "---", "", text])
    body = text[len(raw.text) :]
    if not raw.is_closed or (has_aliases(raw.yaml) and raw.yaml.count("*") > 8):
        return text  # nobody knows where the body starts, or how large the values grow once spelt out
    if _errors(text, name, keep_client_keys=keep_client_keys).difference(_NEEDS_AN_AUTHOR):
        rewritten = _rewritten(raw, name, keep_client_keys=keep_client_keys)
        return spliced(raw, [Splice(raw.start, raw.end, rewritten)]) + body
    return text if read_frontmatter(text).name == name else spliced(raw, setting_name(raw, name)) + body


def _errors(text: str, name: str, *, keep_client_keys: bool) -> set[str]:
    problems = check_specification(text, name)
    return {p.rule for p in problems if p.severity == "error" or (p.rule == "client-key" and not keep_client_keys)}


def _rewritten(raw: RawFrontmatter, name: str, *, keep_client_keys: bool) -> str:
    values, typed = raw.values | {"name": name}, _typed(raw)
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
        values = values | {"allowed-tools": " ".join(map(value_as_text, tools))}
    lines = [_line(key, values[key]) for key in KEYS if key in values and key != "metadata"]
    lines += [_typed_line(key, value, typed, is_strict=False) for key, value in kept.items()]
    if metadata:
        own = typed["metadata"] if isinstance(typed.get("metadata"), dict) else {}
        below = (_typed_line(key, value, own, is_strict=True) for key, value in metadata.items())
        lines += ["metadata:", *(textwrap.indent(line, "  ") for line in below)]
    return "".join(f"{line}\n" for line in lines)


def _typed(raw: RawFrontmatter) -> dict[Any, Any]:
    """The values as clients read them. If the whole is no YAML, those of the keys that are."""
    typed: dict[Any, Any] = {}
    for source in (*(entry.source for entry in raw.entries), raw.yaml):
        with suppress(*UNREADABLE):
            if isinstance(loaded := yaml.safe_load(source), dict):
                typed |= loaded
    return typed


def _typed_line(key: str, value: Any, typed: dict[Any, Any], *, is_strict: bool) -> str:
    """Writes one key. A switch, list or mapping stays one, since a client may act on it; the rest becomes text."""
    if isinstance(typed.get(key), bool | list | dict):
        written = yaml.safe_dump({key: typed[key]}, sort_keys=False, width=1 << 30).rstrip("\n")
        if "---" not in written and not yaml_fault(written, is_strict=is_strict):
            return written
    return _line(key, value)


def _line(key: str, value: Any) -> str:
    return f"{scalar(key)}: {scalar(value_as_text(value))}"
