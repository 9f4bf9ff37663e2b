"""How a command tells a person what it is doing."""

from typing import Protocol

from skilltune.store.run_records import ProposalResult


class Progress(Protocol):
    """Where a command reports its steps: the terminal, or Python's logging."""

    def begin(self, step: str, total: int | None = None) -> None: ...

    def advance(self) -> None: ...

    def rollout_done(self, expected: float) -> None:
        """`expected` is how many the whole command will probably make; infinite if that is unknown."""

    def say(self, text: str) -> None: ...

    def proposal_judged(self, proposal: ProposalResult) -> None: ...

    def pause(self) -> None:
        """Clears the display until the next step begins."""


class Silent:
    """Progress that nobody is shown."""

    def begin(self, step: str, total: int | None = None) -> None: ...

    def advance(self) -> None: ...

    def rollout_done(self, expected: float) -> None: ...

    def say(self, text: str) -> None: ...

    def proposal_judged(self, proposal: ProposalResult) -> None: ...

    def pause(self) -> None: ...
