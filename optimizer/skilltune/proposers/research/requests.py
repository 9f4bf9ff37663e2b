"""What a researcher's code can ask of the host."""

from pathlib import Path

from skilltune.frozen import Frozen
from skilltune.workbench.bench import Tools


class Try(Frozen):
    """A request to grade some code on a training task."""

    task: str
    code: str


class Review(Frozen):
    """A request to check the edited files and, if it gives a reason, to deliver them."""

    reason: str | None
    rewrite: bool


class ResearchRequests(Frozen):
    """What one piece of the researcher's code asked for."""

    tries: tuple[Try, ...]
    review: Review | None


TOOLS = Tools(module=Path(__file__).with_name("inside") / "research_tools.py", requests=ResearchRequests)
