"""Keeps the limits that suit the small local model from reaching any other."""

from pydantic import Field

from skilltune.frozen import Frozen
from skilltune.workspace.quantities import Count


class LocalLimits(Frozen):
    """The `local` table of [agent] or [proposer]: keys that hold only while the section's models are all local."""

    max_turns: Count | None = None
    max_reply_tokens: Count | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)

    @property
    def given(self) -> dict[str, float]:
        return self.model_dump(exclude_none=True)
