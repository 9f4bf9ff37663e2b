"""Keys that the specification lacks, and which of them can be moved without changing what a client does."""

import difflib
import re
from collections.abc import Collection

from skilltune.lint.frontmatter import KEYS, read_head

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


def _plain(key: str) -> str:
    return re.sub("[-_]", "", key).lower()


_PLAIN_CLIENT_KEYS = frozenset(map(_plain, _CLIENT_KEYS))


def is_client_key(key: str, value: object) -> bool:
    """Whether a client may act on it. Clients keep adding keys, so any that is true or false is taken for one."""
    if meant_key(key, ()):
        return False
    return _plain(key) in _PLAIN_CLIENT_KEYS or (isinstance(value, str) and value.lower() in ("true", "false"))


def binding_keys(text: str) -> list[str]:
    """The client keys of a SKILL.md that decide when the skill runs, or how."""
    return [
        key
        for key, value in read_head(text).values.items()
        if is_client_key(key, value) and key not in _HINTS and (key, value) not in _DEFAULTS
    ]


def meant_key(key: str, present: Collection[str]) -> str | None:
    """The key of the specification that this one misspells."""
    if _plain(key) in _PLAIN_CLIENT_KEYS:
        return None  # disallowed-tools is close to allowed-tools
    close = difflib.get_close_matches(key.lower(), [known for known in KEYS if known not in present], 1, 0.8)
    return close[0] if close else None
