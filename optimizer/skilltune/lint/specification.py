"""Checks the frontmatter against the Agent Skills specification, and for what its readers trip over."""

import re
from collections.abc import Iterator

import yaml

from skilltune.lint import naming
from skilltune.lint.entries import Entry, load
from skilltune.lint.frontmatter import KEYS, REQUIRED_KEYS, Head, read_frontmatter, read_head
from skilltune.lint.keys import is_client_key, meant_key
from skilltune.lint.problem import Problem, error, line_at, warning
from skilltune.lint.strict_yaml import yaml_fault

_LONGEST = {"description": 1024, "compatibility": 500}


def check_specification(text: str, folder_name: str) -> list[Problem]:
    head = read_head(text)
    problems = list(_framing(text, head))
    if head.is_closed:
        problems += [*_syntax(head), *_keys(head), *_name(head, folder_name), *_values(head), *_metadata(head)]
    return problems


def is_typed(entry: Entry) -> bool:
    """Whether most YAML parsers read its text as a number, a date, a switch or null."""
    node = entry.node
    return isinstance(node, yaml.ScalarNode) and bool(node.value) and not node.tag.endswith(":str")


def _line(head: Head, key: str) -> int:
    entry = head.entry(key)
    return line_at(head.text, entry.start) if entry else 1


def _framing(text: str, head: Head) -> Iterator[Problem]:
    if text.startswith("\ufeff"):
        yield error("byte-order-mark", 1, "a byte-order mark hides the frontmatter; save as UTF-8 without one")
    if not head.text:
        yield error("frontmatter", 1, "no frontmatter; start with `name:` and `description:` between two lines of ---")
    elif not head.is_closed:
        yield error("frontmatter", 1, "the frontmatter is never closed; end it with a line of ---")
    elif not text.removeprefix("\ufeff").startswith("---"):
        yield error("frontmatter", 1, "white space hides the frontmatter; start the file with ---")


def _syntax(head: Head) -> Iterator[Problem]:
    faulty = False
    seen = set()
    for entry in head.entries:
        line = line_at(head.text, entry.start)
        if fault := yaml_fault(entry.source, is_strict=not is_client_key(entry.key, entry.value)):
            faulty = True
            yield error(
                "yaml", line + min(fault[0], line_at(entry.source, len(entry.source)) - 1), f"{entry.key}: {fault[1]}"
            )
        elif entry.is_loose:
            faulty = True
            yield error("yaml", line, f"{entry.key}: not read as a key; write a colon and a space after it")
        if entry.key in seen:
            faulty = True
            yield error("duplicate-key", line, f"{entry.key} is given twice; keep one")
        seen.add(entry.key)
        if "---" in entry.source:
            yield error("dashes", line, f"{entry.key}: the validator ends the frontmatter at ---; use fewer dashes")
    first = line_at(head.text, head.start)
    # The validator rejects a client's key however it is written, so only the clients' parsers matter then.
    is_strict = not any(is_client_key(entry.key, entry.value) for entry in head.entries)
    if not faulty and (fault := yaml_fault(head.yaml, is_strict=is_strict)):
        yield error("yaml", first + fault[0], fault[1])
    elif not faulty and not isinstance(load(head.yaml), dict | None):
        yield error("yaml", first, "the frontmatter holds no keys; write `key: value` on each line")
    for dashes in re.finditer("---+", head.yaml):
        offset = head.start + dashes.start()
        if not any(entry.start <= offset < entry.end for entry in head.entries):
            yield error("dashes", line_at(head.text, offset), "the validator ends the frontmatter at ---; remove them")


def _keys(head: Head) -> Iterator[Problem]:
    values = head.values
    for key, value in values.items():
        if is_client_key(key, value):
            cost = "it stays for the clients that act on it, though the validator and Claude's apps reject it"
            yield warning("client-key", _line(head, key), f"{key} is not in the specification; {cost}")
        elif key not in KEYS:
            meant = meant_key(key, values)
            cure = f"did you mean {meant}?" if meant else "move it under metadata"
            yield error("extra-key", _line(head, key), f"{key} is not in the specification; {cure}")


def _name(head: Head, folder_name: str) -> Iterator[Problem]:
    name, line = read_frontmatter(head.text).name, _line(head, "name")
    if name is None:
        yield error("name", line, f"no name; add `name: {naming.slug(folder_name) or 'my-skill'}`")
    elif not naming.is_valid(name):
        example = naming.slug(name) or "my-skill"
        yield error("name", line, f"a name is up to 64 lower-case letters, digits and single hyphens: write {example}")
    if name and (naming.slug(name) or name) != naming.normal(folder_name):
        yield error("name-folder", line, f"the name is {name} and the folder is {folder_name}; rename one of them")


def _values(head: Head) -> Iterator[Problem]:
    values = head.values
    description, line = read_frontmatter(head.text).description, _line(head, "description")
    if description is None and not isinstance(values.get("description"), list | dict):
        yield error("description", line, "no description; say what the skill does and when to use it")
    if description and re.search("[<>]", description):
        yield warning("angle-brackets", line, "Anthropic's packager rejects < and > in a description; use words")
    for key in (key for key in KEYS if key in values and key != "metadata"):
        value, line, entry = values[key], _line(head, key), head.entry(key)
        if not isinstance(value, str):
            problem = error if key in (*REQUIRED_KEYS, *_LONGEST) else warning
            yield problem("not-text", line, f"{key} should be text, not a list or mapping; write it as one string")
        elif key in _LONGEST and len(value) > _LONGEST[key]:
            yield error("too-long", line, f"{key} has {len(value):,} characters; shorten it to {_LONGEST[key]:,}")
        elif entry and is_typed(entry):
            yield warning("not-text", line, f"{key}: most clients do not read {value} as text; quote it")
        elif entry and key == "description" and re.match(r"[ \t]*[^\s\"'|>#][^\r\n]* #", entry.written) and entry.node:
            yield warning("cut-description", line, "YAML drops the description from ` #` on; quote it to keep that")


def _metadata(head: Head) -> Iterator[Problem]:
    metadata, entry = head.values.get("metadata"), head.entry("metadata")
    if metadata and not isinstance(metadata, dict):
        yield error("metadata", _line(head, "metadata"), "metadata is no mapping; indent `key: value` lines under it")
    for child in entry.children() if entry else ():
        if is_typed(child) or isinstance(child.value, list | dict):
            message = f"metadata.{child.key} should be text; write it as one quoted string"
            yield warning("metadata", line_at(head.text, child.start), message)
