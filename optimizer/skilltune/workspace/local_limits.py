"""Keeps the limits that suit the small local model from reaching any other."""

from typing import Any

from pydantic import Field

from skilltune.frozen import Frozen
from skilltune.workspace.quantities import Count

# Earlier releases' examples set these beside `model`, and the workspaces that were copied from them still do.
_OLD_EXAMPLES: dict[str, dict[str, float]] = {
    "agent": {"max_turns": 1, "max_reply_tokens": 128},
    "proposer": {"temperature": 0.7, "max_reply_tokens": 200},
}
_OLD_COMMENTS = ("needs no key. It shows the loop working. For a skill that", "These two keep the local run short.")


class LocalLimits(Frozen):
    """The `local` table of [agent] or [proposer]: keys that hold only while the section's models are all local."""

    max_turns: Count | None = None
    max_reply_tokens: Count | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)

    @property
    def given(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True)


def move_old_limits(tables: dict[str, Any], text: str) -> None:
    """Moves an old example's limits into `local`. They are known by its comments, or else by coming as a pair."""
    is_a_copy = any(comment in text for comment in _OLD_COMMENTS)
    for name, limits in _OLD_EXAMPLES.items():
        section = tables.get(name)
        if isinstance(section, dict) and "local" not in section:
            found = [key for key, value in limits.items() if section.get(key) == value]
            if is_a_copy or len(found) == len(limits):
                section["local"] = {key: section.pop(key) for key in found}
