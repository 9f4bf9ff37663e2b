"""Checks the frontmatter against the Agent Skills specification, and for what its readers trip over."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterator

import yaml

from skilltune.lint.problem import Problem, error, line_at, warning
from skilltune.lint.strict_yaml import yaml_fault
from skilltune.skill.frontmatter import KEYS, REQUIRED_KEYS, RawFrontmatter, read_frontmatter, read_raw_frontmatter
from skilltune.skill.yaml_entries import YamlEntry, load

_LONGEST = {"description": 1024, "compatibility": 500}
_LONGEST_NAME = 64
_CLIENT_KEYS = (
    # Claude Code
    *("agent", "argument-hint", "arguments", "background", "context", "disable-model-invocation"),
    *("disallowed-tools", "effort", "hooks", "model", "paths", "shell", "user-invocable", "when_to_use"),
    # Others decide by these when to load a skill, and what it may call.
    *("alwaysApply", "command-arg-mode", "command-dispatch", "command-tool", "globs", "inclusion", "triggers"),
    *("mcpServers", "permissions", "platforms", "required_credential_files", "required_environment_variables"),
    "user-invokable",
)
# A skill does the same without these: two hints, and two switches as they are by default.
_HINTS = ("argument-hint", "when_to_use")
_DEFAULTS = (("disable-model-invocation", "false"), ("user-invocable", "true"))


def check_specification(text: str, folder_name: str) -> list[Problem]:
    raw = read_raw_frontmatter(text)
    problems = list(_framing(text, raw))
    if raw.is_closed:
        problems += [*_syntax(raw), *_keys(raw), *_name(raw, folder_name), *_values(raw), *_metadata(raw)]
    return problems


def is_typed(entry: YamlEntry) -> bool:
    """Whether most YAML parsers read its text as a number, a date, a switch or null."""
    node = entry.node
    return isinstance(node, yaml.ScalarNode) and bool(node.value) and not node.tag.endswith(":str")


def key_line(raw: RawFrontmatter, key: str) -> int:
    entry = raw.entry(key)
    return line_at(raw.text, entry.start) if entry else 1


def _framing(text: str, raw: RawFrontmatter) -> Iterator[Problem]:
    if text.startswith("\ufeff"):
        yield error("byte-order-mark", 1, "a byte-order mark hides the frontmatter; save as UTF-8 without one")
    if not raw.text:
        yield error("frontmatter", 1, "no frontmatter; start with `name:` and `description:` between two lines of ---")
    elif not raw.is_closed:
        yield error("frontmatter", 1, "the frontmatter is never closed; end it with a line of ---")
    elif not text.removeprefix("\ufeff").startswith("---"):
        yield error("frontmatter", 1, "white space hides the frontmatter; start the file with ---")


def _syntax(raw: RawFrontmatter) -> Iterator[Problem]:
    faulty = False
    seen = set()
    for entry in raw.entries:
        line = line_at(raw.text, entry.start)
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
    first = line_at(raw.text, raw.start)
    # The validator rejects a client's key however it is written, so only the clients' parsers matter then.
    is_strict = not any(is_client_key(entry.key, entry.value) for entry in raw.entries)
    if not faulty and (fault := yaml_fault(raw.yaml, is_strict=is_strict)):
        yield error("yaml", first + fault[0], fault[1])
    elif not faulty and not isinstance(load(raw.yaml), dict | None):
        yield error("yaml", first, "the frontmatter holds no keys; write `key: value` on each line")
    for dashes in re.finditer("---+", raw.yaml):
        offset = raw.start + dashes.start()
        if not any(entry.start <= offset < entry.end for entry in raw.entries):
            yield error("dashes", line_at(raw.text, offset), "the validator ends the frontmatter at ---; remove them")


def _keys(raw: RawFrontmatter) -> Iterator[Problem]:
    values = raw.values
    for key, value in values.items():
        if is_client_key(key, value):
            cost = "it stays for the clients that act on it, though the validator and Claude's apps reject it"
            yield warning("client-key", key_line(raw, key), f"{key} is not in the specification; {cost}")
        elif key not in KEYS:
            meant = meant_key(key, values)
            cure = f"did you mean {meant}?" if meant else "move it under metadata"
            yield error("extra-key", key_line(raw, key), f"{key} is not in the specification; {cure}")


def _name(raw: RawFrontmatter, folder_name: str) -> Iterator[Problem]:
    name, line = read_frontmatter(raw.text).name, key_line(raw, "name")
    if name is None:
        yield error("name", line, f"no name; add `name: {nearest_name(folder_name) or 'my-skill'}`")
    elif not is_valid_name(name):
        example = nearest_name(name) or "my-skill"
        yield error("name", line, f"a name is up to 64 lower-case letters, digits and single hyphens: write {example}")
    if name and (nearest_name(name) or name) != normal_name(folder_name):
        yield error("name-folder", line, f"the name is {name} and the folder is {folder_name}; rename one of them")


def _values(raw: RawFrontmatter) -> Iterator[Problem]:
    values = raw.values
    description, line = read_frontmatter(raw.text).description, key_line(raw, "description")
    if description is None and not isinstance(values.get("description"), list | dict):
        yield error("description", line, "no description; say what the skill does and when to use it")
    if description and re.search("[<>]", description):
        yield warning("angle-brackets", line, "Anthropic's packager rejects < and > in a description; use words")
    for key in (key for key in KEYS if key in values and key != "metadata"):
        value, line, entry = values[key], key_line(raw, key), raw.entry(key)
        if not isinstance(value, str):
            problem = error if key in (*REQUIRED_KEYS, *_LONGEST) else warning
            yield problem("not-text", line, f"{key} should be text, not a list or mapping; write it as one string")
        elif key in _LONGEST and len(value) > _LONGEST[key]:
            yield error("too-long", line, f"{key} has {len(value):,} characters; shorten it to {_LONGEST[key]:,}")
        elif entry and is_typed(entry):
            yield warning("not-text", line, f"{key}: most clients do not read {value} as text; quote it")
        elif entry and key == "description" and re.match(r"[ \t]*[^\s\"'|>#][^\r\n]* #", entry.written) and entry.node:
            yield warning("cut-description", line, "YAML drops the description from ` #` on; quote it to keep that")


def _metadata(raw: RawFrontmatter) -> Iterator[Problem]:
    metadata, entry = raw.values.get("metadata"), raw.entry("metadata")
    if metadata and not isinstance(metadata, dict):
        yield error("metadata", key_line(raw, "metadata"), "metadata is no mapping; indent `key: value` lines under it")
    for child in entry.children() if entry else ():
        if is_typed(child) or isinstance(child.value, list | dict):
            message = f"metadata.{child.key} should be text; write it as one quoted string"
            yield warning("metadata", line_at(raw.text, child.start), message)


def normal_name(name: str) -> str:
    """A skill's name in the Unicode form that the specification's validator compares."""
    return unicodedata.normalize("NFKC", name)


def nearest_name(name: str) -> str:
    """The nearest valid name, or "" if there is none. Letters of any script count, as in the validator."""
    return "-".join(re.findall(r"[^\W_]+", normal_name(name).lower()))[:_LONGEST_NAME].rstrip("-")


def is_valid_name(name: str) -> bool:
    return bool(name) and nearest_name(name) == normal_name(name)


def _plain(key: str) -> str:
    return re.sub("[-_]", "", key).lower()


_PLAIN_CLIENT_KEYS = frozenset(map(_plain, _CLIENT_KEYS))


def is_client_key(key: str, value: object) -> bool:
    """Whether a client may act on a key that the specification lacks.

    Clients keep adding keys, so any switch counts.
    """
    if meant_key(key, ()):
        return False
    return _plain(key) in _PLAIN_CLIENT_KEYS or (isinstance(value, str) and value.lower() in ("true", "false"))


def binding_keys(text: str) -> list[str]:
    """The client keys of a SKILL.md that decide when the skill runs, or how."""
    return [
        key
        for key, value in read_raw_frontmatter(text).values.items()
        if is_client_key(key, value) and key not in _HINTS and (key, value) not in _DEFAULTS
    ]


def meant_key(key: str, present: Collection[str]) -> str | None:
    """The key of the specification that this one misspells."""
    if _plain(key) in _PLAIN_CLIENT_KEYS:
        return None  # disallowed-tools is close to allowed-tools
    close = difflib.get_close_matches(key.lower(), [known for known in KEYS if known not in present], 1, 0.8)
    return close[0] if close else None
