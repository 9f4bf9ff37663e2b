"""[triggering] of skilltune.toml."""

from pydantic import Field

from skilltune.frozen import Frozen, OneOrMany


class TriggeringSection(Frozen):
    """[triggering]: the other skills and the requests by which the description is tuned."""

    skills: OneOrMany[str] = ()
    requests: str | None = Field(default=None, min_length=1)
    off_topic: int | None = Field(default=None, ge=0, strict=True)
