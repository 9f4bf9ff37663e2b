"""Keys that the specification lacks, and which of them can be moved without changing what a client does."""

import difflib
from collections.abc import Collection

from skilltune.lint.frontmatter import KEYS

CLIENT_KEYS = frozenset(
    {
        # Claude Code
        *("agent", "argument-hint", "arguments", "background", "context", "disable-model-invocation"),
        *("disallowed-tools", "effort", "hooks", "model", "paths", "shell", "user-invocable", "when_to_use"),
        # Others decide by these when to load a skill, and what it may call.
        *("alwaysApply", "command-arg-mode", "command-dispatch", "command-tool", "globs", "inclusion", "triggers"),
    }
)


def meant_key(key: str, present: Collection[str]) -> str | None:
    """The key of the specification that this one misspells."""
    close = difflib.get_close_matches(key.lower(), [known for known in KEYS if known not in present], 1, 0.8)
    return close[0] if close else None
