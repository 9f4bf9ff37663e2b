"""Keeps a command's place in the queue of the hand-off, for as long as it may call a model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skilltune.handoff.queue import Queue
from skilltune.models.handoff import HandoffModel
from skilltune.workspace import Workspace


@contextmanager
def handing_off(workspace: Workspace, say: Callable[[str], None]) -> Iterator[Callable[[str], HandoffModel]]:
    """Yields the call that gives a role its model. Within the block, `skilltune handoff` finds the command running."""
    if workspace.config.budget.dollars:
        cause = "what the hand-off's replies cost is unknown; limit rollouts, tokens or hours instead"
        raise workspace.problem("budget.dollars", cause)
    with Queue(workspace.runs).joined() as folder:
        yield lambda role: HandoffModel(folder, role, say)
