"""[sandbox] in skilltune.toml."""

from typing import Literal

from skilltune.frozen import Frozen, OneOrMany
from skilltune.workspace.quantities import Amount, Count


class SandboxSection(Frozen):
    backend: Literal["auto", "bubblewrap", "landlock"] = "auto"
    python: str | None = None
    read: OneOrMany[str] = ()
    env: OneOrMany[str] = ()
    seconds: Amount = 20
    memory_mb: Count = 1024
    processes: Count = 64
    disk_mb: Count = 256
    output_chars: Count = 4000
